"""Hashes of recordings and of speakers' names, by which a run remembers what it has seen."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from vocevt.arrays import Array
from vocevt.corpus.manifest import Recording
from vocevt.frames import count_frames
from vocevt.store.keys import key_of
from vocevt.text.strings import normalise


def fingerprints(recordings: Sequence[Recording]) -> Array:
    """Hash the recordings' content and their speakers' names."""
    marks = {*(recording.digest for recording in recordings), *map(_speaker_mark, _people(recordings))}
    return np.array(sorted(map(_fingerprint, marks)), np.uint64)


def known_recordings(recordings: Iterable[Recording], seen: Collection[int]) -> list[str]:
    """Name the recordings whose content is among the fingerprints. Those without frames are all alike."""
    known = (r for r in recordings if count_frames(r.n_samples) and _fingerprint(r.digest) in seen)
    return list(dict.fromkeys(recording.name for recording in known))


def known_speakers(recordings: Iterable[Recording], seen: Collection[int]) -> list[str]:
    """Name the recordings' speakers whose names are among the fingerprints."""
    people = _people(recording for recording in recordings if count_frames(recording.n_samples))
    return sorted(name for name in people if _fingerprint(_speaker_mark(name)) in seen)


def _people(recordings: Iterable[Recording]) -> set[str]:
    """Name everyone who is known to speak. A name like "anna+bob" in a table stands for both."""
    return {
        name for recording in recordings for person in recording.known_people for name in person.split("+")
    }


def _speaker_mark(name: str) -> str:
    return f"speaker {normalise(name)}"


def _fingerprint(mark: str) -> int:
    return int(key_of(mark)[:16], 16)
