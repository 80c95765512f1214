"""One scene: up to three talkers take turns, with events and decoys between and over their words."""

from dataclasses import dataclass, field

import numpy as np

from vocevt.arrays import Array
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.synthesis import effects, noises
from vocevt.synthesis.backdrop import SCENE_S, SCENE_SAMPLES, background, without_voices
from vocevt.synthesis.effects import (
    Rng,
    add_sound,
    at_speed,
    faded,
    gain,
    log_uniform,
    pick,
    trimmed,
    whispered,
)
from vocevt.synthesis.pitch import at_unit_level, filtered
from vocevt.synthesis.sounds import SceneEvent, Sound, SoundPool, within
from vocevt.synthesis.talk import Talker


def make_scene(pool: SoundPool, rng: Rng) -> tuple[Array, str, list[SceneEvent]]:
    """Mix a scene. Returns its samples, the main talker's name and the events."""
    names = list(pool.talkers)
    lengths = np.array([sum(sound.n_samples for sound in pool.talkers[name]) for name in names])
    n_talkers = rng.choice([1, 2, 2, 3, 3])
    chosen = [names[at] for at in rng.choice(len(names), n_talkers, p=lengths / lengths.sum())]
    if rng.random() < (0.18 if pool.noises else 0.06):
        return without_voices(pool.noises, rng), chosen[0], []
    parties = [_Party(Talker(pool.talkers[name], rng, log_uniform(rng, 0.86, 1.14))) for name in chosen]
    conversation = _Conversation(pool, parties, rng)
    conversation.play()
    samples = _at_microphone(parties, pool, rng)
    first_s, length_s = 0.0, float(SCENE_S)
    if rng.random() < 0.25:  # users' files can be short too, and give a model less to go by
        first_s = pick(conversation.onsets_s or [0], rng) - rng.uniform(0, 0.3)
        first_s, length_s = min(max(first_s, 0.0), SCENE_S - 1), log_uniform(rng, 0.6, 6)
    samples = effects.through_line(samples[to_samples(first_s) :][: to_samples(length_s)], rng)
    events = within(conversation.events, first_s, len(samples) / SAMPLE_RATE)
    return samples * gain(rng, -20, 0), chosen[0], events


def _at_microphone(parties: list["_Party"], pool: SoundPool, rng: Rng) -> Array:
    """Mix all talkers in one room, at different distances, over its noise."""
    decay_s, distance = rng.uniform(0.15, 0.8), log_uniform(rng, 0.04, 1.6)
    samples = background(pool.noises, rng)
    for index, party in enumerate(parties):
        track = effects.coloured(party.track, 3, rng)
        track = effects.in_room(track, decay_s, distance * rng.uniform(0.6, 1.6), rng)
        samples += track * (gain(rng, -18, 2) if index else 1)
    return samples


@dataclass
class _Party:
    talker: Talker
    track: Array = field(default_factory=lambda: np.zeros(SCENE_SAMPLES, np.float32))


