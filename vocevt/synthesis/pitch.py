"""A voice's level and pitch, and changing its pitch and pace by pitch-synchronous overlap-add."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

from vocevt.arrays import Array
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE, count_frames

_PERIODS = range(SAMPLE_RATE // 450, SAMPLE_RATE // 65)
_WINDOW_SAMPLES = 640
_UNVOICED_STEP = 100


@cache
def _sections(order: int, cutoff_hz: int, kind: str) -> Array:
    return np.asarray(signal.butter(order, cutoff_hz, kind, fs=SAMPLE_RATE, output="sos"))


def filtered(samples: Array, kind: str, cutoff_hz: float, order: int = 2) -> Array:
    """Apply a Butterworth filter, whose `kind` is "lowpass" or "highpass"."""
    return np.asarray(signal.sosfilt(_sections(order, 10 * round(cutoff_hz / 10), kind), samples), np.float32)


def levels(samples: Array) -> Array:
    """The root mean square of each frame."""
    frames = samples[: count_frames(len(samples)) * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    return np.asarray(np.sqrt(np.square(frames).mean(1) + 1e-14))


def at_unit_level(samples: Array) -> Array:
    """Scale a sound so that its louder frames have a level of one."""
    loudness = levels(samples)
    return samples / max(float(np.percentile(loudness, 85)), float(loudness.max()) / 5)


@dataclass(frozen=True)
class Voice:
    """A stretch of one voice, a few seconds at most, and what is measured on it."""

    samples: Array

    @cached_property
    def levels(self) -> Array:
        return levels(self.samples)

    @cached_property
    def _low(self) -> Array:
        return filtered(filtered(self.samples, "lowpass", 900), "highpass", 60)

    @cached_property
    def periods(self) -> Array:
        """For each frame, the pitch period in samples; 0 where there is no pitch."""
        padded = np.pad(self._low, (_WINDOW_SAMPLES - HOP_SAMPLES) // 2)
        window = signal.windows.hann(_WINDOW_SAMPLES).astype(np.float32)
        # The window goes last: dividing by its own autocorrelation undoes its taper (Boersma 1993).
        frames = np.vstack([sliding_window_view(padded, _WINDOW_SAMPLES)[::HOP_SAMPLES] * window, window])
        products = scipy.fft.irfft(np.square(np.abs(scipy.fft.rfft(frames, 1024))))[:, : _PERIODS.stop]
        products /= products[:, :1] + 1e-12
        likeness = (products[:-1] / products[-1])[:, _PERIODS.start :]
        best = (likeness - 0.06 * np.log2(_PERIODS)).argmax(1)  # multiples of the period score as well
        voiced = (likeness[np.arange(len(best)), best] > 0.55) & (best > 0)
        voiced &= self.levels > self.levels.max() / 40
        return np.asarray(ndimage.median_filter((best + _PERIODS.start) * voiced, 5))

    @property
    def period(self) -> float | None:
        """The median period, if there is a pitch."""
        voiced = self.periods[self.periods > 0]
        return float(np.median(voiced)) if len(voiced) >= 3 else None

    def _period_at(self, sample: float) -> int:
        return int(self.periods[min(int(sample) // HOP_SAMPLES, len(self.periods) - 1)])

    @cached_property
    def _pulses(self) -> Array:
        """One sample in each period, at the same phase; evenly spaced where there is no pitch."""
        peaks = self._low if self._low.max() > -self._low.min() else -self._low
        pulses = [0]
        while True:
            period = self._period_at(pulses[-1])
            first, stop = (pulses[-1] + round(share * period or _UNVOICED_STEP) for share in (0.8, 1.2))
            if stop >= len(peaks):
                return np.array(pulses)
            pulses.append(first + int(peaks[first : stop + 1].argmax()))

    def remake(
        self, sources: Array, periods: Array, jitter: Array | float, rng: np.random.Generator
    ) -> Array:
        """Resynthesise the voice. Each new frame has the sound of the (fractional) frame in `sources` and the
        period in `periods`. `jitter` is the relative variation from one period to the next."""
        reach, n_samples = _PERIODS.stop, len(sources) * HOP_SAMPLES
        padded, made = np.pad(self.samples, reach), np.zeros(n_samples + 2 * reach, np.float32)
        jitters, at = np.broadcast_to(jitter, len(sources)), 0.0
        while at < n_samples:
            frame, noise = int(at) // HOP_SAMPLES, rng.standard_normal(3)
            wanted = sources[frame] * HOP_SAMPLES + at % HOP_SAMPLES
            pulse = self._pulses[min(self._pulses.searchsorted(wanted - 50), len(self._pulses) - 1)]
            period = self._period_at(pulse)
            step = (
                (periods[frame] or period) * np.exp(jitters[frame] * noise[0]) if period else _UNVOICED_STEP
            )
            half = min(period or _UNVOICED_STEP, int(1.3 * step))
            gain = np.exp(3 * min(jitters[frame], 0.1) * noise[1])
            grain = padded[reach + pulse - half : reach + pulse + half] * _hann(2 * half) * gain
            made[reach + round(at) - half : reach + round(at) + half] += grain
            at += step
        return made[reach:-reach]


@cache
def _hann(n_samples: int) -> Array:
    return np.asarray(signal.windows.hann(n_samples, sym=False), np.float32)
