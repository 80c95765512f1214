"""What a talker says: phrases, borrowed words, and sounds held in the talker's own voice.

Whatever is done to make an event is also done to make something that is none, so that a learner gains
nothing by spotting the processing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, ndimage, signal

from vocevt.arrays import Array
from vocevt.frames import FRAME_RATE, HOP_SAMPLES, SAMPLE_RATE, to_samples
from vocevt.synthesis.effects import Rng, at_speed, faded, log_uniform, tilted, trimmed, wander
from vocevt.synthesis.pitch import Voice, at_unit_level, filtered, levels
from vocevt.synthesis.sounds import SceneEvent, Sound, within

_USUAL_PERIOD = SAMPLE_RATE / 160
_CENTRAL_HZ, _CENTRAL_SPREAD = np.array([570, 1320]), np.array([0.22, 0.17])
"""The first two formants of "uh" in a low voice, and their spread in log units."""


@dataclass(frozen=True)
class Talker:
    sounds: list[Sound]
    rng: Rng
    speed: float
    """Plays every sound faster or slower, which makes another voice of it."""

    def phrase(self) -> tuple[Array, list[SceneEvent]]:
        """Say a few words, cut at dips in level. Returns them and the events that they hold."""
        rng = self.rng
        samples, events = self._excerpt(log_uniform(rng, 0.6, 4))
        n_before = len(samples)
        samples = at_speed(samples, self.speed)
        if rng.random() < 0.4:
            samples = _casually(Voice(samples), rng, hold_end=not events and rng.random() < 0.4)
        scale = len(samples) / n_before
        return faded(at_unit_level(samples), 0.008, 0.015), [(a * scale, b * scale, c) for a, b, c in events]

    def borrow(self, sound: Sound) -> Array:
        """Say another's word at about this talker's pitch."""
        voice = self._resized(sound)
        n_frames = max(8, round(len(voice.levels) * self.rng.uniform(0.7, 1.2)))
        return self._finished(self._at_talker_pitch(voice, n_frames, self.rng.uniform(0.8, 1.25)))

    def borrow_hesitation(self, sounds: list[Sound]) -> Array:
        """Say another's filler, as short as one in conversation. A mere hum gets a vowel before it."""
        rng = self.rng
        voices = (self._resized(sounds[at]) for at in rng.integers(len(sounds), size=8))
        voice, n_frames, lowering = next(voices), _draw_frames(rng), rng.uniform(0.92, 1.25)
        if _is_hum(voice) and (vowel := next((other for other in voices if not _is_hum(other)), None)):
            n_vowel, n_hum = _draw_um(rng)
            start = at_unit_level(self._at_talker_pitch(vowel, 3 * n_vowel // 2, lowering, always=True))
            end = at_unit_level(self._at_talker_pitch(voice, 3 * n_hum // 2, lowering * 1.04, always=True))
            end = end[-n_hum * HOP_SAMPLES :] * rng.uniform(0.35, 0.9)
            return self._finished(_joined(start[: n_vowel * HOP_SAMPLES], end))
        return self._finished(self._at_talker_pitch(voice, min(n_frames, len(voice.levels)), lowering))

    def _resized(self, sound: Sound) -> Voice:
        """Shift a sound's formants towards this talker's. They rise with about the fourth root of pitch."""
        samples = trimmed(sound.read(0, 3 * SAMPLE_RATE))
        speed = np.clip(((Voice(samples).period or self._period) / self._period) ** 0.25, 0.8, 1.2)
        return Voice(at_speed(samples, speed * self.rng.uniform(0.95, 1.05)))

    def _at_talker_pitch(
        self, voice: Voice, n_frames: int, lowering: float, *, always: bool = False
    ) -> Array:
        """Move a voice to this talker's pitch. Unless `always`, some only lose their middle, to sound natural."""
        if voice.period is None or (not always and self.rng.random() < 0.25):
            half = (n_frames // 2 + 1) * HOP_SAMPLES
            too_long = len(voice.samples) > 2 * half
            return _joined(voice.samples[:half], voice.samples[-half:]) if too_long else voice.samples
        sources = np.linspace(0, len(voice.levels) - 1, n_frames)
        periods = voice.periods[sources.astype(int)] / voice.period * self._period * lowering
        return voice.remake(sources, *_with_creak(periods, self.rng), self.rng)

    def _finished(self, samples: Array) -> Array:
        return faded(at_unit_level(tilted(samples, self.rng)), 0.01, self.rng.uniform(0.01, 0.05))

    def hesitate(self) -> Array | None:
        """Make a filler from the talker's own vowels and nasals, if a vowel is central enough."""
        rng = self.rng
        if not self._central_vowels:
            return None
        if self._nasals and rng.random() < 0.45:
            n_vowel, n_hum = _draw_um(rng)
            vowel, nasal = rng.choice(self._central_vowels), rng.choice(self._nasals)
            return self._hold([(vowel, n_vowel), (nasal, n_hum)])
        return self._hold([(rng.choice(self._central_vowels), _draw_frames(rng))])

    def hum(self) -> Array | None:
        """Hold a sound that is no filler: "mm", "ee" or "oh"."""
        others = [frame for frame, distance in self._vowels if distance > 3]
        frames = self._nasals if self._nasals and self.rng.random() < 0.5 else others
        return self._hold([(self.rng.choice(frames), _draw_frames(self.rng))]) if frames else None

    def _hold(self, parts: list[tuple[int, int]]) -> Array:
        """Hold frames of the talker's sample. Each part is a frame and how many frames it lasts."""
        rng, voice = self.rng, self._sample
        sources = np.concatenate([frame + np.linspace(-1.5, 1.5, n) for frame, n in parts])
        n_frames = len(sources)
        fall = np.linspace(0, rng.uniform(-0.02, 0.16), n_frames) + 0.012 * wander(n_frames, 8, rng)
        periods = self._period * rng.uniform(0.95, 1.22) * np.exp(fall)
        samples = voice.remake(sources + rng.uniform(-0.6, 0.6, n_frames), *_with_creak(periods, rng), rng)
        loudness = np.linspace(0, rng.uniform(-0.9, 0.1), n_frames) + 0.08 * wander(n_frames, 6, rng)
        loudness[parts[0][1] :] -= rng.uniform(0.2, 0.8)
        gains = ndimage.uniform_filter1d(np.exp(loudness), 3) / ndimage.uniform_filter1d(levels(samples), 4)
        samples = samples * ndimage.uniform_filter1d(np.repeat(gains, HOP_SAMPLES), HOP_SAMPLES)
        return faded(at_unit_level(samples), rng.uniform(0.01, 0.04), rng.uniform(0.02, 0.08))

    def _excerpt(self, seconds: float) -> tuple[Array, list[SceneEvent]]:
        lengths = np.array([sound.n_samples for sound in self.sounds])
        sound = self.sounds[self.rng.choice(len(lengths), p=lengths / lengths.sum())]
        n_samples = min(sound.n_samples, to_samples(max(seconds, 3) if sound.events else seconds + 0.4))
        first = int(self.rng.integers(sound.n_samples - n_samples + 1))
        samples = sound.read(first, n_samples)
        loudness = levels(samples)
        loud, n_edge = np.flatnonzero(loudness > loudness.max() / 25), min(20, len(loudness) // 4)
        start = max(int(loudness[:n_edge].argmin()) if first else 0, loud[0] - 2)
        stop = len(loudness)
        if first + n_samples < sound.n_samples:
            stop -= int(loudness[: -n_edge - 1 : -1].argmin())
        if (stop := min(stop, loud[-1] + 3)) - start < 10:
            start, stop = 0, len(loudness)
        events = within(sound.events, first / SAMPLE_RATE + start / FRAME_RATE, (stop - start) / FRAME_RATE)
        return samples[start * HOP_SAMPLES : stop * HOP_SAMPLES], events

    @cached_property
    def _sample(self) -> Voice:
        """Some seconds of the voice, to take its pitch and its vowels from."""
        excerpts = [at_unit_level(self._excerpt(3)[0]) for _ in range(2)]
        return Voice(at_speed(np.concatenate(excerpts), self.speed))

    @cached_property
    def _period(self) -> float:
        return self._sample.period or _USUAL_PERIOD

    @cached_property
    def _steady(self) -> Array:
        """Whether a frame and two on each side have nearly the same pitch."""
        periods = self._sample.periods
        low = ndimage.minimum_filter1d(periods, 5, mode="constant")
        high = ndimage.maximum_filter1d(periods, 5)
        return np.asarray((low > 0) & (high < 1.25 * low))

    @cached_property
    def _vowels(self) -> list[tuple[int, float]]:
        """The loudest frame of each syllable, and how far its formants are from those of "uh"."""
        voice = self._sample
        peaks, _ = signal.find_peaks(ndimage.uniform_filter1d(voice.levels, 4), height=0.4, distance=8)
        size = np.clip((SAMPLE_RATE / 115 / self._period) ** 0.25, 0.95, 1.25)
        vowels = []
        for frame in peaks[self._steady[peaks]]:
            formants = _formants(voice.samples[(frame - 2) * HOP_SAMPLES : (frame + 3) * HOP_SAMPLES])
            if len(formants) >= 3 and formants[2] > 2000 * size:  # a low third formant is an "r"
                distance = np.linalg.norm(np.log(formants[:2] / size / _CENTRAL_HZ) / _CENTRAL_SPREAD)
                vowels.append((int(frame), float(distance)))
        return vowels

    @cached_property
    def _central_vowels(self) -> list[int]:
        return [frame for frame, distance in self._vowels if distance < 1.2]

    @cached_property
    def _nasals(self) -> list[int]:
        """Loud voiced frames that are said with the mouth closed."""
        voice = self._sample
        upper = _upper_levels(voice) / voice.levels
        closed = ndimage.maximum_filter1d(upper, 5) < 0.16
        loud = ndimage.minimum_filter1d(voice.levels, 5) > 0.2
        return [int(frame) for frame in np.flatnonzero(closed & loud & self._steady)]


def _draw_frames(rng: Rng) -> int:
    """Draw the length of a filler in conversation, in frames."""
    return int(np.clip(rng.lognormal(np.log(36), 0.5), 13, 110))


def _draw_um(rng: Rng) -> tuple[int, int]:
    """Draw the lengths of the vowel and the hum of an "um", in frames."""
    return max(11, round(_draw_frames(rng) * rng.uniform(0.55, 0.9))), int(rng.integers(9, 32))


def _with_creak(periods: Array, rng: Rng) -> tuple[Array, Array]:
    """Return periods and jitter for `remake`, such that a quarter of sounds begin or end in creaky voice."""
    creak = np.zeros(len(periods))
    if rng.random() < 0.25:
        rise = np.clip(6 * (np.linspace(0, 1, len(periods)) - rng.uniform(0.2, 0.8)), 0, 1)
        creak = rise[:: rng.choice([1, -1])]
    return periods * (1 + creak * rng.uniform(0.4, 1.2)), rng.uniform(0.004, 0.018) + 0.15 * creak


def _casually(voice: Voice, rng: Rng, *, hold_end: bool) -> Array:
    """Make read speech quicker, and flatter or livelier. With `hold_end`, draw out its last syllable."""
    if voice.period is None:
        return voice.samples
    paces = np.full(len(voice.periods), rng.uniform(0.95, 1.4))
    if hold_end:
        last = np.flatnonzero(voice.periods)[-1]
        paces[max(0, last - 12) : last] = rng.uniform(0.3, 0.6)
    times = np.cumsum(1 / paces)
    sources = np.interp(np.arange(max(8, int(times[-1]))), times, np.arange(len(times)))
    periods = voice.period * (voice.periods[sources.astype(int)] / voice.period) ** rng.uniform(0.3, 1.4)
    periods = np.where(periods, np.maximum(periods * rng.choice([1, 1, 1.1, 0.85, 0.7]), 30), 0)
    return voice.remake(sources, periods, rng.uniform(0.004, 0.018), rng)


def _joined(start: Array, end: Array) -> Array:
    rise = np.linspace(0, 1, 2 * HOP_SAMPLES)
    join = start[-len(rise) :] * rise[::-1] + end[: len(rise)] * rise
    return np.concatenate([start[: -len(rise)], join, end[len(rise) :]])


def _upper_levels(voice: Voice) -> Array:
    """Each frame's level above the first harmonics, where a closed mouth lets next to nothing out."""
    return levels(filtered(voice.samples, "highpass", 600, order=6))


def _is_hum(voice: Voice) -> bool:
    return bool(np.percentile(_upper_levels(voice), 90) < 0.25 * np.percentile(voice.levels, 90))


def _formants(samples: Array) -> Array:
    """Estimate formants in Hz, lowest first, by linear prediction below 4 kHz."""
    order, narrow = 10, at_speed(samples, 2)
    shaped = (narrow[1:] - 0.95 * narrow[:-1]) * np.hamming(len(narrow) - 1)
    products = np.correlate(shaped, shaped, "full")[len(shaped) - 1 :][: order + 1]
    products[0] = products[0] * 1.0001 + 1e-12
    roots = np.roots([1, *-linalg.solve_toeplitz(products[:-1], products[1:])])
    centres_hz = np.angle(roots) * SAMPLE_RATE / 4 / np.pi
    return np.sort(centres_hz[(centres_hz > 200) & (np.abs(roots) > 0.85)])
