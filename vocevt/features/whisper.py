"""Frame features from a layer of Whisper's encoder (Radford et al. 2022)."""

import functools
import importlib.util
import os
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import safetensors
from pydantic import Field, field_validator, model_validator

from vocevt.arrays import Features
from vocevt.errors import VocevtError, missing_extra
from vocevt.features.base import Extractor
from vocevt.frames import HOP_SAMPLES, Excerpt
from vocevt.runtime.neural import require_torch
from vocevt.runtime.parallel import parallel_map
from vocevt.runtime.progress import log
from vocevt.store.keys import digest_file

if TYPE_CHECKING:
    from vocevt.features.whisper_encoder import Encoder

WEIGHTS_VARIABLE = "VOCEVT_WEIGHTS"
_FILE = "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")

# The encoder takes a chunk and its margins at a time. Chunks tile the recording from its first frame.
_CHUNK_FRAMES = 800
_MARGIN_FRAMES = 50
_WINDOW_FRAMES = _CHUNK_FRAMES + 2 * _MARGIN_FRAMES

_loading = threading.Lock()


class Whisper(Extractor):
    """A layer of Whisper's encoder. It needs the extra `neural`."""

    type: Literal["whisper"] = "whisper"
    weights: str = Field("openai/whisper-base", min_length=1)
    """A folder that holds model.safetensors, or the name of a Whisper model on Hugging Face."""
    layer: int = Field(4, ge=1, le=32)
    """The layer whose output is taken; the later ones are not run."""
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
    def _check_halving(self) -> Self:
        if (self.halve_after or 0) >= self.layer:
            raise ValueError(f"halve_after must be below layer, which is {self.layer}")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"whisper{column}" for column in range(self._weights().width))

    @property
    def context_frames(self) -> int:
        return _WINDOW_FRAMES + 2

    def identity(self) -> dict[str, object]:
        return {**super().identity(), "weights": self._weights().digest}

    def extract(self, excerpt: Excerpt) -> Features:
        weights, wanted = self._weights(), excerpt.frames
        with _loading:
            encoder = _load_encoder(weights, self.layer, self.bandwidth_hz, self.halve_after)
        features = np.empty((len(wanted), weights.width), np.float32)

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

    def _weights(self) -> "_Checkpoint":
        if not all(importlib.util.find_spec(name) for name in ("torch", "huggingface_hub")):
            raise missing_extra("Whisper's encoder, which the starter detector also uses,", "neural")
        with _loading:
            path = _find(self.weights)
            found = path.stat()
            weights = _inspect(path, (found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        if self.layer > weights.n_layers:
            raise VocevtError(
                f"{self.weights} has {weights.n_layers} layers, and features.layer is {self.layer}. Lower it."
            )
        return weights


def _window(chunk: int, n_frames: int) -> range:
    """The frames that are encoded for the chunk from frame `chunk`. A short last chunk gets more of its past."""
    stop = min(n_frames, chunk + _CHUNK_FRAMES + _MARGIN_FRAMES)
    return range(max(0, stop - _WINDOW_FRAMES) // 2 * 2, stop)


@dataclass(frozen=True)
class _Checkpoint:
    path: Path
    digest: str
    width: int
    n_layers: int


def _find(weights: str) -> Path:
    """The weights' file: in the folder given, under $VOCEVT_WEIGHTS, or in Hugging Face's cache."""
    folder = Path(weights)
    if not folder.is_dir() and os.environ.get(WEIGHTS_VARIABLE):
        folder = Path(os.environ[WEIGHTS_VARIABLE], folder.name)
    elif not folder.is_dir() and _HUB_NAME.fullmatch(weights):
        return _from_hub(weights)
    if not (folder / _FILE).is_file():
        raise VocevtError(
            f"There is no {folder / _FILE}. Put the {_FILE} of a Whisper model there, or set "
            f"{WEIGHTS_VARIABLE} to a folder that holds {folder.name}/{_FILE}."
        )
    return (folder / _FILE).absolute()


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, _FILE), str):
        return Path(cached)
    log.info("Downloading %s from Hugging Face. This happens once.", name)
    try:
        return Path(hf_hub_download(name, _FILE))
    except Exception as error:  # what a failed download raises depends on the hub's HTTP client
        raise VocevtError(
            f"Cannot download {name} from Hugging Face ({type(error).__name__}), and it is no folder. "
            f"Without a network, copy its {_FILE} to FOLDER/{Path(name).name}/ and set "
            f"{WEIGHTS_VARIABLE}=FOLDER."
        ) from None


@functools.lru_cache(maxsize=8)
def _inspect(path: Path, _stamp: tuple[int, ...]) -> _Checkpoint:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            width = file.get_slice("model.encoder.conv1.weight").get_shape()[0]
            names = file.keys()
        n_layers = sum(name.startswith("model.encoder.") and name.endswith(".fc2.weight") for name in names)
        return _Checkpoint(path, digest_file(path), width, n_layers)
    except (OSError, safetensors.SafetensorError) as error:
        raise VocevtError(
            f"Cannot read {path} as the weights of a Whisper model: {error}. Fetch the file again."
        ) from None


@functools.lru_cache(maxsize=1)
def _load_encoder(
    weights: _Checkpoint, n_layers: int, bandwidth_hz: int, halve_after: int | None
) -> "Encoder":
    require_torch("Whisper's encoder")
    from vocevt.features.whisper_encoder import Encoder

    try:
        return Encoder(weights.path, n_layers, bandwidth_hz, halve_after)
    except safetensors.SafetensorError as error:
        raise VocevtError(
            f"{weights.path} lacks part of Whisper's encoder: {error}. Fetch it again."
        ) from None
