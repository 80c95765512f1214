"""Sounds that are no voice, at about unit level: hiss, breath, rustle, knocks, tones and music."""

import numpy as np
from scipy import signal

from vocevt.arrays import Array
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.synthesis.effects import Rng, coloured, faded, gain, log_uniform, wander
from vocevt.synthesis.pitch import at_unit_level, filtered


def hiss(n_samples: int, rng: Rng) -> Array:
    """From white to brown, steady or swelling, at times with mains hum."""
    pole = 1 - log_uniform(rng, 0.005, 1)
    noise = signal.lfilter([1], [1, -pole], rng.standard_normal(n_samples))
    samples = coloured(noise, rng.uniform(0, 6), rng)
    if rng.random() < 0.3:
        depth = rng.uniform(0.1, 0.7)
        samples *= np.exp(depth * wander(n_samples, to_samples(log_uniform(rng, 0.1, 2)), rng))
    samples = at_unit_level(samples)
    if rng.random() < 0.15:
        samples += _note(np.full(n_samples, rng.choice([50, 60, 100, 120])), 8, rng) * gain(rng, -12, 6)
    return samples


def breath(rng: Rng) -> Array:
    seconds = rng.uniform(0.15, 0.7)
    samples = rng.standard_normal(to_samples(seconds))
    formants = (signal.iirpeak(hz * rng.uniform(0.75, 1.25), 4, SAMPLE_RATE) for hz in (650, 1600, 2700))
    samples = sum((signal.lfilter(*peak, samples) * gain(rng, -10, 0) for peak in formants), samples / 20)
    if rng.random() < 0.3:  # it blows on the microphone
        samples += filtered(rng.standard_normal(len(samples)), "lowpass", rng.uniform(80, 400)) * 4
    return at_unit_level(faded(samples, seconds * rng.uniform(0.1, 0.6), seconds * rng.uniform(0.1, 0.6)))


def clatter(n_samples: int, rng: Rng) -> Array:
    """Knocks, typing, steps or rustling: noise that is struck again and again, evenly or not."""
    gaps = log_uniform(rng, 0.04, 0.8) * np.exp(rng.uniform(0, 0.8) * rng.standard_normal(400))
    starts = ((gaps.cumsum() - gaps[0]) * SAMPLE_RATE).astype(int)
    strikes = np.zeros(n_samples)
    strikes[starts[starts < n_samples]] = rng.lognormal(0, 0.5, (starts < n_samples).sum())
    envelope = signal.lfilter([1], [1, -np.exp(-1 / to_samples(log_uniform(rng, 0.002, 0.08)))], strikes)
    return at_unit_level(coloured(envelope * rng.standard_normal(n_samples), 12, rng))


def rustle(n_samples: int, rng: Rng) -> Array:
    """A microphone that is handled or rubs on clothes: noise that swells slowly and crackles quickly."""
    samples = coloured(rng.standard_normal(n_samples), 8, rng)
    if rng.random() < 0.6:
        samples = filtered(samples, "lowpass", log_uniform(rng, 60, 1500), order=1)
    swell = rng.uniform(0.3, 1.2) * wander(n_samples, to_samples(log_uniform(rng, 0.04, 0.4)), rng)
    crackle = rng.uniform(0, 1) * wander(n_samples, to_samples(log_uniform(rng, 0.002, 0.03)), rng)
    return at_unit_level(faded(samples * np.exp(swell + crackle), 0.02, 0.05))


def tone(n_samples: int, rng: Rng) -> Array:
    """A beep, a buzz, a ring or a sweep."""
    octaves = np.linspace(0, rng.choice([0, 0, rng.uniform(-3, 3)]), n_samples)
    pitch_hz = np.minimum(log_uniform(rng, 70, 3500) * 2**octaves, 7000)
    samples = _note(pitch_hz, rng.choice([1, 1, 4, 20]), rng)
    if rng.random() < 0.3:
        samples += _note(pitch_hz * rng.uniform(0.5, 1), 1, rng)
    if rng.random() < 0.5:
        samples *= np.sin(2 * np.pi * log_uniform(rng, 0.3, 8) * np.arange(n_samples) / SAMPLE_RATE) >= 0
    return at_unit_level(samples)


def music(n_samples: int, rng: Rng) -> Array:
    """Three parts in one key, plucked or bowed, and at times a beat."""
    samples, beat_s, key_hz = np.zeros(n_samples), rng.uniform(0.15, 0.5), log_uniform(rng, 65, 130)
    for octave in range(3):
        at, decay_s, vibrato = 0, log_uniform(rng, 0.1, 3), rng.choice([0, 0.01])
        while at < n_samples:
            at_s = np.arange(min(to_samples(beat_s * rng.choice([1, 1, 2, 4])), n_samples - at)) / SAMPLE_RATE
            pitch_hz = key_hz * 2 ** (octave + rng.choice([0, 2, 4, 5, 7, 9, 11]) / 12)
            note = _note(pitch_hz * (1 + vibrato * np.sin(35 * at_s)), 10, rng) * np.exp(-at_s / decay_s)
            samples[at : at + len(note)] += faded(note, 0.01, 0.02)
            at += len(note)
    tune = at_unit_level(coloured(samples, 6, rng))
    return at_unit_level(tune + clatter(n_samples, rng) * rng.choice([0, 0.5]))


def _note(pitch_hz: Array, n_harmonics: int, rng: Rng) -> Array:
    harmonics = np.arange(1, max(1, min(n_harmonics, int(SAMPLE_RATE / 2 / pitch_hz.max()))) + 1)
    weights = harmonics ** -rng.uniform(0.5, 2) * rng.lognormal(0, 0.4, len(harmonics))
    phases = np.linspace(0, 1, 2048)
    cycle = weights @ np.sin(2 * np.pi * harmonics[:, None] * phases) / np.linalg.norm(weights)
    return np.asarray(np.interp(pitch_hz.cumsum() / SAMPLE_RATE % 1, phases, cycle))
