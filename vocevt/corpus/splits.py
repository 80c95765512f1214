"""Dividing speakers among splits or folds, so that each part gets its share of every class."""

import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vocevt.corpus.entries import CorpusEntry
from vocevt.corpus.manifest import Split
from vocevt.corpus.settings import CorpusSettings

_MISSING_CLASS = 100.0
"""The cost of a part that lacks a class; all else sums to far less."""
_MOST_TRIES = 40


def assign_splits(
    entries: list[CorpusEntry],
    settings: CorpusSettings,
    digests: Mapping[str, str],
    problems: list[str],
    notes: list[str],
    cache: Path | None = None,
) -> list[CorpusEntry]:
    """Give each entry its split, as given or made. `digests` identifies each name's audio, where it is known."""
    given = {entry.split for entry in entries}
    dev, test = settings.dev_share, settings.test_share
    parts: list[tuple[Split, float]]
    kept: list[CorpusEntry] = []
    if settings.folds:
        fold = settings.fold or 0
        roles: dict[int, Split] = {fold: "test", (fold + 1) % settings.folds: "dev"}
        parts = [(roles.get(k, "train"), 1 / settings.folds) for k in range(settings.folds)]
        entries = [entry for entry in entries if entry.labelled]
        note = f"The speakers are divided into {settings.folds} folds with the events balanced."
    elif given == {None}:
        parts = [("train", 1 - dev - test), ("dev", dev)]
        if test:
            parts.append(("test", test))
        note = "The corpus gives no splits, so they were made by speaker with the events balanced."
    elif "train" in given and not given & {"dev", None}:
        parts = [("train", 1 - dev), ("dev", dev)]
        kept = [entry for entry in entries if entry.split != "train"]
        entries = [entry for entry in entries if entry.split == "train"]
        note = "The corpus gives no dev split, so one was taken from train by speaker."
    else:
        problems += [
            f"{entry.where}: {entry.name} has no split, although other recordings have. Give it one."
            for entry in entries
            if entry.split is None
        ]
        return entries
    groups = _group(entries, digests)
    if len(set(groups)) < len(parts):  # copies cannot be kept together; the checks will name them
        groups = _group(entries, {})
    counts = _count_events(entries, groups, settings.classes)
    if len(counts) < len(parts):
        if entries:
            problems.append(_too_few_speakers(settings, len(parts), len(counts)))
        return [replace(entry, split=None) for entry in entries] + kept
    notes.append(note)
    part_of = divide(counts, [share for _, share in parts], settings.split_seed)
    splits = [parts[part_of[group]][0] for group in groups]
    return [replace(entry, split=split) for entry, split in zip(entries, splits, strict=True)] + kept


def _too_few_speakers(settings: CorpusSettings, n_parts: int, n_speakers: int) -> str:
    found = f"{settings.path}: {n_parts} parts by speaker need as many speakers, and there"
    if n_speakers == 1:
        return f"{found} is 1. Add recordings: training needs one speaker or recording, and tuning another."
    if settings.folds:
        return f"{found} are {n_speakers}. {'Lower' if n_speakers > 2 else 'Remove'} corpus.folds."
    return f"{found} are {n_speakers}. Add speakers, or set corpus.test_share to 0."


def _group(entries: list[CorpusEntry], digests: Mapping[str, str]) -> list[str]:
    """Each entry's group, after joining the groups that share a speaker or hold copies of the same audio."""
    # The digits keep the three kinds apart, and sort a group first.
    links = [
        (f"0{e.group or e.speaker}", f"1{e.speaker}", f"2{digests.get(e.name, e.name)}") for e in entries
    ]
    return name_components(links, lambda members: members[0][1:])


def name_components(links: Sequence[Collection[str]], name: Callable[[list[str]], str]) -> list[str]:
    """Find the connected components of the links, and give each link the `name` of its one's sorted members."""
    components: dict[str, set[str]] = {}
    for link in links:
        *others, largest = sorted((components.setdefault(member, {member}) for member in link), key=len)
        for component in others:
            if component is not largest:
                largest |= component
                components.update(dict.fromkeys(component, largest))
    distinct = {id(component): component for component in components.values()}
    names = {key: name(sorted(component)) for key, component in distinct.items()}
    return [names[id(components[next(iter(link))])] for link in links]


def join_names(names: Sequence[str]) -> str:
    """One name for people who count as one speaker, such as "anna+bob"."""
    return "+".join(names if len(names) <= 3 else [*names[:3], "..."])


def split_names(joined: str) -> list[str]:
    """Undo `join_names`, which keeps only the first three names."""
    return joined.removesuffix("+...").split("+")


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
    """The part that each group goes to. `counts` has a group's recordings, then its events of each class.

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
