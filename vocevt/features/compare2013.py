"""The 141 features of the ComParE 2013 social signals challenge."""

from typing import Annotated, Literal

import numpy as np

from vocevt.arrays import Array, Features, read_only
from vocevt.features.analysis import ANALYSIS_REACH_FRAMES, MEASURES, N_MFCCS, analyse, cepstral_projection
from vocevt.features.base import Extractor
from vocevt.features.contours import (
    DELTA_REACH_FRAMES,
    MEAN_FRAMES,
    STATISTICS_REACH_FRAMES,
    deltas,
    fill_statistics,
    remove_running_mean,
)
from vocevt.frames import Excerpt
from vocevt.settings import Formerly

_CEPSTRAL = (*(f"mfcc{number}" for number in range(1, N_MFCCS + 1)), MEASURES[0])
_PROSODIC = MEASURES[1:]
_DESCRIPTORS = (
    *((name, suffix) for suffix in ("", "_delta", "_delta2") for name in _CEPSTRAL),
    *((name, suffix) for suffix in ("", "_delta") for name in _PROSODIC),
)
_N_CEPSTRAL, _N_DESCRIPTORS = len(_CEPSTRAL), len(_DESCRIPTORS)


class Compare2013(Extractor):
    """MFCCs, energy, voicing, HNR, F0 and zero crossings, with deltas and nine-frame statistics."""

    type: Literal["compare2013"] = "compare2013"
    energy: Literal["relative", "absolute"] = "relative"
    """`relative` takes log energy against its 11 s mean, so gain does not matter. The challenge's is `absolute`."""
    remove_offset: Annotated[bool, Formerly(False)] = True
    """Take out any constant offset of the samples first. Models of vocevt 0.2.0 have false."""
    zcr: Annotated[Literal["opensmile", "strict"], Formerly("strict")] = "opensmile"
    """`opensmile` also counts crossings through a zero sample. Models of vocevt 0.2.0 have `strict`."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name + suffix + kind for kind in ("", "_mean", "_std") for name, suffix in _DESCRIPTORS)

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(name for name, _ in _DESCRIPTORS) * 3

    @property
    def context_frames(self) -> int:
        return MEAN_FRAMES + 2 * DELTA_REACH_FRAMES + STATISTICS_REACH_FRAMES + ANALYSIS_REACH_FRAMES

    def extract(self, excerpt: Excerpt) -> Features:
        return self.complete(self._descriptors(excerpt), excerpt.rows)

    @property
    def n_cached_columns(self) -> int:
        return _N_DESCRIPTORS

    def extract_cached(self, excerpt: Excerpt) -> Features:
        return self._descriptors(excerpt)[excerpt.rows]

    def complete(self, cached: Features, frames: slice | Array) -> Features:
        rows = np.arange(*frames.indices(len(cached))) if isinstance(frames, slice) else frames
        features = np.empty((len(rows), 3 * _N_DESCRIPTORS), np.float32)
        fill_statistics(read_only(cached), np.ascontiguousarray(rows, np.int64), features)
        return features

    def _descriptors(self, excerpt: Excerpt) -> Features:
        """The 47 descriptors of all the excerpt's frames, context included."""
        if not excerpt.frames:
            return np.empty((0, _N_DESCRIPTORS), np.float32)
        measured = analyse(
            excerpt.samples,
            cepstral_projection(),
            remove_offset=self.remove_offset,
            count_zeros=self.zcr == "opensmile",
        )
        first = deltas(measured)
        remove_running_mean(measured, N_MFCCS + (self.energy == "relative"))
        cepstral = [table[:, :_N_CEPSTRAL] for table in (measured, first, deltas(first))]
        return np.concatenate([*cepstral, measured[:, _N_CEPSTRAL:], first[:, _N_CEPSTRAL:]], axis=1)
