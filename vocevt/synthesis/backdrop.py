"""What a scene holds besides voices: synthesised noise and, if there is any, recorded noise."""

import numpy as np

from vocevt.arrays import Array
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.synthesis import noises
from vocevt.synthesis.effects import Rng, add_sound, at_speed, faded, gain, log_uniform, pick, through_line
from vocevt.synthesis.pitch import at_unit_level
from vocevt.synthesis.sounds import Sound

SCENE_S = 16
SCENE_SAMPLES = SCENE_S * SAMPLE_RATE


def background(recorded: list[list[Sound]], rng: Rng) -> Array:
    """Make the noise for voices at unit level. `recorded` holds the clips of each kind of noise."""
    samples = noises.hiss(SCENE_SAMPLES, rng) * gain(rng, -48, -14)
    for _ in range(rng.poisson(1.0)):
        make = pick([noises.clatter] * 5 + [noises.tone], rng)
        noise = make(to_samples(log_uniform(rng, 0.1, 3)), rng) * gain(rng, -32, -4)
        add_sound(samples, noise, rng.uniform(0, SCENE_S))
    if rng.random() < 0.07:
        samples += noises.music(SCENE_SAMPLES, rng) * gain(rng, -25, -5)
    if recorded:
        for _ in range(rng.poisson(0.6)):
            _add_recorded(samples, recorded, gain(rng, -24, 0), rng)
        for _ in range(rng.poisson(pick([0, 4, 6], rng))):
            _add_snatch(samples, recorded, gain(rng, -30, -4), rng)
    return samples


def without_voices(recorded: list[list[Sound]], rng: Rng) -> Array:
    """Make a whole scene of noise: some recorded clips, many snatches, or synthesised noise alone."""
    if not recorded or rng.random() < 0.2:
        return _synthesised(rng)
    samples = noises.hiss(SCENE_SAMPLES, rng) * pick([0, 0.003, 0.03, 0.1], rng)
    if rng.random() < 0.5:
        for _ in range(3):
            _add_recorded(samples, recorded, gain(rng, -10, 0), rng)
    else:
        for _ in range(1 + rng.poisson(8)):
            _add_snatch(samples, recorded, gain(rng, -20, 0), rng)
    return through_line(samples, rng)


def _synthesised(rng: Rng) -> Array:
    """Noise, tones or music, with a stretch of digital silence."""
    samples = noises.hiss(SCENE_SAMPLES, rng) * pick([0, 0, 0.003, 0.03, 1], rng)
    for _ in range(rng.integers(1, 5)):
        make = pick([noises.hiss, noises.clatter, noises.tone, noises.tone, noises.music], rng)
        noise = make(to_samples(rng.uniform(1, 10)), rng) * gain(rng, -10, 0)
        add_sound(samples, noise, max(0, rng.uniform(-3, 13)))
    n_silent = to_samples(log_uniform(rng, 0.5, 16))
    samples = samples / (np.abs(samples).max() + 1e-9)
    samples[pick([0, 4, 7], rng) * SAMPLE_RATE :][:n_silent] = 0
    return np.asarray(samples * gain(rng, -30, -3))


def _add_recorded(track: Array, recorded: list[list[Sound]], level: float, rng: Rng) -> None:
    noise = _excerpt(recorded, SCENE_SAMPLES, rng)
    add_sound(track, noise * level, rng.uniform(0, max(0, SCENE_S - 1 - len(noise) / SAMPLE_RATE)))


def _add_snatch(track: Array, recorded: list[list[Sound]], level: float, rng: Rng) -> None:
    """Add a short noise of the sort that is taken for a breathy laugh."""
    n_samples, draw = to_samples(log_uniform(rng, 0.2, 5)), rng.random()
    if draw < 0.45:
        noise = _excerpt(recorded, n_samples, rng)
    elif draw < 0.88:
        noise = pick([noises.rustle] * 3 + [noises.clatter], rng)(n_samples, rng)
    else:
        noise = noises.breath(rng)
    add_sound(track, noise * level, rng.uniform(0, SCENE_S - 1))


def _excerpt(recorded: list[list[Sound]], n_samples: int, rng: Rng) -> Array:
    """Play up to `n_samples` of a clip, faster or slower, at unit level. Every kind is as likely."""
    sound = pick(pick(recorded, rng), rng)
    samples = sound.read(int(rng.integers(max(0, sound.n_samples - n_samples) + 1)), n_samples)
    return at_unit_level(faded(at_speed(samples, log_uniform(rng, 0.75, 1.25)), 0.01, 0.02))
