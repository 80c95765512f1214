"""`speaker: auto`: who speaks, going by the recordings' paths, their participants and their tiers' names."""

from collections.abc import Mapping, Sequence

from vocevt.corpus.entries import CorpusEntry
from vocevt.corpus.speakers.naming import guess_speakers, may_name_someone, recurring, words_of
from vocevt.corpus.splits import join_names, name_components
from vocevt.text.strings import normalise

Readings = Mapping[int, list[str]]
"""By position in the path: each recording's speaker, if that position names it."""


def read_speakers(entries: Sequence[CorpusEntry], paths: Sequence[Sequence[str]]) -> Readings:
    """The readings that the corpus leaves open. In each, recordings that share a person have one speaker."""
    readings, people = guess_speakers(paths), _participants(entries)
    if len(readings) > 1:
        fitting = {at: reading for at, reading in readings.items() if _keeps_together(reading, people)}
        readings = fitting or readings
        named = {at: reading for at, reading in readings.items() if _names_tiers(reading, entries)}
        readings = named or readings
    return {at: _join(reading, paths, people) for at, reading in readings.items()}


def _participants(entries: Sequence[CorpusEntry]) -> list[set[str]]:
    """Each entry's participants, without roles such as `A` and without those whom every file names."""
    people = [set(filter(may_name_someone, map(normalise, entry.participants))) for entry in entries]
    given = [names for names in people if names]
    everywhere = set.intersection(*given) if len(given) == len(people) > 0 else set()
    return [names - everywhere for names in people]


def _keeps_together(speakers: Sequence[str], people: Sequence[set[str]]) -> bool:
    pairs = [(person, speaker) for speaker, names in zip(speakers, people, strict=True) for person in names]
    return not pairs or not recurring(*zip(*pairs, strict=True))


def _names_tiers(speakers: Sequence[str], entries: Sequence[CorpusEntry]) -> bool:
    """Whether most recordings have a tier or a participant called after their speaker, and not after all."""
    names = set(speakers)
    found = [
        names.intersection(
            word
            for text in (*entry.tiers, *entry.participants)
            for word in (normalise(text), *words_of(text))
        )
        for entry in entries
    ]
    n_named = sum(speaker in named and named != names for speaker, named in zip(speakers, found, strict=True))
    return 2 * n_named > len(entries)


def _join(speakers: list[str], paths: Sequence[Sequence[str]], people: Sequence[set[str]]) -> list[str]:
    """Join the speakers who share a recording, as in anna_ben and carl_anna."""
    known = set(speakers)
    names = set(filter(may_name_someone, known))
    links = [
        {speaker, *present, *names.intersection(words_of(parts[-1]))}
        for speaker, parts, present in zip(speakers, paths, people, strict=True)
    ]
    return name_components(links, lambda members: join_names([name for name in members if name in known]))
