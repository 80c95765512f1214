"""The sounds that a mix is made from: listed, checked, decoded once and divided among the splits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from vocevt.arrays import Array
from vocevt.corpus.manifest import SPLIT_NAMES, Split
from vocevt.corpus.splits import divide
from vocevt.errors import InputError
from vocevt.frames import SAMPLE_RATE
from vocevt.store.checksummed import is_intact, map_checked, writing_with_checksum
from vocevt.store.file_cache import cached_by_file
from vocevt.store.keys import digest_file, key_of
from vocevt.text.rows import Row, Sheet, read_sheet
from vocevt.text.strings import list_some, normalise, quote

_TABLE = "sounds.csv"
_SHORTEST_S = 0.1

Timed: TypeAlias = tuple[float, float, str]
"""An event's onset and offset in seconds, and its label."""


def within(events: Iterable[Timed], first_s: float, length_s: float) -> list[Timed]:
    """The events of a stretch that is cut out, in order and on its own clock."""
    cut = (
        (max(onset_s - first_s, 0.0), min(offset_s - first_s, length_s), label)
        for onset_s, offset_s, label in events
    )
    return sorted(event for event in cut if event[1] - event[0] > 0.02)


class Sound(NamedTuple):
    source: Path
    kind: str
    speaker: str
    split: Split | None
    events: tuple[Timed, ...] = ()
    n_samples: int = 0
    decoded: Path = Path()
    """Its samples as 32-bit floats in a sealed file, named after the source's digest."""

    def read(self, first: int, n_samples: int) -> Array:
        if not is_intact(self.decoded):
            _decode(self.decoded.parent, self.source)
        return np.frombuffer(map_checked(self.decoded), np.float32)[first : first + n_samples].copy()


@dataclass
class Bank:
    """One split's sounds, by their use. Decoys have the label None."""

    hesitation: str | None
    talkers: dict[str, list[Sound]] = field(default_factory=dict)
    spoken: dict[str | None, list[Sound]] = field(default_factory=dict)
    bursts: dict[str | None, list[Sound]] = field(default_factory=dict)

    def identity(self) -> list[object]:
        return [self.hesitation] + [
            [
                (name, [(s.decoded.name, s.speaker, s.events) for s in sounds])
                for name, sounds in group.items()
            ]
            for group in (self.talkers, self.spoken, self.bursts)
        ]


def list_sounds(
    path: Path, cache: Path, shares: Mapping[Split, float], seed: int, notes: list[str]
) -> list[Sound]:
    """The usable sounds of the splits in `shares`, or one InputError with all that is wrong."""
    problems: list[str] = []
    table = path / _TABLE if path.is_dir() else path
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Set corpus.path to a folder of sounds, or to a table of them."
        )
    listed = _read_table(read_sheet(table), problems) if table.exists() else _read_folder(path)
    sounds = [sound for sound in listed if sound.split is None or sound.split in shares]
    memo = cache / "sounds" / f"{key_of(str(path.absolute()))}.memo"
    found = cached_by_file(
        memo, (sound.source for sound in sounds), partial(_decode, memo.parent), "Reading sounds"
    )
    usable, empty = [], []
    for sound in sounds:
        if isinstance(own := found[sound.source], InputError):
            problems += own.problems
        elif own[0] < _SHORTEST_S * SAMPLE_RATE:
            empty.append(sound.source.name)
        elif any(
            not 0 <= onset_s < min(offset_s, own[0] / SAMPLE_RATE) for onset_s, offset_s, _ in sound.events
        ):
            problems.append(
                f"{table}: an event does not lie within {sound.source}. Times must be in seconds."
            )
        else:
            usable.append(sound._replace(n_samples=own[0], decoded=memo.parent / own[1]))
    if problems:
        raise InputError(problems)
    if empty:
        notes.append(
            f"Sounds that are silent or shorter than {_SHORTEST_S} s are left out: {list_some(empty)}."
        )
    return _divide(usable, shares, seed, table)


