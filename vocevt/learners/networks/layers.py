"""The networks, as functions of their parameters, so that threads share them and no global state is touched.

A network's `shapes` gives each layer's matrix or kernel, outputs first. Its `logits` maps features
(n_chunks, n_frames + 2 margin_frames, n_features) to (n_chunks, n_frames, n_classes): the margins are context
only. `inside` is (n_chunks, n_frames): 1, or 0 past the recording's end. `rng` turns dropout on.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Parameters: TypeAlias = dict[str, Tensor]
Shapes: TypeAlias = dict[str, tuple[int, ...]]
Rng: TypeAlias = np.random.Generator

OUTPUT = "output"
"""The name of every network's last layer."""


def initial_weights(shapes: Shapes, rng: Rng) -> Parameters:
    """Draw parameters by He initialisation. The last layer starts near zero: all classes equally likely."""
    weights = {}
    for name, shape in shapes.items():
        deviation = math.sqrt(2 / math.prod(shape[1:])) * (0.1 if name == OUTPUT else 1)
        weights[name] = torch.from_numpy(rng.standard_normal(shape, np.float32)) * deviation
        weights[f"{name}.bias"] = torch.zeros(shape[0])
    return weights


def _dense(weights: Parameters, name: str, values: Tensor) -> Tensor:
    return functional.linear(values, weights[name], weights[f"{name}.bias"])


def _drop_channels(values: Tensor, share: float, rng: Rng | None) -> Tensor:
    """Dropout on (n_chunks, n_frames, n_channels), the same for every frame of a chunk."""
    if rng is None or not share:
        return values
    kept = rng.random((len(values), 1, values.shape[2]), np.float32) >= share
    return values * torch.from_numpy(kept * np.float32(1 / (1 - share))).to(values.device)


@dataclass(frozen=True)
class Perceptron:
    """Dense ReLU layers over a window of frames."""

    context_frames: int
    n_layers: int
    n_units: int
    dropout: float
    spectrum = False
    _WINDOWS_AT_ONCE = 512

    @property
    def margin_frames(self) -> int:
        return self.context_frames

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        n_inputs = [(2 * self.context_frames + 1) * n_features] + [self.n_units] * (self.n_layers - 1)
        hidden: Shapes = {f"hidden{layer}": (self.n_units, n) for layer, n in enumerate(n_inputs)}
        return {**hidden, OUTPUT: (n_classes, self.n_units)}

    def logits(self, weights: Parameters, features: Tensor, inside: Tensor, rng: Rng | None = None) -> Tensor:
        return self.logits_from(weights, self.first_sums(weights, features), rng)

    def first_sums(self, weights: Parameters, features: Tensor) -> Iterator[Tensor]:
        """Yield the first layer's values before its rectifiers, for a few frames at a time."""
        return (_dense(weights, "hidden0", windows) for windows in self._windows(features))

    def first_changes(self, weights: Parameters, columns: list[int], change: Tensor) -> Iterator[Tensor]:
        """Yield how `first_sums` changes when these columns of the features change by so much."""
        of_columns = (
            weights["hidden0"].view(self.n_units, 2 * self.context_frames + 1, -1)[..., columns].flatten(1)
        )
        return (functional.linear(windows, of_columns) for windows in self._windows(change))

    def logits_from(
        self, weights: Parameters, first_sums: Iterable[Tensor], rng: Rng | None = None
    ) -> Tensor:
        parts = []
        for values in first_sums:
            for name in (*(f"hidden{layer}" for layer in range(1, self.n_layers)), OUTPUT):
                values = _dense(weights, name, _drop_channels(values.relu(), self.dropout, rng))
            parts.append(values)
        return torch.cat(parts, dim=1)

    def _windows(self, features: Tensor) -> Iterator[Tensor]:
        # Overlapping views of the frames: only a few windows are ever copied out side by side.
        windows = features.unfold(1, 2 * self.context_frames + 1, 1).mT.flatten(2)
        return (part.contiguous() for part in torch.split(windows, self._WINDOWS_AT_ONCE, dim=1))


_STEP_FRAMES = 4
_DILATIONS = (1, 2, 4, 8, 16)
_BAND_KERNELS = ((32, _STEP_FRAMES, 5, 3), (32, 32, 3, 3), (48, 32, 3, 3))
"""(outputs, inputs, bands, steps). Each layer halves the number of bands."""


@dataclass(frozen=True)
class Dilated:
    """Residual layers of dilated convolutions over steps of four frames. Each frame gets separate logits.

    Nothing is normalised over time, so a frame's logits depend on a fixed stretch around it alone.
    """

    n_channels: int
    n_layers: int
    dropout: float
    spectrum: bool
    """Whether convolutions over frequency come first."""
    margin_frames = 0

    @property
    def _dilations(self) -> list[int]:
        return [_DILATIONS[layer % len(_DILATIONS)] for layer in range(self.n_layers)]

    @property
    def context_frames(self) -> int:
        n_steps = sum(self._dilations) + len(_BAND_KERNELS) * self.spectrum
        return _STEP_FRAMES * (n_steps + 1) - 1

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        shapes: Shapes = {}
        n_inputs = _STEP_FRAMES * n_features
        if self.spectrum:
            shapes = {f"bands{layer}": shape for layer, shape in enumerate(_BAND_KERNELS)}
            n_inputs = _BAND_KERNELS[-1][0] * math.ceil(n_features / 2 ** len(_BAND_KERNELS))
        shapes["input"] = (self.n_channels, n_inputs)
        shapes |= {f"time{layer}": (self.n_channels, self.n_channels, 1, 3) for layer in range(self.n_layers)}
        return {**shapes, OUTPUT: (_STEP_FRAMES * n_classes, self.n_channels)}

    def logits(self, weights: Parameters, features: Tensor, inside: Tensor, rng: Rng | None = None) -> Tensor:
        n_chunks, n_frames, n_features = features.shape
        values = functional.pad(features * inside[..., None], (0, 0, 0, -n_frames % _STEP_FRAMES))
        values = values.view(n_chunks, -1, _STEP_FRAMES, n_features)
        if self.spectrum:
            values = values.permute(0, 3, 1, 2).contiguous()
            for layer in range(len(_BAND_KERNELS)):
                values = _convolve(weights, f"bands{layer}", values, band_stride=2).relu_()
            values = values.transpose(1, 2)
        values = _dense(weights, "input", values.flatten(2))
        for layer, dilation in enumerate(self._dilations):
            # Steps past a recording's end stay zero, as if the input had ended there.
            normal = functional.layer_norm(values, (self.n_channels,)) * inside[:, ::_STEP_FRAMES, None]
            change = _convolve(weights, f"time{layer}", normal[:, None], dilation=dilation)
            values = values + _drop_channels(change.squeeze(1).relu(), self.dropout, rng)
        logits = _dense(weights, OUTPUT, functional.layer_norm(values, (self.n_channels,)))
        return logits.view(n_chunks, _STEP_FRAMES * logits.shape[1], -1)[:, :n_frames]


Network: TypeAlias = Perceptron | Dilated


def _convolve(
    weights: Parameters, name: str, values: Tensor, dilation: int = 1, band_stride: int = 1
) -> Tensor:
    """Apply one convolution to (n_chunks, n_bands, n_steps, n_channels), which is the CPU's fastest layout."""
    kernel = weights[name]
    return functional.conv2d(
        values.permute(0, 3, 1, 2),
        kernel,
        weights[f"{name}.bias"],
        stride=(band_stride, 1),
        padding=(kernel.shape[2] // 2, dilation),
        dilation=(1, dilation),
    ).permute(0, 2, 3, 1)
