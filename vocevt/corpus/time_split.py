"""Splits by time, for a corpus that has too few speakers to split by them.

Recordings are cut into blocks on a fixed grid, and the blocks are placed as speakers would be. A recording is then
in each split that has one of its blocks, whole, with all other time unscored.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from vocevt.corpus.division import place
from vocevt.corpus.entries import CorpusEntry
from vocevt.corpus.excerpts import keep_scored, scored_runs
from vocevt.corpus.manifest import SPLITS, Corpus, Event, Recording
from vocevt.corpus.settings import CorpusSettings
from vocevt.corpus.speakers.linking import name_components
from vocevt.corpus.split_record import SplitRecord, record_path
from vocevt.corpus.splits import Part, group_entries, parts_to_make
from vocevt.frames import FRAME_RATE, SAMPLE_RATE, frames_within

_BLOCKS_S = (30, 10, 5)
"""The lengths of blocks. A shorter one is taken only if too few of the longer hold events."""
_GUARD_S = 2
"""Left out between blocks of different parts, so that no window of a second to each side spans both."""


def needs_time_split(
    entries: list[CorpusEntry], settings: CorpusSettings, digests: Mapping[str, str]
) -> bool:
    """Whether the splits are to be made by time. Given splits are kept, unless the config asks for time."""
    if settings.split_by != "auto":
        return settings.split_by == "time"
    if any(entry.split for entry in entries) and not settings.folds:
        return False
    groups = zip(entries, group_entries(entries, digests), strict=True)
    # Copies, or an interviewer who joins everyone, also make one group. Those have better cures.
    speakers = {entry.speaker for entry in entries if entry.spans}
    people = {frozenset(entry.people) for entry in entries if entry.spans}
    is_one_conversation = len({entry.group or entry.audio for entry in entries if entry.spans}) == 1
    return len({group for entry, group in groups if entry.spans}) == 1 and (
        is_one_conversation or len(speakers) == len(people) == 1
    )


def split_by_time(
    corpus: Corpus,
    entries: list[CorpusEntry],
    settings: CorpusSettings,
    digests: Mapping[str, str],
    problems: list[str],
    notes: list[str],
    cache: Path,
) -> Corpus:
    """Divide the corpus's scored time among the splits. `digests` identifies each name's audio, where it is known."""
    parts = parts_to_make(settings)
    recordings = [recording for recording in corpus.recordings if recording.labelled]
    timelines = _name_timelines(entries, digests)
    for block_s in _BLOCKS_S:
        counts = _count_events(recordings, timelines, corpus.classes, block_s)
        n_holding = [sum(row[1 + at] > 0 for row in counts.values()) for at in range(len(corpus.classes))]
        if min(n_holding) >= len(parts):
            break
    else:
        problems += [
            f'{settings.path}: {len(parts)} parts by time need events of the class "{name}" in as many stretches '
            f"of {block_s} s, and {n} have any. Label more, or remove it from corpus.classes."
            for name, n in zip(corpus.classes, n_holding, strict=True)
            if 0 < n < len(parts) or (not n and any(e.label == name for r in recordings for e in r.events))
        ]
        return corpus
    path = record_path(settings, cache, cache)
    record = SplitRecord.read(path, settings.folds or len(SPLITS))
    earlier = {block: record.blocks[block] for block in counts if block in record.blocks}
    part_of = place(counts, [part.share for part in parts], settings.split_seed, earlier)
    notes.append(
        f"The splits were made by time, in blocks of {block_s} s with {_guard_s(block_s):g} s left out between "
        "splits. They share their speakers, so the figures say nothing about other voices."
    )
    if any(part_of[block] != part for block, part in earlier.items()):
        notes.append(
            "Some blocks had to change splits, to give each split every class. Figures from before are not comparable."
        )
    if part_of != earlier and not problems:
        replace(record, blocks=record.blocks | part_of).write(path)
    divided = [
        piece
        for recording in recordings
        for piece in _divide(recording, timelines[recording.name], block_s, part_of, parts)
    ]
    return replace(corpus, recordings=tuple(divided), is_split_by_time=True)


def _name_timelines(entries: list[CorpusEntry], digests: Mapping[str, str]) -> dict[str, str]:
    """Name each recording's blocks. Copies, channels and a conversation's sides share them, so no moment is split."""
    speakers_of = defaultdict(set)
    for entry in entries:
        speakers_of[entry.group].add(entry.speaker)
    links = []
    for entry in entries:
        link = [
            f"0{entry.name}",
            f"1{digests.get(entry.name, entry.name)}",
        ]  # the digits keep the kinds apart
        if entry.group and len(speakers_of[entry.group]) > 1:
            link.append(f"2{entry.group}")
        links.append(link)
    names = name_components(links, lambda members: members[0][1:])
    return {entry.name: name for entry, name in zip(entries, names, strict=True)}


def _guard_s(block_s: int) -> float:
    return min(_GUARD_S, block_s / 5)


def _block_name(timeline: str, index: int, block_s: int) -> str:
    return f"{timeline} {index * block_s}-{(index + 1) * block_s} s"


def _count_events(
    recordings: list[Recording], timelines: Mapping[str, str], classes: tuple[str, ...], block_s: int
) -> dict[str, list[int]]:
    """For each block with scored frames: 1, then its events of each class that no guard can cut."""
    counts: dict[str, list[int]] = {}
    block_frames, block_samples = block_s * FRAME_RATE, block_s * SAMPLE_RATE
    for recording in recordings:
        timeline = timelines[recording.name]
        for run in scored_runs(recording, classes):
            for index in range(run.start // block_frames, run[-1] // block_frames + 1):
                counts.setdefault(_block_name(timeline, index, block_s), [1] + [0] * len(classes))
        for event in filter(_covers_a_frame, recording.events):
            index = event.onset_sample // block_samples
            start, end = _inside_guards(recording, index, index + 1, block_s)
            name = _block_name(timeline, index, block_s)
            if start <= event.onset_sample and event.offset_sample <= end and name in counts:
                counts[name][1 + classes.index(event.label)] += 1
    return counts


def _covers_a_frame(event: Event) -> bool:
    frames = frames_within(event.onset_sample, event.offset_sample)
    return bool(frames.stop > frames.start)


def _inside_guards(recording: Recording, first: int, stop: int, block_s: int) -> tuple[int, int]:
    """Give the samples of the blocks from `first` up to `stop`, less half a guard at each end within the recording."""
    half = round(_guard_s(block_s) * SAMPLE_RATE / 2)
    start, end = first * block_s * SAMPLE_RATE, stop * block_s * SAMPLE_RATE
    return start + half if first else 0, end - half if end < recording.n_samples else recording.n_samples


def _divide(
    recording: Recording, timeline: str, block_s: int, part_of: Mapping[str, int], parts: list[Part]
) -> Iterator[Recording]:
    """Yield the recording once for each split that has some of it."""
    n_blocks = -(-recording.n_samples // (block_s * SAMPLE_RATE))
    stretches = defaultdict(list)
    for part, run in groupby(range(n_blocks), lambda at: part_of.get(_block_name(timeline, at, block_s))):
        indices = list(run)
        start, end = _inside_guards(recording, indices[0], indices[-1] + 1, block_s)
        if part is not None and start < end:
            stretches[parts[part].split].append((start, end))
    for split in SPLITS:
        if split in stretches:
            yield replace(keep_scored(recording, stretches[split]), split=split)
