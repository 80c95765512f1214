"""Listing the sounds of a mix, checking them and dividing them among the splits."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from vocevt.corpus.manifest import SPLIT_NAMES, Split
from vocevt.corpus.splits import divide
from vocevt.errors import InputError
from vocevt.frames import SAMPLE_RATE
from vocevt.store.file_cache import cached_by_file
from vocevt.store.keys import key_of
from vocevt.synthesis.sounds import SceneEvent, Sound, decode
from vocevt.text.rows import TextRow, TextTable, read_text_table
from vocevt.text.strings import list_some, normalise, quote

_TABLE = "sounds.csv"
_SHORTEST_S = 0.1


def list_sounds(
    path: Path, cache: Path, shares: Mapping[Split, float], seed: int, notes: list[str]
) -> list[Sound]:
    """List the usable sounds of the splits in `shares`, or raise one InputError with all that is wrong."""
    problems: list[str] = []
    table = path / _TABLE if path.is_dir() else path
    if not path.exists():
        raise InputError(
            f"{path} does not exist. Set corpus.path to a folder of sounds, or to a table of them."
        )
    listed = _read_table(read_text_table(table), problems) if table.exists() else _read_folder(path)
    sounds = [sound for sound in listed if sound.split is None or sound.split in shares]
    folder = cache / "sounds"
    index = folder / f"{key_of(str(path.absolute()))}.index"
    found = cached_by_file(
        index, (sound.source for sound in sounds), partial(decode, folder), "Reading sounds"
    )
    usable, empty = [], []
    for sound in sounds:
        if isinstance(decoded := found[sound.source], InputError):
            problems += decoded.problems
            continue
        n_samples, name = decoded
        length_s = n_samples / SAMPLE_RATE
        if length_s < _SHORTEST_S:
            empty.append(sound.source.name)
        elif all(0 <= onset_s < min(offset_s, length_s) for onset_s, offset_s, _ in sound.events):
            usable.append(sound._replace(n_samples=n_samples, decoded=folder / name))
        else:
            problems.append(
                f"{table}: an event does not lie within {sound.source}. Times must be in seconds."
            )
    if problems:
        raise InputError(problems)
    if empty:
        notes.append(
            f"Sounds that are silent or shorter than {_SHORTEST_S} s are left out: {list_some(empty)}."
        )
    return _divide(usable, shares, seed, table)


def _read_folder(folder: Path) -> Iterator[Sound]:
    """List KIND/SPEAKER/clip, and KIND/clip, which counts as a speaker by itself."""
    from vocevt.audio import SUFFIXES

    for kind in sorted(folder.iterdir()):
        for path in sorted(kind.rglob("*")):
            parts = path.relative_to(folder).parts
            if path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in parts):
                yield Sound(path.absolute(), kind.name, parts[1] if len(parts) > 2 else "/".join(parts), None)


def _read_table(sheet: TextTable, problems: list[str]) -> list[Sound]:
    """Read a table of sounds, in which a speech file has one row for each event in it."""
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


def _read_row(sheet: TextTable, row: TextRow, columns: Mapping[str, int]) -> Sound:
    file, kind, speaker, split, label = (
        row.cell(columns.get(name)) for name in ("file", "kind", "speaker", "split", "label")
    )
    if not (file and kind):
        raise InputError(f"{sheet.where(row)}: a row needs a file and a kind.")
    if split and normalise(split) not in SPLIT_NAMES:
        raise InputError(f"{sheet.where(row)}: the split is {quote(split)}. Write train, dev or test.")
    events: tuple[SceneEvent, ...] = ()
    if label:
        if not {"onset", "offset"} <= columns.keys():
            raise InputError(f'{sheet.path}: the column "label" needs the columns "onset" and "offset".')
        events = ((sheet.seconds(row, columns["onset"]), sheet.seconds(row, columns["offset"]), label),)
    source = (sheet.path.parent / file.replace("\\", "/")).absolute()
    return Sound(source, kind, speaker or file, SPLIT_NAMES.get(normalise(split)), events)


def _divide(sounds: list[Sound], shares: Mapping[Split, float], seed: int, table: Path) -> list[Sound]:
    """Give a split to the speakers who have none, so that each split has its share of every kind."""
    splits: dict[str, str] = {}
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
