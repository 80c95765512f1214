"""The SSPNet Vocalization Corpus, in its public release (labels.txt) and its ComParE 2013 release (lab/)."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.files import list_folder
from vocevt.corpus.formats.table import lists_events
from vocevt.corpus.manifest import SPLIT_NAMES, Split
from vocevt.errors import InputError
from vocevt.synthesis import SYNTHETIC_MARK
from vocevt.text.files import read_text
from vocevt.text.rows import TextRow, TextTable, is_time, read_text_table
from vocevt.text.strings import list_some, normalise, quote

_SPEAKER = re.compile(r"F(\d\d?)[-_ ]?[RC]", re.IGNORECASE)
_LAST_CALLS: dict[Split, int] = {"train": 35, "dev": 45, "test": 60}
_ENDING = re.compile(r"\.(wav|flac|lab|rec|htk|mfc)$", re.IGNORECASE)
_NOTHING = ("", "na", "n/a", "nan", "null", "-")
_HTK_UNITS_PER_S = 10_000_000
_NO_SPEAKERS = "Without labels.txt the speakers are unknown, so each clip counts as a speaker."


class Svc(CorpusFormat):
    """SVC, or a corpus laid out like it: `data/` with `labels.txt`, or `wav/` with `lab/*.mlf`."""

    format: Literal["svc"] = "svc"

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        top = _files(folder)
        has_labels = "labels.txt" in top and not lists_events(top["labels.txt"])
        return ("data" in top or "wav" in top) and (has_labels or any(folder.glob("lab/*.[mM][lL][fF]")))

    def list_entries(self, cache: Path) -> Listing:
        top = _files(self.path)
        lab = _files(top["lab"]) if "lab" in top else {}
        listing = Listing(is_synthetic=SYNTHETIC_MARK.lower() in top, may_be_svc=True)
        masters = {path: SPLIT_NAMES.get(name[:-4]) for name, path in lab.items() if name.endswith(".mlf")}
        if "labels.txt" in top:
            listing.entries += _read_table(read_text_table(top["labels.txt"]), listing.problems)
        elif masters:
            for path, split in masters.items():
                listing.entries += _read_master_labels(path, split, listing.problems)
            listing.notes.append(_NO_SPEAKERS)
        else:
            raise InputError(
                f"{self.path} has neither labels.txt nor lab/*.mlf. Set corpus.path to the folder that has, "
                "or let `vocevt init FOLDER` find the corpus's format."
            )
        lists = {lab[f"{name}.lst"]: split for name, split in SPLIT_NAMES.items() if f"{name}.lst" in lab}
        if lists:
            _split_by_lists(listing, lists)
        else:
            _split_by_call(listing)
        _find_audio(listing, top.get("data") or top.get("wav") or self.path / "data")
        return listing


def sample_name(text: str) -> str:
    """Extract S0001 from such forms as `"*/S0001.lab"` and `wav/S0001.wav`."""
    return _ENDING.sub("", text.strip().strip("\"'").replace("\\", "/").rpartition("/")[2])


def name_speakers(listing: Listing, folder: Path) -> None:
    """Take the speakers from labels.txt, if there is one: the ComParE release names none."""
    if not (folder / "labels.txt").is_file():
        listing.notes.append(_NO_SPEAKERS)
        return
    rows = {row.name: row for row in _read_table(read_text_table(folder / "labels.txt"), listing.problems)}
    for entry in listing.entries:
        row = rows.get(entry.name, entry)
        entry.speaker, entry.group = row.speaker, row.group


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in list_folder(folder)}


def _read_table(sheet: TextTable, problems: list[str]) -> Iterator[CorpusEntry]:
    """Read labels.txt: rows of sample, speaker, gender and original time, then any number of type, start and end."""
    timed = (at for at, row in enumerate(sheet.rows) if len(row.cells) > 3 and any(map(is_time, row.cells)))
    n_above = next(timed, 0)
    header = next((row.cells for row in sheet.rows[: n_above or 1] if _is_header(row)), [])
    name_at, speaker_at = [*_columns(header, "sample"), 0][0], [*_columns(header, "spk|speaker"), 1][0]
    types, starts, ends = (_columns(header, word) for word in ("type", "start", r"(?<![a-z])end"))
    named = list(zip(types, starts, ends, strict=True)) if len(types) == len(starts) == len(ends) else []
    after_named = max(map(max, named)) + 1 if named else [*types, 4][0]
    for row in sheet.rows[n_above:]:
        if row.cells == header or (row is sheet.rows[-1] and row.says_total):
            continue
        where, name = sheet.where(row), sample_name(row.cell(name_at))
        if not name or not row.cell(speaker_at):
            problems.append(f"{where}: a row needs a sample and a speaker, and has {quote(row.cells[0])}.")
            continue
        entry = CorpusEntry(name, None, row.cell(speaker_at), where)
        if call := _SPEAKER.fullmatch(entry.speaker):
            entry.group = f"F{int(call[1]):02}"
            entry.speaker = f"{entry.group}-{entry.speaker[-1].upper()}"
        try:
            begun = (triple for triple in named if min(triple) < len(row.cells))
            for triple in (*begun, *_further_triples(row, after_named, len(header) if named else 0)):
                entry.spans += _read_triple(sheet, row, *triple)
        except InputError as error:
            problems += error.problems
        yield entry


def _is_header(row: TextRow) -> bool:
    return bool(_columns(row.cells, "sample")) and not any(map(is_time, row.cells))


def _columns(header: list[str], words: str) -> list[int]:
    return [at for at, cell in enumerate(header) if len(header) > 3 and re.search(words, normalise(cell))]


def _further_triples(row: TextRow, first: int, n_header_columns: int) -> list[range]:
    """Find the triples that the header does not name, skipping its other columns, such as remarks."""
    while first < n_header_columns and (is_time(row.cell(first)) or not is_time(row.cell(first + 1))):
        first += 1
    return [range(at, at + 3) for at in range(first, len(row.cells), 3)]


def _read_triple(
    sheet: TextTable, row: TextRow, type_at: int, start_at: int, end_at: int
) -> list[ListedSpan]:
    label = row.cell(type_at)
    if label.lower() in _NOTHING and all(row.cell(at).lower() in _NOTHING for at in (start_at, end_at)):
        return []
    if not label or is_time(label):
        raise InputError(
            f"{sheet.where(row)}: column {type_at + 1} holds {quote(label)}, where an event's type should be."
        )
    return [ListedSpan(sheet.seconds(row, start_at), sheet.seconds(row, end_at), label, sheet.where(row))]


def _read_master_labels(path: Path, split: Split | None, problems: list[str]) -> list[CorpusEntry]:
    """Read an HTK master label file: a quoted name, lines of `start end label` in 100 ns, and a dot."""
    entries: list[CorpusEntry] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        where = f"{path}, line {number}"
        match line.split():
            case [] | ["."] | ["#!MLF!#"]:
                pass
            case [first, *_] if first.startswith(('"', "*")):
                name = sample_name(line)
                entries.append(CorpusEntry(name, None, name, where, split))
            case ["?"] | [_, _, "?"] if entries:
                entries[-1].labelled = False
            case [start, end, label, *_] if entries and re.fullmatch(r"[0-9]{2,36}", start + end):
                times = (int(start) / _HTK_UNITS_PER_S, int(end) / _HTK_UNITS_PER_S)
                entries[-1].spans.append(ListedSpan(*times, label.strip("\"'"), where))
            case _:
                problems.append(f'{where}: expected a quoted name or "start end label", found {quote(line)}.')
    return entries


def _split_by_lists(listing: Listing, lists: dict[Path, Split]) -> None:
    described: dict[str, list[CorpusEntry]] = {}
    for entry in listing.entries:
        described.setdefault(entry.name.lower(), []).append(entry)
    listing.entries, seen = [], dict[str, Path]()
    for path, split in lists.items():
        withheld = []
        n_before = len(listing.entries)
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if not (name := sample_name(line)):
                continue
            if (key := name.lower()) in seen:
                listing.problems.append(f"{path}, line {number}: {name} is already listed in {seen[key]}.")
            elif key in described:
                for entry in described.pop(key):
                    entry.split = split
                    listing.entries.append(entry)
            else:
                withheld.append(
                    CorpusEntry(name, None, name, f"{path}, line {number}", split, labelled=False)
                )
            seen.setdefault(key, path)
        if len(listing.entries) > n_before:  # labels are withheld for a whole split or not at all
            listing.problems += [
                f"{e.where}: {e.name} has no labels. Add them, or unlist it." for e in withheld
            ]
        listing.entries += withheld
    if described:
        names = list_some(entries[0].name for entries in described.values())
        listing.notes.append(f"Samples in none of lab/*.lst are left out: {names}.")


def _split_by_call(listing: Listing) -> None:
    """Split by the official rule, if the speakers are named as in SVC."""
    if not any(entry.group for entry in listing.entries):
        return
    for entry in listing.entries:
        call = int(entry.group[1:]) if entry.group else 0
        entry.split = next((split for split, last in _LAST_CALLS.items() if 0 < call <= last), None)
        if entry.split is None:
            listing.problems.append(
                f"{entry.where}: the speaker {quote(entry.speaker)} is in none of the calls F01-F60, which "
                "decide the split. Name speakers like F19-R, or give lab/*.lst."
            )
    listing.entries = [entry for entry in listing.entries if entry.split]


def _find_audio(listing: Listing, folder: Path) -> None:
    files = _files(folder) if folder.is_dir() else {}
    for entry in listing.entries:
        found = files.pop(f"{entry.name.lower()}.wav", None) or files.pop(f"{entry.name.lower()}.flac", None)
        entry.audio = found or folder / f"{entry.name}.wav"
        if found:
            entry.name = found.name.rpartition(".")[0]
    if spare := [path.name for name, path in files.items() if _ENDING.search(name)]:
        listing.notes.append(
            f"Audio in {folder} that no label or list names is left out: {list_some(spare)}."
        )