def _decode(folder: Path, source: Path) -> list[int | str]:
    """The number of samples, 0 if all are silent, and the decoded file's name."""
    from vocevt import audio

    target, n_samples, audible = folder / f"{digest_file(source)}.f32", 0, False
    with writing_with_checksum(target) as write:
        for block in audio.stream(source):
            write(np.ascontiguousarray(block).data)
            n_samples, audible = n_samples + len(block), audible or bool(block.any())
    return [n_samples * audible, target.name]


def _read_folder(folder: Path) -> Iterator[Sound]:
    """KIND/SPEAKER/clip, or KIND/clip where each clip counts as a speaker of its own."""
    from vocevt.audio import SUFFIXES

    for kind in sorted(folder.iterdir()):
        for path in sorted(kind.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in parts):
                yield Sound(path.absolute(), kind.name, parts[1] if len(parts) > 2 else "/".join(parts), None)


def _read_table(sheet: Sheet, problems: list[str]) -> list[Sound]:
    """A speech file has one row for each event in it."""
    header = next((row for row in sheet.rows if {"file", "kind"} <= set(map(normalise, row.cells))), None)
    if header is None:
        raise InputError(f'{sheet.path} has no header with the columns "file" and "kind". Add one.')
    columns = {normalise(cell): at for at, cell in enumerate(header.cells)}
    sounds: dict[Path, Sound] = {}
    for row in sheet.rows[sheet.rows.index(header) + 1 :]:
        try:
            sound = _read_row(sheet, row, columns)
        except InputError as error:
            problems += error.problems
            continue
        first = sounds.get(sound.source, sound._replace(events=()))
        if first[:4] != sound[:4]:
            problems.append(
                f"{sheet.where(row)}: an earlier row gives this file another kind, speaker or split."
            )
        sounds[sound.source] = first._replace(events=first.events + sound.events)
    return list(sounds.values())


def _read_row(sheet: Sheet, row: Row, columns: Mapping[str, int]) -> Sound:
    file, kind, speaker, split, label = (
        row.cell(columns.get(name)) for name in ("file", "kind", "speaker", "split", "label")
    )
    if not (file and kind):
        raise InputError(f"{sheet.where(row)}: a row needs a file and a kind.")
    if split and normalise(split) not in SPLIT_NAMES:
        raise InputError(f"{sheet.where(row)}: the split is {quote(split)}. Write train, dev or test.")
    events: tuple[Timed, ...] = ()
    if label:
        if not {"onset", "offset"} <= columns.keys():
            raise InputError(f'{sheet.path}: the column "label" needs the columns "onset" and "offset".')
        events = ((sheet.seconds(row, columns["onset"]), sheet.seconds(row, columns["offset"]), label),)
    source = (sheet.path.parent / file.replace("\\", "/")).absolute()
    return Sound(source, kind, speaker or file, SPLIT_NAMES.get(normalise(split)), events)


def _divide(sounds: list[Sound], shares: Mapping[Split, float], seed: int, table: Path) -> list[Sound]:
    """Speakers without a split get one, so that each split has its share of every kind."""
    splits: dict[str, Split] = {}
    for sound in sounds:
        if sound.split and splits.setdefault(sound.speaker, sound.split) != sound.split:
            raise InputError(
                f"{table}: the speaker {sound.speaker} is in two splits. Keep each speaker in one."
            )
    kinds = sorted({normalise(sound.kind) for sound in sounds})
    counts: dict[str, list[int]] = {}
    for sound in sounds:
        if sound.speaker not in splits:
            counts.setdefault(sound.speaker, [0] * len(kinds))[kinds.index(normalise(sound.kind))] += 1
    names = list(shares)
    splits |= {speaker: names[part] for speaker, part in divide(counts, list(shares.values()), seed).items()}
    return [sound._replace(split=splits[sound.speaker]) for sound in sounds]
