"""Dividing speakers among splits or folds, and checking that given splits share nobody."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vocevt.corpus.division import place
from vocevt.corpus.entries import CorpusEntry
from vocevt.corpus.manifest import SPLITS, Split
from vocevt.corpus.settings import CorpusSettings
from vocevt.corpus.speakers.linking import name_components
from vocevt.corpus.split_record import SplitRecord, record_path
from vocevt.text.strings import list_some, normalise

_MISSING_CLASS = 100.0
"""The cost of a part that lacks a class; all else sums to far less."""
_MOST_TRIES = 40


class Part(NamedTuple):
    """A split, or one of the folds that make it up."""

    split: Split
    share: float


def parts_to_make(settings: CorpusSettings) -> list[Part]:
    """List the parts of a corpus that gives no splits, or whose splits give way to folds."""
    if settings.folds:
        fold = settings.fold or 0
        roles: dict[int, Split] = {fold: "test", (fold + 1) % settings.folds: "dev"}
        return [Part(roles.get(k, "train"), 1 / settings.folds) for k in range(settings.folds)]
    dev, test = settings.dev_share, settings.test_share
    parts = [Part("train", 1 - dev - test), Part("dev", dev)]
    return [*parts, Part("test", test)] if test else parts


def assign_splits(
    entries: list[CorpusEntry],
    settings: CorpusSettings,
    digests: Mapping[str, str],
    problems: list[str],
    notes: list[str],
    cache: Path,
) -> list[CorpusEntry]:
    """Give each entry its split, as given or made. `digests` identifies each name's audio, where it is known."""
    given = {entry.split for entry in entries}
    parts = parts_to_make(settings)
    kept: list[CorpusEntry] = []
    if settings.folds:
        entries = [entry for entry in entries if entry.labelled]
        note = f"The speakers are divided into {settings.folds} folds."
    elif given == {None}:
        note = "The corpus gives no splits, so they were made by speaker."
    elif "train" in given and not given & {"dev", None}:
        problems += _leaks(entries, digests)
        parts = [Part("train", 1 - settings.dev_share), Part("dev", settings.dev_share)]
        kept = [entry for entry in entries if entry.split != "train"]
        entries = [entry for entry in entries if entry.split == "train"]
        note = "The corpus gives no dev split, so one was taken from train by speaker."
    else:
        problems += [
            f"{entry.where}: {entry.name} has no split, although other recordings have. Give it one."
            for entry in entries
            if entry.split is None
        ]
        problems += _leaks(entries, digests)
        return entries
    if entries and settings.balance == "speakers" and _lacks_speakers(entries, settings):
        problems.append(
            f"{settings.path} names no speakers, so a split or fold made here would share them. Put the public "
            "release's labels.txt in the folder, or keep to given train and dev splits."
        )
    groups = group_entries(entries, digests)
    counts = _count_events(entries, groups, settings.classes)
    if len(counts) < len(parts):
        if entries:
            problems.append(_too_few_speakers(entries, settings, digests, len(parts), len(counts)))
        return [replace(entry, split=None) for entry in entries] + kept
    notes.append(note)
    shares = [share for _, share in parts]
    if settings.balance == "events":
        part_of = divide(counts, shares, settings.split_seed)
    else:
        path = record_path(settings, cache, cache)
        record = SplitRecord.read(path, settings.folds or len(SPLITS))
        part_of, extended = _place_as_recorded(entries, groups, counts, shares, settings.split_seed, record)
        if moved := [person for person, part in record.people.items() if extended.people[person] != part]:
            notes.append(
                f"These speakers had to change splits, to join someone whom they share a recording with or to give "
                f"each split every class: {list_some(moved)}. Figures from before are not comparable."
            )
        if extended != record and not problems:
            extended.write(path)
    splits = [parts[part_of[group]].split for group in groups]
    return [replace(entry, split=split) for entry, split in zip(entries, splits, strict=True)] + kept


def _lacks_speakers(entries: list[CorpusEntry], settings: CorpusSettings) -> bool:
    """Whether each clip merely stands in for its speaker, as in the releases of SVC without labels.txt."""
    return settings.format in ("svc", "arff") and all(entry.speaker == entry.name for entry in entries)


def _place_as_recorded(
    entries: list[CorpusEntry],
    groups: list[str],
    counts: Mapping[str, Sequence[int]],
    shares: Sequence[float],
    seed: int,
    record: SplitRecord,
) -> tuple[dict[str, int], SplitRecord]:
    """Place the groups, each where the record has it if it does. Return their parts, and the record with them."""
    members: dict[str, list[CorpusEntry]] = {}
    for entry, group in zip(entries, groups, strict=True):
        members.setdefault(group, []).append(entry)
    people = {
        group: {normalise(person) for entry in members[group] for person in entry.people or [entry.speaker]}
        for group in members
    }
    n_groups = Counter(person for names in people.values() for person in names)
    people = {group: {person for person in names if n_groups[person] == 1} for group, names in people.items()}
    recorded = {group: record.part_of(people[group], members[group]) for group in members}
    earlier = {group: part for group, part in recorded.items() if part is not None and part < len(shares)}
    part_of = place(counts, shares, seed, earlier)
    return part_of, record.extended(
        {person: part for group, part in part_of.items() for person in people[group]},
        {entry.name: part for group, part in part_of.items() for entry in members[group]},
    )