@dataclass
class _Conversation:
    pool: SoundPool
    parties: list[_Party]
    rng: Rng
    events: list[SceneEvent] = field(default_factory=list)
    onsets_s: list[float] = field(default_factory=list)
    """Of every sound, event or not."""

    def play(self) -> None:
        rng, party = self.rng, self.parties[0]
        longest_pause_s = pick([0.6, 1.2, 1.2, 6], rng)  # one side of a call is silent for long
        at_s = rng.uniform(0, longest_pause_s / 2)
        steps = {
            self._phrase: 0.47,
            self._spoken_event: 0.16,
            self._spoken_decoy: 0.17,
            self._burst_event: 0.06,
            self._burst_decoy: 0.04,
            self._breath: 0.10,
        }
        last = None
        while at_s < SCENE_S:
            step = list(steps)[rng.choice(len(steps), p=list(steps.values()))]
            if step == last != self._phrase:
                continue
            last, at_s = step, step(party, at_s)
            if rng.random() < 0.2:
                party, at_s = pick(self.parties, rng), max(0, at_s + rng.uniform(-0.5, longest_pause_s))
            elif rng.random() < 0.5:
                at_s += log_uniform(rng, 0.04, longest_pause_s)
            else:
                at_s -= 0.015

    def _place(self, party: _Party, samples: Array, at_s: float, label: str | None = None) -> float:
        at_s = max(0.0, at_s)
        end_s = add_sound(party.track, samples, at_s)
        self.onsets_s.append(at_s)
        if label:
            self.events.append((at_s, end_s, label))
        return end_s

    def _other(self, party: _Party) -> _Party | None:
        others = [other for other in self.parties if other is not party]
        return pick(others, self.rng) if others else None

    def _phrase(self, party: _Party, at_s: float) -> float:
        rng, at_s = self.rng, max(0.0, at_s)
        samples, events = party.talker.phrase()
        self.events += [(at_s + onset_s, at_s + offset_s, label) for onset_s, offset_s, label in events]
        end_s = self._place(party, samples * gain(rng, -5, 3), at_s)
        if (other := self._other(party)) and rng.random() < 0.42:
            spoken = [self._phrase, self._spoken_decoy, self._spoken_event]
            steps = [*spoken, self._burst_event, self._burst_decoy]
            steps[rng.choice(len(steps), p=[0.28, 0.34, 0.18, 0.15, 0.05])](other, rng.uniform(at_s, end_s))
        return end_s

    def _spoken_event(self, party: _Party, at_s: float) -> float:
        rng, pool = self.rng, self.pool
        labels = [label for label in dict.fromkeys([*pool.spoken, pool.hesitation]) if label]
        if not labels:
            return at_s
        label, samples = pick(labels, rng), None
        if label != pool.hesitation:
            samples = party.talker.borrow(pick(pool.spoken[label], rng))
        elif label not in pool.spoken or rng.random() < 0.4:
            samples = party.talker.hesitate()
        if samples is None and label in pool.spoken:
            samples = party.talker.borrow_hesitation(pool.spoken[label])
        return self._say(party, samples, at_s, label)

    def _spoken_decoy(self, party: _Party, at_s: float) -> float:
        decoys = self.pool.spoken.get(None)
        if decoys and self.rng.random() < 0.8:
            samples: Array | None = party.talker.borrow(pick(decoys, self.rng))
        else:
            samples = party.talker.hum()
        return self._say(party, samples, at_s)

    def _say(self, party: _Party, samples: Array | None, at_s: float, label: str | None = None) -> float:
        if samples is None:
            return at_s
        if self.rng.random() < 0.15:  # under the breath
            voiced = samples * gain(self.rng, -9, -2)
            samples = voiced + whispered(samples, self.rng) * gain(self.rng, -12, -2)
        return self._place(party, samples * gain(self.rng, -11, 1), at_s, label)

    def _breath(self, party: _Party, at_s: float) -> float:
        return self._place(party, noises.breath(self.rng) * gain(self.rng, -32, -10), at_s)

    def _burst_event(self, party: _Party, at_s: float) -> float:
        labels = [label for label in self.pool.bursts if label]
        return self._bursts(party, at_s, pick(labels, self.rng)) if labels else at_s

    def _burst_decoy(self, party: _Party, at_s: float) -> float:
        return self._bursts(party, at_s, None) if None in self.pool.bursts else at_s

    def _bursts(self, party: _Party, at_s: float, label: str | None) -> float:
        """Place one burst, or several people's at once. The talk may have begun before it and go on over it."""
        rng, end_s = self.rng, at_s
        lead_s = rng.uniform(0, 1)
        start_s = at_s - lead_s if rng.random() < 0.3 else at_s
        for index in range(pick([1, 1, 1, 2, 3] if label else [1, 1, 1, 1, 2], rng)):
            samples = _burst(self.pool.bursts[label], rng, repeat=label is not None) * gain(rng, -16, 5)
            delay_s = rng.uniform(0, 0.9)
            who, onset_s = (pick(self.parties, rng), start_s + delay_s) if index else (party, start_s)
            end_s = max(end_s, self._place(who, samples, onset_s, label))
        return rng.uniform(at_s, end_s) if rng.random() < 0.4 else end_s


def _burst(sounds: list[Sound], rng: Rng, *, repeat: bool) -> Array:
    """Play a clip, or a few of one speaker's in a row: voiced, breathy or through a closed mouth."""
    first = pick(sounds, rng)
    clips = [first]
    if repeat and rng.random() < 0.3:
        same_speaker = [sound for sound in sounds if sound.speaker == first.speaker]
        clips += [pick(same_speaker, rng) for _ in range(rng.integers(1, 3))]
    parts = [faded(at_unit_level(trimmed(clip.read(0, 6 * SAMPLE_RATE))), 0.005, 0.02) for clip in clips]
    parts = [part * gain(rng, -8, 0) for part in parts]
    if rng.random() < 0.25:  # the breath that follows belongs to it
        parts += [np.zeros(to_samples(rng.uniform(0.02, 0.2))), noises.breath(rng) * gain(rng, -24, -8)]
    samples = at_speed(np.concatenate(parts), log_uniform(rng, 0.8, 1.15))
    if rng.random() < 0.3:
        samples = whispered(samples, rng) + samples * pick([0, 0.1, 0.3], rng)
    if rng.random() < 0.15:
        samples = filtered(samples, "lowpass", rng.uniform(300, 900), order=1)
    return at_unit_level(effects.tilted(samples, rng))
