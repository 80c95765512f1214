"""Log mel bands, for models that learn features from a spectrum."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Features
from vocevt.features.analysis import ANALYSIS_REACH_FRAMES, analyse
from vocevt.features.base import Extractor
from vocevt.features.contours import MEAN_FRAMES, remove_running_mean
from vocevt.frames import Excerpt
from vocevt.settings import Formerly


class LogMel(Extractor):
    """Log mel bands, each minus its mean over 11 s, so that gain and the microphone's response cancel out."""

    type: Literal["log-mel"] = "log-mel"
    is_spectrum: ClassVar[bool] = True
    bands: int = Field(40, ge=8, le=48)
    """Bands up to 8 kHz. More than 48 would be narrower than the FFT's bins."""
    remove_offset: Annotated[bool, Formerly(False)] = True
    """Take out any constant offset of the samples first. Models of vocevt 0.2.0 have false."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"mel{band}" for band in range(1, self.bands + 1))

    @property
    def context_frames(self) -> int:
        return MEAN_FRAMES + ANALYSIS_REACH_FRAMES

    def extract(self, excerpt: Excerpt) -> Features:
        measured = analyse(
            excerpt.samples, np.eye(self.bands, dtype=np.float32), remove_offset=self.remove_offset
        )
        remove_running_mean(measured, self.bands)
        return np.ascontiguousarray(measured[excerpt.rows, : self.bands])
