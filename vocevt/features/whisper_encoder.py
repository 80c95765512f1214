"""The forward pass of Whisper's encoder, on a window of any length and with 8-bit matrix products."""

import platform
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors
import torch
from torch import Tensor
from torch.nn import functional

from vocevt.arrays import Array, Features, Samples
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE
from vocevt.runtime.neural import require_torch

_FFT_SAMPLES = 400
_HEAD_WIDTH = 64
_MEAN_POWER = 0.2
"""The mean of the power spectrum that each window is scaled to: that of speech at about -26 dBFS."""

_HAS_INTEGER_PRODUCT = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]

Read = Callable[[str], Tensor]


class Encoder:
    """Threads may call it at once."""

    def __init__(self, path: Path, n_layers: int, bandwidth_hz: int, halve_after: int | None = None) -> None:
        self._halve_after = halve_after
        self.state_frames = 2 if halve_after is None else 4
        with safetensors.safe_open(path, "pt") as file:

            def under(prefix: str) -> Read:
                return lambda name: file.get_tensor(f"model.encoder.{prefix}{name}").float().clone()

            read = under("")
            self._convolutions = [(read(f"conv{i}.weight"), read(f"conv{i}.bias")) for i in (1, 2)]
            self._positions = read("embed_positions.weight")
            self._layers = [_Layer(under(f"layers.{index}.")) for index in range(n_layers)]
        n_bins = bandwidth_hz * _FFT_SAMPLES // SAMPLE_RATE + 1
        self._bands = torch.from_numpy(mel_bands(self._convolutions[0][0].shape[1])[:, :n_bins].copy())

    @torch.inference_mode()
    def encode(self, samples: Samples) -> Features:
        """One state for each `state_frames` of `samples`, scaled to zero mean and unit variance."""
        require_torch("Whisper's encoder")
        states = self._log_mel(samples)[None]
        for stride, (weight, bias) in enumerate(self._convolutions, 1):
            states = functional.gelu(functional.conv1d(states, weight, bias, stride, padding=1))
        states = states[0].T.contiguous()
        states += self._positions[: len(states)]
        for n_done, layer in enumerate(self._layers):
            if n_done == self._halve_after:
                states = _halved(states)
            layer.update(states)
        # A few states grow a hundredfold to soak up attention; unscaled, they would rule any learner.
        return functional.layer_norm(states, states.shape[1:]).numpy()

    def _log_mel(self, samples: Samples) -> Tensor:
        """(n_bands, n_frames): Whisper's input, at a fixed level so that gain does not matter."""
        signal = torch.tensor(samples) / max(float(np.abs(samples).max()), 1e-30)
        # Spectrum t is centred on the end of frame t, and so state j between frames 2j and 2j + 1.
        padding = (_FFT_SAMPLES // 2 - HOP_SAMPLES, _FFT_SAMPLES // 2)
        frames = functional.pad(signal - signal.mean(), padding).unfold(0, _FFT_SAMPLES, HOP_SAMPLES)
        spectra = torch.fft.rfft(frames * torch.hann_window(_FFT_SAMPLES))[:, : self._bands.shape[1]]
        power = spectra.real.square() + spectra.imag.square()
        power *= _MEAN_POWER / max(float(power.mean()), 1e-10)
        log_mel: Tensor = (self._bands @ power.T).clamp_(min=1e-10).log10_()
        return (log_mel.clamp_(min=float(log_mel.max()) - 8) + 4) / 4


def _halved(states: Tensor) -> Tensor:
    """The mean of each pair of rows. A last odd row stays as it is."""
    halved = states[::2].clone()
    halved[: len(states) // 2].lerp_(states[1::2], 0.5)
    return halved


def mel_bands(n_bands: int) -> Array:
    """(n_bands, 201): triangles of equal area on Slaney's mel scale, which is linear up to 15 mel, 1 kHz."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, n_bands + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    bins_hz = np.fft.rfftfreq(_FFT_SAMPLES, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges_hz, 3)
    return np.array([np.interp(bins_hz, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners], np.float32)


class _Layer:
    def __init__(self, read: Read) -> None:
        def linear(name: str) -> _Linear:
            return _Linear(read(f"{name}.weight"), read(f"{name}.bias"))

        def norm(name: str) -> tuple[Tensor, Tensor]:
            return read(f"{name}_layer_norm.weight"), read(f"{name}_layer_norm.bias")

        query_bias, value_bias = read("self_attn.q_proj.bias"), read("self_attn.v_proj.bias")
        self._project = _Linear(
            torch.cat([read(f"self_attn.{part}_proj.weight") for part in "qkv"]),
            torch.cat([query_bias, torch.zeros_like(query_bias), value_bias]),
        )
        self._merge, self._widen, self._narrow = linear("self_attn.out_proj"), linear("fc1"), linear("fc2")
        self._norms = norm("self_attn"), norm("final")

    def update(self, states: Tensor) -> None:
        """`states` is (n_states, width)."""
        n_states, width = states.shape
        projected = self._project(functional.layer_norm(states, [width], *self._norms[0]))
        query, key, value = projected.view(1, n_states, 3, -1, _HEAD_WIDTH).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value)
        states += self._merge(attended.transpose(1, 2).reshape(n_states, width))
        hidden = self._widen(functional.layer_norm(states, [width], *self._norms[1]))
        states += self._narrow(functional.gelu(hidden))


class _Linear:
    """x W' + b, with each row of x rounded to 8 bits and each row of W to 7.

    Without VNNI, x86 adds pairs of products in 16 bits, which an eighth bit of W would overflow.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._bias = bias
        self._steps = weight.abs().amax(1).clamp(min=1e-20) / 63
        levels = (weight / self._steps[:, None]).round()
        self._sums = levels.sum(1) * self._steps
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._levels = (
            torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None) if _HAS_INTEGER_PRODUCT else levels
        )

    def __call__(self, rows: Tensor) -> Tensor:
        """Overwrites `rows`."""
        low, high = rows.amin(1, keepdim=True), rows.amax(1, keepdim=True)
        step = (high - low).clamp_(min=1e-20) / 255
        levels = rows.sub_(low - step / 2).mul_(1 / step).to(torch.uint8)
        return self._multiply(levels).mul_(step).addcmul_(low, self._sums).add_(self._bias)

    def _multiply(self, levels: Tensor) -> Tensor:
        product: Tensor
        if _HAS_INTEGER_PRODUCT:
            product = torch.ops.onednn.qlinear_pointwise(
                levels,
                1.0,
                0,
                self._levels,
                self._steps,
                self._zeros,
                None,
                1.0,
                0,
                torch.float32,
                "none",
                [],
                "",
            )
        else:
            product = (levels.float() @ self._levels.T).mul_(self._steps)
        return product
