"""Small changes to a sound, and the room, microphone and line that a scene passes through."""

import io
from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import numpy as np
import scipy.fft
import soundfile
import soxr
from scipy import signal

from vocevt.arrays import Array
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE, to_samples
from vocevt.synthesis.pitch import filtered, levels

Rng: TypeAlias = np.random.Generator
Item = TypeVar("Item")


def pick(items: Sequence[Item], rng: Rng) -> Item:
    return items[int(rng.integers(len(items)))]


def add_sound(track: Array, samples: Array, at_s: float) -> float:
    """Add a sound to a track, and return when it ends."""
    room = track[to_samples(at_s) :][: len(samples)]
    room += samples[: len(room)]
    return at_s + len(samples) / SAMPLE_RATE


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def gain(rng: Rng, low_db: float, high_db: float) -> float:
    return float(10 ** (rng.uniform(low_db, high_db) / 20))


def wander(n_values: int, step: float, rng: Rng) -> Array:
    """A line through standard normal points that lie `step` values apart."""
    points = rng.standard_normal(int(n_values / step) + 2)
    return np.asarray(np.interp(np.arange(n_values) / step, np.arange(len(points)), points))


def at_speed(samples: Array, speed: float) -> Array:
    """Play a sound faster, so that pitch and formants rise with it."""
    return np.asarray(soxr.resample(samples.astype(np.float32), SAMPLE_RATE * speed, SAMPLE_RATE, "MQ"))


def faded(samples: Array, in_s: float, out_s: float) -> Array:
    at_s = np.arange(len(samples), dtype=np.float32) / SAMPLE_RATE
    return np.asarray(samples * np.minimum(1, np.minimum(at_s / in_s, at_s[::-1] / out_s)))


def trimmed(samples: Array) -> Array:
    """Trim the quiet ends, unless next to nothing would be left."""
    loudness = levels(samples)
    loud = np.flatnonzero(loudness > loudness.max() / 30)
    return samples[loud[0] * HOP_SAMPLES : (loud[-1] + 1) * HOP_SAMPLES] if np.ptp(loud) >= 10 else samples


def tilted(samples: Array, rng: Rng) -> Array:
    """Make a sound a little brighter or duller."""
    return np.asarray(signal.lfilter([1, -rng.uniform(-0.6, 0.6)], [1, -rng.uniform(0, 0.5)], samples))


def coloured(samples: Array, spread_db: float, rng: Rng) -> Array:
    """Filter with a random, smooth frequency response."""
    gains = 10 ** (spread_db / 20 * rng.standard_normal(9))
    response = np.interp(np.sqrt(np.linspace(0, 1, 129)), np.linspace(0, 1, len(gains)), gains)
    taps = np.roll(scipy.fft.irfft(response), 128) * np.hanning(256)
    return np.asarray(signal.oaconvolve(samples.astype(np.float32), taps.astype(np.float32), "same"))


def whispered(samples: Array, rng: Rng) -> Array:
    """Turn voice into breath, by giving random phases to windows too short to hold a pitch."""
    _, _, spectra = signal.stft(filtered(samples, "highpass", 400), nperseg=96, noverlap=72)
    phases = np.exp(2j * np.pi * rng.random(spectra.shape))
    _, breath = signal.istft(spectra * phases, nperseg=96, noverlap=72)
    return np.asarray(2 * breath[: len(samples)])


def in_room(samples: Array, decay_s: float, distance: float, rng: Rng) -> Array:
    """Add echoes that fall by 60 dB in `decay_s`. `distance` is their level over the direct sound's."""
    at_s = np.arange(to_samples(decay_s)) / SAMPLE_RATE
    echoes = rng.standard_normal(len(at_s)) * 10 ** (-3 * at_s / decay_s)
    echoes *= rng.random(len(at_s)) < 15 * at_s
    echoes = filtered(echoes, "lowpass", rng.uniform(2000, 7000), order=1)
    echoes *= distance / np.linalg.norm(echoes)
    echoes[0] = 1
    return np.asarray(signal.fftconvolve(samples, echoes)[: len(samples)] / np.hypot(1, distance))


def through_line(samples: Array, rng: Rng) -> Array:
    """Imitate a microphone, and at times a compressor, clipping or a telephone codec. The peak is 0.5."""
    samples = filtered(coloured(samples, 3.5, rng), "highpass", log_uniform(rng, 30, 250))
    if rng.random() < 0.25:
        envelope = np.abs(filtered(np.abs(samples), "lowpass", 10, order=1))
        samples = samples * (envelope + envelope.max() / 30 + 1e-9) ** -rng.uniform(0.2, 0.6)
    samples = _at_half_scale(samples)
    if rng.random() < 0.1:
        samples = np.tanh(samples * rng.uniform(3, 12)) / 2
    if rng.random() < 0.35:
        narrow = at_speed(filtered(samples, "highpass", rng.uniform(120, 350), order=4), 2)
        coded = io.BytesIO()
        codec = rng.choice(["GSM610", "ULAW"])
        soundfile.write(coded, _at_half_scale(narrow), SAMPLE_RATE // 2, codec, format="WAV")
        coded.seek(0)
        samples = at_speed(soundfile.read(coded, len(narrow), dtype="float32")[0], 0.5)
    return _at_half_scale(samples)


def _at_half_scale(samples: Array) -> Array:
    return samples / (2 * float(np.abs(samples).max()) + 1e-20)
