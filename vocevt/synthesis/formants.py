"""Speech-like sounds from a source and a filter: syllables, laughs and fillers, for the demo corpus."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import sosfilt

from vocevt.arrays import Array
from vocevt.frames import SAMPLE_RATE, to_samples

# The first three formants, in Hz.
_OPEN, _NEUTRAL, _NASAL = (750, 1250, 2600), (540, 1380, 2500), (270, 1100, 2300)
_VOWELS = (_OPEN, _NEUTRAL, (290, 2250, 2950), (480, 1900, 2550), (470, 850, 2500), (320, 900, 2300))


@dataclass(frozen=True)
class FormantSynthesiser:
    """One speaker. Some words are drawn out or breathy, so that no single cue gives an event away."""

    rng: np.random.Generator
    pitch_hz: float
    formant_scale: float
    pace: float

    @classmethod
    def draw(cls, speaker_seed: list[int], rng: np.random.Generator) -> "FormantSynthesiser":
        """Draw a speaker. The seed decides the voice, and `rng` what it says."""
        height, size, pace = np.random.default_rng(speaker_seed).random(3)
        return cls(rng, 95 + 130 * height, 0.92 + 0.2 * height + 0.05 * size, 0.85 + 0.35 * pace)

    def word(self) -> Array:
        uniform, parts = self.rng.uniform, []
        for _ in range(self.rng.integers(1, 4)):
            if uniform() < 0.6:
                parts.append(self._hiss(uniform(0.03, 0.1), uniform(1200, 6000)) * uniform(0.1, 0.4))
            length_s = self.pace * (uniform(0.2, 0.34) if uniform() < 0.12 else uniform(0.07, 0.18))
            breath = uniform(0.3, 0.9) if uniform() < 0.15 else uniform(0.02, 0.2)
            formants = _VOWELS[self.rng.integers(len(_VOWELS))]
            parts.append(self._vowel(length_s, formants, uniform(0.85, 1.5), uniform(-0.25, 0.2), breath))
        return np.concatenate(parts) * uniform(0.5, 1.3)

    def laugh(self) -> Array:
        """Breathy pulses, about five a second, that fall in pitch and level."""
        uniform, parts = self.rng.uniform, []
        pitch, breath, level = uniform(1.15, 2.0), uniform(0.3, 1.3), uniform(0.6, 1.4)
        formants = (_OPEN, _OPEN, _NEUTRAL, _VOWELS[3])[self.rng.integers(4)]
        for pulse in range(self.rng.integers(3, 8)):
            puff = self._vowel(uniform(0.07, 0.12), formants, 1.0, 0.0, 30.0) * uniform(0.1, 0.3)
            call = self._vowel(uniform(0.07, 0.12), formants, pitch * 0.96**pulse, -0.15, breath)
            parts += [puff * level * 0.9**pulse, call * level * 0.9**pulse]
        return np.concatenate(parts)

    def filler(self) -> Array:
        """A low, level "uh", which half of the time closes into "um"."""
        uniform = self.rng.uniform
        pitch, breath = uniform(0.8, 1.05), uniform(0.02, 0.25)
        parts = [self._vowel(uniform(0.22, 0.55), _NEUTRAL, pitch, uniform(-0.08, 0), breath)]
        if uniform() < 0.5:
            parts.append(0.5 * self._vowel(uniform(0.1, 0.25), _NASAL, 0.95 * pitch, -0.04, breath))
        return np.asarray(np.concatenate(parts) * uniform(0.5, 1.0))

    def _vowel(
        self, length_s: float, formants: tuple[int, ...], pitch: float, glide: float, breath: float
    ) -> Array:
        n_samples = to_samples(length_s)
        cycles = np.cumsum(self.pitch_hz * pitch / SAMPLE_RATE * np.linspace(1, 1 + glide, n_samples))
        source = cycles % 1 - 0.5 + 0.12 * breath * self.rng.standard_normal(n_samples)
        centres_hz = self.formant_scale * np.array(formants) * self.rng.uniform(0.92, 1.08, len(formants))
        return _resonate(source, centres_hz, 80 + 120 * min(breath, 1.0))

    def _hiss(self, length_s: float, centre_hz: float) -> Array:
        return _resonate(self.rng.standard_normal(to_samples(length_s)), np.array([centre_hz]), 1200)


def _resonate(source: Array, centres_hz: Array, bandwidth_hz: float) -> Array:
    """The source through two-pole resonators, at unit power, faded in and out over 12 ms."""
    radius = np.exp(-np.pi * bandwidth_hz / SAMPLE_RATE)
    sections = [
        [1, 0, 0, 1, -2 * radius * np.cos(2 * np.pi * hz / SAMPLE_RATE), radius**2] for hz in centres_hz
    ]
    sound = np.diff(sosfilt(sections, source), prepend=0)  # the lips radiate the flow's derivative
    at = np.arange(len(sound))
    fade = np.minimum(1, np.minimum(at, at[::-1]) / to_samples(0.012))
    return np.asarray(sound / sound.std() * fade)
