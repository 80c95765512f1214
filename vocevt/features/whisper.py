"""Frame features from a layer of Whisper's encoder (Radford et al. 2022)."""

import functools
import os
import threading
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import safetensors
from pydantic import Field, field_validator, model_validator

from vocevt.arrays import Features
from vocevt.errors import VocevtError
from vocevt.features.base import Extractor
from vocevt.features.whisper_weights import Checkpoint, find_checkpoint
from vocevt.frames import HOP_SAMPLES, Excerpt
from vocevt.runtime.parallel import parallel_map

if TYPE_CHECKING:
    from vocevt.features.whisper_encoder import Encoder

# The encoder takes a chunk and its margins at a time. Chunks tile the recording from its first frame.
_CHUNK_FRAMES = 800
_MARGIN_FRAMES = 50
_WINDOW_FRAMES = _CHUNK_FRAMES + 2 * _MARGIN_FRAMES

_loading = threading.Lock()


class Whisper(Extractor):
    """The states of one or more layers of Whisper's encoder."""

    type: Literal["whisper"] = "whisper"
    weights: str = Field("openai/whisper-base", min_length=1)
    """A folder that holds model.safetensors, or a Whisper model on Hugging Face as NAME or NAME@REVISION."""
    layer: int = Field(4, ge=1, le=32)
    """The layer whose output is taken; the later ones are not run."""
    earlier_layers: tuple[int, ...] = ()
    """Layers below `layer` whose outputs are taken too, at no cost in time. Their columns come first."""
    bandwidth_hz: int = Field(8000, ge=1000, le=8000)
    """Sound above this is ignored; at 3600, telephone and studio recordings look alike."""
    halve_after: int | None = Field(None, ge=0, le=31)
    """After this layer, states are averaged in pairs, which makes the later layers over twice as fast."""

    @field_validator("weights")
    @classmethod
    def _fix_folder(cls, weights: str) -> str:
        """Make a folder absolute, since a cluster's workers and `detect` have other working directories."""
        folder = os.path.abspath(os.path.expanduser(weights))  # noqa: PTH100, PTH111
        return folder if os.path.isdir(folder) else weights  # noqa: PTH112

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self._layers != tuple(sorted(set(self._layers))) or self._layers[0] < 1:
            raise ValueError(f"earlier_layers must rise from 1 or more, and stay below layer, {self.layer}")
        if (self.halve_after or 0) >= self._layers[0]:
            raise ValueError(f"halve_after must be below layer {self._layers[0]}, the first that is taken")
        return self

    @property
    def _layers(self) -> tuple[int, ...]:
        return (*self.earlier_layers, self.layer)

    @property
    def names(self) -> tuple[str, ...]:
        prefixes = [*(f"layer{layer}_whisper" for layer in self.earlier_layers), "whisper"]
        width = self._checkpoint().width
        return tuple(f"{prefix}{column}" for prefix in prefixes for column in range(width))

    @property
    def context_frames(self) -> int:
        return _WINDOW_FRAMES + 2

    def identity(self) -> dict[str, object]:
        return {**super().identity(), "weights": self._checkpoint().digest}

    def extract(self, excerpt: Excerpt) -> Features:
        checkpoint, wanted = self._checkpoint(), excerpt.frames
        with _loading:
            encoder = _load_encoder(checkpoint, self._layers, self.bandwidth_hz, self.halve_after)
        features = np.empty((len(wanted), len(self._layers) * checkpoint.width), np.float32)

        def fill(chunk: int) -> None:
            window = _window(chunk, excerpt.stop_frame)
            start, stop = ((at - excerpt.first_frame) * HOP_SAMPLES for at in (window.start, window.stop))
            states = encoder.encode(excerpt.samples[start:stop])
            frames = np.arange(max(chunk, wanted.start), min(chunk + _CHUNK_FRAMES, wanted.stop))
            features[frames - wanted.start] = states[(frames - window.start) // encoder.state_frames]

        if wanted:
            chunks = range(wanted.start - wanted.start % _CHUNK_FRAMES, wanted.stop, _CHUNK_FRAMES)
            list(parallel_map(fill, chunks, local=True))
        return features

    def _checkpoint(self) -> Checkpoint:
        with _loading:
            checkpoint = find_checkpoint(self.weights)
        if self.layer > checkpoint.n_layers:
            raise VocevtError(
                f"{self.weights} has {checkpoint.n_layers} layers, and features.layer is {self.layer}. Lower it."
            )
        return checkpoint


def _window(chunk: int, n_frames: int) -> range:
    """The frames that are encoded for the chunk from frame `chunk`. A short last chunk gets more of its past."""
    stop = min(n_frames, chunk + _CHUNK_FRAMES + _MARGIN_FRAMES)
    return range(max(0, stop - _WINDOW_FRAMES) // 2 * 2, stop)


@functools.lru_cache(maxsize=1)
def _load_encoder(
    checkpoint: Checkpoint, layers: tuple[int, ...], bandwidth_hz: int, halve_after: int | None
) -> "Encoder":
    from vocevt.features.whisper_encoder import Encoder

    try:
        return Encoder(checkpoint.path, layers, bandwidth_hz, halve_after)
    except safetensors.SafetensorError as error:
        raise VocevtError(
            f"{checkpoint.path} lacks part of Whisper's encoder: {error}. Fetch it again."
        ) from None