def _leaks(entries: list[CorpusEntry], digests: Mapping[str, str]) -> Iterator[str]:
    """Yield a problem for each speaker in two given splits, and one for all audio that is."""
    splits_of: dict[str, dict[Split, str]] = {}
    first: dict[tuple[str, int | None], CorpusEntry] = {}
    copies = []
    for entry in entries:
        if entry.split:
            splits_of.setdefault(entry.speaker, {}).setdefault(entry.split, entry.name)
            original = first.setdefault((digests.get(entry.name, entry.name), entry.channel), entry)
            if original.split != entry.split:
                copies.append(f"{original.name} ({original.split}) and {entry.name} ({entry.split})")
    for speaker, splits in splits_of.items():
        if len(splits) > 1:
            places = " and ".join(f"{split} ({splits[split]})" for split in SPLITS if split in splits)
            yield f"The speaker {speaker} is in {places}. Keep each speaker in one split."
    if copies:
        yield (
            f"The same audio is in two splits, which makes the scores too high: {list_some(copies)}. "
            "Keep one copy of each."
        )


def _too_few_speakers(
    entries: list[CorpusEntry],
    settings: CorpusSettings,
    digests: Mapping[str, str],
    n_parts: int,
    n_groups: int,
) -> str:
    found = f"{settings.path}: {n_parts} parts by speaker need as many speakers, and there"
    if len(set(group_entries(entries, {}))) > n_groups:
        originals: dict[str, str] = {}
        copies = (
            f"{originals[digest]} and {name}"
            for name, digest in digests.items()
            if originals.setdefault(digest, name) != name
        )
        return (
            f"{found} are too few once those with the same audio count as one: "
            f"{list_some(copies)}. Remove the copies."
        )
    n_recordings = Counter(person for entry in entries for person in entry.people)
    if len(n_recordings) > n_groups and any(len(entry.people) > 1 for entry in entries):
        person, n = n_recordings.most_common(1)[0]
        return (
            f"{found} {'is' if n_groups == 1 else 'are'} {n_groups}, since people who share a recording count as one. "
            f"{person} is in {n} of {len(entries)}. List an interviewer in corpus.unscored_speakers, or add speakers."
        )
    n_speakers = len({entry.speaker for entry in entries})
    if n_speakers > n_groups and len({entry.group for entry in entries if entry.group}) >= n_parts:
        return (
            f"{found} {'is' if n_groups == 1 else 'are'} {n_groups}, since conversations link the {n_speakers} "
            "speakers. To divide by conversation, and accept people in several splits, set corpus.speaker to file."
        )
    if n_groups == 1:
        return f"{found} is 1. Add speakers, or set corpus.split_by to time."
    if settings.folds:
        return f"{found} are {n_groups}. {'Lower' if n_groups > 2 else 'Remove'} corpus.folds."
    return f"{found} are {n_groups}. Add speakers, or set corpus.test_share to 0."


def group_entries(entries: list[CorpusEntry], digests: Mapping[str, str]) -> list[str]:
    """Each entry's group, after joining the groups that share a speaker or hold copies of the same audio."""
    # The digits keep the three kinds apart, and sort a group first.
    links = [
        (f"0{e.group or e.speaker}", f"1{e.speaker}", f"2{digests.get(e.name, e.name)}") for e in entries
    ]
    return name_components(links, lambda members: members[0][1:])


def _count_events(
    entries: list[CorpusEntry], groups: list[str], classes: tuple[str, ...]
) -> dict[str, list[int]]:
    counts: dict[str, list[int]] = {}
    for entry, group in zip(entries, groups, strict=True):
        row = counts.setdefault(group, [0] * (1 + len(classes)))
        row[0] += 1
        for span in entry.spans:
            row[1 + classes.index(span.label)] += 1
    return counts


def divide(counts: Mapping[str, Sequence[int]], shares: Sequence[float], seed: int) -> dict[str, int]:
    """Give each group a part, with the events balanced. `counts` is as for `place`.

    Groups are placed greedily, large ones first; few groups are tried in several orders.
    """
    totals = [sum(column) for column in zip(*counts.values(), strict=True)]
    loads = {
        group: [(column, n / totals[column]) for column, n in enumerate(counts[group]) if n]
        for group in sorted(counts)
    }
    rng = random.Random(seed)
    tries = []
    for _ in range(max(1, min(_MOST_TRIES, 2000 // max(1, len(counts))))):
        order = sorted(loads, key=lambda group: -max(load for _, load in loads[group]) * (0.2 + rng.random()))
        tries.append(_place({group: loads[group] for group in order}, shares, len(totals)))
    return min(tries, key=lambda placed: placed[0])[1]


def _place(
    loads: Mapping[str, list[tuple[int, float]]], shares: Sequence[float], n_columns: int
) -> tuple[float, dict[str, int]]:
    """Place each group where the cost rises least, and return the cost and each group's part.

    The cost is the sum of held^2 / share, which is least where each part holds just its share.
    """
    held = [[0.0] * n_columns for _ in shares]
    cost, parts = 0.0, {}
    for group, load in loads.items():
        rises = [
            sum(
                (2 * has[column] + x) * x / share - (0 if has[column] else _MISSING_CLASS)
                for column, x in load
            )
            for has, share in zip(held, shares, strict=True)
        ]
        parts[group] = part = rises.index(min(rises))
        cost += rises[part]
        for column, x in load:
            held[part][column] += x
    return cost, parts
