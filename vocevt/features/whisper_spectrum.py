"""The log mel spectrum that Whisper's encoder takes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vocevt.arrays import Array, Samples
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE

_FFT_SAMPLES = 400
_HANN = np.hanning(_FFT_SAMPLES + 1)[:-1].astype(np.float32)
_MEAN_POWER = 0.2
"""The mean of the power spectrum that each window is scaled to: that of speech at about -26 dBFS."""


class Spectrum:
    """Whisper's input, at a fixed level and without a constant offset, so that neither matters."""

    def __init__(self, n_bands: int, bandwidth_hz: int) -> None:
        n_bins = bandwidth_hz * _FFT_SAMPLES // SAMPLE_RATE + 1
        self._bands = mel_bands(n_bands)[:, :n_bins].copy()

    def log_mel(self, samples: Samples) -> Array:
        """Compute the (n_bands, n_frames) spectrum of one window."""
        centred = samples - samples.mean(dtype=np.float64)
        signal = (centred / max(float(np.abs(centred).max()), 1e-30)).astype(np.float32)
        # Spectrum t is centred on the end of frame t, and so state j between frames 2j and 2j + 1.
        padded = np.pad(signal, (_FFT_SAMPLES // 2 - HOP_SAMPLES, _FFT_SAMPLES // 2))
        frames = sliding_window_view(padded, _FFT_SAMPLES)[::HOP_SAMPLES]
        spectra = np.fft.rfft(frames * _HANN)[:, : self._bands.shape[1]]
        power = np.square(spectra.real) + np.square(spectra.imag)
        power *= _MEAN_POWER / max(float(power.mean()), 1e-10)
        log_mel = np.log10((self._bands @ power.T).clip(min=1e-10))
        return np.asarray((log_mel.clip(min=log_mel.max() - 8) + 4) / 4)


def mel_bands(n_bands: int) -> Array:
    """(n_bands, 201): triangles of equal area on Slaney's mel scale, which is linear up to 15 mel, 1 kHz."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, n_bands + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * log_step))
    bins_hz = np.fft.rfftfreq(_FFT_SAMPLES, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges_hz, 3)
    return np.array([np.interp(bins_hz, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners], np.float32)
