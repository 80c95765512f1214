"""The ways in which recordings' names could name people, and whether they leave any doubt."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from vocevt.corpus.speakers.linking import join_speakers, name_components
from vocevt.corpus.speakers.names import (
    SPLITTERS,
    People,
    Range,
    find_people,
    pick,
    split_parts,
    without_split_folders,
)

_MOST_PIECES = 20
"""Readings are sought this far from each end of a name."""
_LONGEST_RUN = 40
_SHORTEST_NAME = 3


class Reading(NamedTuple):
    rule: str
    """A value for `corpus.speaker`."""
    people: list[People]
    """Whom it finds in each name."""


def read_names(names: Sequence[str]) -> tuple[Reading | None, list[Reading]]:
    """Return the one reading that the names allow, if there is one, and all readings that differ.

    Whatever recurs in some names could be a person, or could hide one. So the names leave no doubt only where
    each recording is someone else's.
    """
    paths = without_split_folders(names)
    parts = [split_parts(path) for path in paths]
    glued = [Reading(rule, find_people(rule, names)) for rule in _rules_within_parts(parts)]
    folders = [Reading("folder", find_people("folder", names))] if all("/" in path for path in paths) else []
    file = Reading("file", find_people("file", names))
    by_grouping: dict[tuple[int, ...], Reading] = {}
    for reading in (*_by_pieces("word", paths), *folders, *_by_pieces("part", paths), *glued, file):
        if all(reading.people) and (len(set(reading.people)) > 1 or reading is file):
            by_grouping.setdefault(_grouping(join_speakers(reading.people)), reading)
    apart = by_grouping.pop(_grouping(names))
    shared = list(by_grouping.values())
    is_sure = not shared and not glued and _are_distinct_people(parts)
    return apart if is_sure or len(names) < 2 else None, [*_without_halves(shared), file]


def _without_halves(readings: list[Reading]) -> list[Reading]:
    """Drop the readings that follow from one side of a dialogue, and so would divide those on the other."""
    sides = [
        side
        for reading in readings
        # Bare numbers may look like a dialogue by chance.
        if len(set(map(len, reading.people))) == 1 < len(reading.people[0])
        and not reading.people[0][0].isdigit()
        for side in zip(*reading.people, strict=True)
    ]
    return [
        reading
        for reading in readings
        if len(reading.people[0]) > 1
        or not any(
            len(set(zip(side, reading.people, strict=True))) == len(set(side)) < len(side) for side in sides
        )
    ]


def _grouping(speakers: Iterable[Hashable]) -> tuple[int, ...]:
    """Number the speakers as they appear, so that readings that group alike compare equal."""
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(speaker, len(numbers)) for speaker in speakers)


def _are_distinct_people(parts: Sequence[list[str]]) -> bool:
    """Whether the names differ in more than numbers, and no part recurs anywhere unless all names have it."""
    n_names = Counter(part for name in parts for part in {part.lstrip("0") for part in name})
    varying = {part: n for part, n in n_names.items() if n < len(parts)}
    if any(n > 1 for n in varying.values()):
        return False
    # Serial numbers and dates name nobody. A short code such as P01 may.
    codes = (re.fullmatch(r"[^\W\d]\d\d?", "".join(name)) for name in parts)
    return any(map(str.isalpha, varying)) or all(codes)


def _by_pieces(unit: str, paths: Sequence[str]) -> Iterator[Reading]:
    """Read as a person each piece, each word with its number, and each prefix; and first, sets of those."""
    pieces = [SPLITTERS[unit](path) for path in paths]
    lengths = set(map(len, pieces))
    n_pieces = min(max(lengths, default=0), _MOST_PIECES)
    ranges: list[Range] = []
    for start in (1, -n_pieces) if len(lengths) > 1 else (1,):
        places = range(start, start + n_pieces)
        for at in places:
            if at + 1 in places and all(
                _is_numbered(pick(name, [(at, at), (at + 1, at + 1)])) for name in pieces
            ):
                ranges.append((at, at + 1))
            ranges.append((at, at))
    columns = {bounds: [pick(name, [bounds]) for name in pieces] for bounds in ranges}
    partners = list(_partners(columns))
    prefixes = [(1, last) for last in range(2, n_pieces + 1)]
    for group in (*partners, *([bounds] for bounds in (*ranges, *prefixes))):
        rule = "+".join(str(first) if first == last else f"{first}..{last}" for first, last in group)
        yield Reading(f"{unit} {rule}", [pick(name, group) for name in pieces])


def _is_numbered(pair: People) -> bool:
    return len(pair) == 2 and pair[0].isalpha() and pair[1].isdigit()


def _partners(columns: dict[Range, list[People]]) -> Iterator[list[Range]]:
    """Find the sets of places that hold the same people, but never one person twice in a name."""
    people = {bounds: set(filter(None, column)) for bounds, column in columns.items()}
    pairs = [
        (a, b)
        for a, b in combinations(columns, 2)
        if a[0] * b[0] > 0
        and not people[a].isdisjoint(people[b])
        and not any(one and one == other for one, other in zip(columns[a], columns[b], strict=True))
    ]
    sets = name_components([(str(a), str(b)) for a, b in pairs], min)
    for name in dict.fromkeys(sets):
        yield sorted({bounds for pair, of in zip(pairs, sets, strict=True) if of == name for bounds in pair})
    yield from map(list, pairs)


def _rules_within_parts(parts: Sequence[list[str]]) -> Iterator[str]:
    """Yield a regular expression for each half of a part that may be two run together: 0102, or annastory."""
    for at in range(min(*map(len, parts), _MOST_PIECES) if parts else 0):
        column = {name[at] for name in parts}
        if max(map(len, column)) > _LONGEST_RUN:
            continue
        if all(map(str.isdecimal, column)):
            n_before = sum(map(str.isdecimal, parts[0][:at]))
            before = r"^\D*" + r"\d+\D+" * n_before
            for n_digits in _lengths_of_tails(column):
                yield rf"{before}(\d+)\d{{{n_digits}}}"
                yield rf"{before}\d+(\d{{{n_digits}}})"
        elif all(map(str.isalpha, column)):
            yield from _rules_within_letters(column)


def _rules_within_letters(words: set[str]) -> Iterator[str]:
    """Yield rules for the halves of compounds, or else for the first or last letters, if most words share those."""
    if halves := _split_compounds(words):
        heads, tails = zip(*halves, strict=True)
        yield rf"(?i)([^\W\d_]+?)(?:{_any_of(tails)})(?![^\W\d_])"
        yield rf"(?i)(?:{_any_of(heads)})([^\W\d_]+)"
        return
    for end in (slice(_SHORTEST_NAME), slice(-_SHORTEST_NAME, None)):
        n_words = Counter(word[end] for word in words)
        if len(n_words) > 1 and 2 * sum(n for n in n_words.values() if n > 1) > len(words):
            yield f"(?i)({_any_of(n_words)})"


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(set(words), key=lambda word: (-len(word), word)))


def _lengths_of_tails(numbers: set[str]) -> Iterator[int]:
    """Yield each number of last digits that may count within the digits before them.

    Numbers that merely count on have few gaps, and those digits do not start anew in each block.
    """
    values = set(map(int, numbers))
    span = max(values) - min(values) + 1
    for n_digits in range(1, min(map(len, numbers)) if span > len(values) else 0):
        starts: dict[int, int] = {}
        for value in sorted(values):
            starts.setdefault(*divmod(value, 10**n_digits))
        if 1 < len(starts) < len(values) and (span > 2 * len(values) or 0 not in starts.values()):
            yield n_digits


def _split_compounds(words: set[str]) -> list[tuple[str, str]]:
    """Split words into a head and a tail that both recur in other words, if most can be split so."""
    cuts = [(word[:at], word[at:]) for word in sorted(words) for at in range(2, len(word))]
    n_cuts = -1
    while n_cuts != len(cuts):
        n_cuts = len(cuts)
        n_heads, n_tails = Counter(head for head, _ in cuts), Counter(tail for _, tail in cuts)
        cuts = [(head, tail) for head, tail in cuts if n_heads[head] > 1 and n_tails[tail] > 1]
    cuts.sort(key=lambda cut: n_heads[cut[0]] * n_tails[cut[1]])
    best = {head + tail: (head, tail) for head, tail in cuts}
    return list(best.values()) if 2 * len(best) > len(words) else []
