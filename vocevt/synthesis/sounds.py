"""The sounds that a mix is made from: each decoded once, and pooled by its use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from vocevt.arrays import Array
from vocevt.store.checksummed import is_intact, map_checked, writing_with_checksum
from vocevt.store.keys import digest_file

SceneEvent: TypeAlias = tuple[float, float, str]
"""An event's onset and offset in seconds, and its label."""


def within(events: Iterable[SceneEvent], first_s: float, length_s: float) -> list[SceneEvent]:
    """Cut events to a stretch of audio, and time them from its start."""
    cut = (
        (max(onset_s - first_s, 0.0), min(offset_s - first_s, length_s), label)
        for onset_s, offset_s, label in events
    )
    return sorted(event for event in cut if event[1] - event[0] > 0.02)


class Sound(NamedTuple):
    """One clip of speech, of an event or of a decoy."""

    source: Path
    kind: str
    speaker: str
    split: str | None
    events: tuple[SceneEvent, ...] = ()
    n_samples: int = 0
    decoded: Path = Path()
    """Its samples as 32-bit floats in a checksummed file, named after the source's digest."""

    def read(self, first: int, n_samples: int) -> Array:
        if not is_intact(self.decoded):
            decode(self.decoded.parent, self.source)
        return np.frombuffer(map_checked(self.decoded), np.float32)[first : first + n_samples].copy()


@dataclass
class SoundPool:
    """One split's sounds, by their use. Decoys have the label None."""

    hesitation: str | None
    talkers: dict[str, list[Sound]] = field(default_factory=dict)
    spoken: dict[str | None, list[Sound]] = field(default_factory=dict)
    bursts: dict[str | None, list[Sound]] = field(default_factory=dict)
    noises: list[list[Sound]] = field(default_factory=list)
    """Recorded noise: the clips of each kind."""

    def n_examples(self, label: str) -> int:
        """Count the clips of a class, and its events within speech."""
        events = (event for sounds in self.talkers.values() for sound in sounds for event in sound.events)
        n_clips = len(self.spoken.get(label, ())) + len(self.bursts.get(label, ()))
        return n_clips + sum(name == label for _, _, name in events)

    def identity(self) -> list[object]:
        def content(group: Mapping[Any, list[Sound]]) -> list[object]:
            return [(name, [(s.decoded.name, s.speaker, s.events) for s in group[name]]) for name in group]

        parts: list[object] = [
            self.hesitation,
            content(self.talkers),
            content(self.spoken),
            content(self.bursts),
        ]
        if self.noises:
            parts.append(content(dict(enumerate(self.noises))))
        return parts


def decode(folder: Path, source: Path) -> list[int | str]:
    """Decode a clip into `folder`. Returns its number of samples (0 if it is silent) and the file's name."""
    from vocevt import audio

    target, n_samples, audible = folder / f"{digest_file(source)}.f32", 0, False
    with writing_with_checksum(target) as write:
        for block in audio.stream(source):
            write(np.ascontiguousarray(block).data)
            n_samples, audible = n_samples + len(block), audible or bool(block.any())
    return [n_samples if audible else 0, target.name]
