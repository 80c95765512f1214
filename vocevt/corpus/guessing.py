"""`speaker: auto`: who speaks, going by the recordings' paths, their participants and their tiers' names."""

from collections.abc import Mapping, Sequence

from vocevt.corpus.listing import Entry
from vocevt.corpus.naming import guess_speakers, may_name_someone, recurring, words_of
from vocevt.corpus.splits import join_names, name_circles
from vocevt.text.strings import normalise

Readings = Mapping[int, list[str]]
"""By position in the path: each recording's speaker, if that position names it."""


def read_speakers(entries: Sequence[Entry], paths: Sequence[Sequence[str]]) -> Readings:
    """The readings that the corpus leaves open. In each, recordings that share a person have one speaker."""
    readings, people = guess_speakers(paths), _participants(entries)
    if len(readings) > 1:
        fitting = {at: own for at, own in readings.items() if _keeps_together(own, people)}
        readings = fitting or readings
        named = {at: own for at, own in readings.items() if _names_tiers(own, entries)}
        readings = named or readings
    return {at: _join(own, paths, people) for at, own in readings.items()}


def _participants(entries: Sequence[Entry]) -> list[set[str]]:
    """Without roles, such as `A` or `interviewer`, and without what every file has from its template."""
    people = [set(filter(may_name_someone, map(normalise, entry.participants))) for entry in entries]
    given = [own for own in people if own]
    everywhere = set.intersection(*given) if len(given) == len(people) > 0 else set()
    return [own - everywhere for own in people]


def _keeps_together(speakers: Sequence[str], people: Sequence[set[str]]) -> bool:
    pairs = [(person, speaker) for speaker, own in zip(speakers, people, strict=True) for person in own]
    return not pairs or not recurring(*zip(*pairs, strict=True))


def _names_tiers(speakers: Sequence[str], entries: Sequence[Entry]) -> bool:
    """Whether most recordings have a tier or a participant called after their speaker, and not after all."""
    names = set(speakers)
    found = [
        names.intersection(
            word for text in (*own.tiers, *own.participants) for word in (normalise(text), *words_of(text))
        )
        for own in entries
    ]
    n_named = sum(speaker in own and own != names for speaker, own in zip(speakers, found, strict=True))
    return 2 * n_named > len(entries)


def _join(speakers: list[str], paths: Sequence[Sequence[str]], people: Sequence[set[str]]) -> list[str]:
    """A speaker's name may also stand later in another's path, as in anna_ben and carl_anna."""
    known = set(speakers)
    names = set(filter(may_name_someone, known))
    links = [
        {speaker, *own, *names.intersection(words_of(parts[-1]))}
        for speaker, parts, own in zip(speakers, paths, people, strict=True)
    ]
    return name_circles(links, lambda members: join_names([own for own in members if own in known]))
