"""Which column of an event table is which: from its header, or from its cells where it has none."""

import re
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.elan_export import find_time_columns
from vocevt.errors import InputError
from vocevt.text.rows import N_HEAD_ROWS, TextRow, TextTable, is_time
from vocevt.text.strings import normalise, quote

_NAMES = {
    "file": "file filename filepath audiofile audiofilename audiopath wavfile path audio wav recording "
    "recordingid clip sample",
    "onset": "onset onsettime eventonset start starttime begin begintime tmin xmin from",
    "offset": "offset offsettime eventoffset end endtime stop stoptime tmax xmax to",
    "duration": "duration dur length",
    "label": "label eventlabel event eventtype eventclass class type category annotation tag text trialtype",
    "speaker": "speaker speakerid spk spkid participant participantid subject talker",
    "split": "split set subset partition",
    "conversation": "conversation conversationid meeting meetingid callid",
    "channel": "channel channelid chan ch",
    "tier": "tier tiername tierid",
    "score": "score",
}
"""The header names for each role. If a table has two names for one role, the one listed first wins."""
_RANKS = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
_TIME_ROLES = ("onset", "offset", "duration")
_FILE_NAME = re.compile(r"\S\.(wav|flac|mp3|ogg|opus|sph|m4a|mp4|webm)$", re.IGNORECASE)
_ELAN_TIME = re.compile(r"(begin time|end time|duration) - (.+)", re.IGNORECASE)
_ELAN_UNITS_S = {"ss.msec": 1.0, "hh:mm:ss.ms": 1.0, "msec": 0.001}
_UNIT_DOUBT = (
    "the times may be seconds or milliseconds. Add a header that names the unit, as in start_ms and end_ms."
)
_WORD_BREAK = re.compile(r"[\s;|]+|,(?!\d)")


class Layout(NamedTuple):
    columns: dict[str, int]
    """By role: file, onset, offset, duration, label, speaker, split, conversation, channel, tier, score."""
    units_s: dict[int, float]
    """By column, where the header names a unit."""
    first_row: int
    """The index of the table's first row of data."""
    header: TextRow | None = None
    label_runs_on: bool = False
    """Whether the label is the rest of its line, separators and all."""
    tier_columns: tuple[int, ...] = ()
    """Columns that are named for a tier and hold its labels."""
    doubt: str = ""
    """As in `elan_export.TimeColumns`."""


def find_layout(table: TextTable, recording: Path | None = None) -> Layout:
    """Find the columns. `recording` has the stem of the audio, if the table is known to be about one."""
    for index, row in enumerate(table.rows):
        if index < N_HEAD_ROWS and (layout := _from_header(table, index)):
            return layout
        if sum(map(is_time, row.cells)) >= 2 and (layout := _from_elan(table, index, recording)):
            first = _first_data_row(table, index, layout.columns)
            is_damaged = any(is_time(cell) for above in table.rows[first:index] for cell in above.cells)
            if layout.doubt and not is_damaged:  # a damaged row gets its own message
                raise InputError(f"{table.where(row)}: {layout.doubt}")
            return layout._replace(first_row=first)
        if (onset := _first_time(row)) is not None:
            if recording and _may_be_damaged_export(row, onset):
                raise InputError(
                    f"{table.where(row)}: too many numbers to tell the onset and offset. If they are ELAN's begin, "
                    "end and duration, these do not agree in every row: export the file again, or add a header."
                )
            return _from_cells(table, index, onset)
    if not table.rows:
        return Layout({"onset": 0, "offset": 1, "label": 2}, {}, 0)
    raise _no_header(table, max(table.rows[:N_HEAD_ROWS], key=lambda row: len(row.cells)))


def _no_header(table: TextTable, row: TextRow) -> InputError:
    return InputError(
        f"{table.where(row)}: found no columns of onsets and offsets in {quote(', '.join(row.cells))}. "
        "Events need both times: name the columns file, onset, offset and label."
    )


def _name_and_unit(cell: str) -> tuple[str, float | None]:
    """Split a header cell: "Start time (ms)" gives ("starttime", 0.001)."""
    if (elan := _ELAN_TIME.fullmatch(cell)) and elan[2] in _ELAN_UNITS_S:
        return elan[1].lower().replace(" ", ""), _ELAN_UNITS_S[elan[2]]
    words = re.findall(r"[^\W_]+", normalise(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell)))
    unit_s = _UNITS_S.get(words[-1]) if words else None
    if unit_s:
        words = words[: -2 if words[-2:-1] == ["in"] else -1]
    return "".join(words), unit_s


def _from_header(table: TextTable, index: int) -> Layout | None:
    row = table.rows[index]
    parsed = [_name_and_unit(cell) for cell in row.cells]
    known = sorted((*_RANKS[name], column) for column, (name, _) in enumerate(parsed) if name in _RANKS)
    columns = {role: column for role, _, column in reversed(known)}
    if len(columns.keys() & _TIME_ROLES) < 2:
        return None
    units_s = {column: unit_s for column, (_, unit_s) in enumerate(parsed) if unit_s}
    if any(map(_ELAN_TIME.fullmatch, row.cells)) and "tier" not in columns:
        return _with_a_column_per_tier(Layout(columns, units_s, index + 1, row), row)
    for role, column in columns.items():
        if (
            role != "score"
            and parsed.count(parsed[column]) > 1
            and not _ELAN_TIME.fullmatch(row.cells[column])
        ):
            raise InputError(
                f"{table.where(row)}: two columns are named {quote(row.cells[column])}. "
                f"Rename the one that is not the {role}."
            )
    for below in table.rows[index + 1 : index + 2]:
        times = {columns[role]: below.cell(columns[role]) for role in _TIME_ROLES if role in columns}
        units = {column: _name_and_unit(cell) for column, cell in times.items()}
        has_units = all(unit_s and not name for name, unit_s in units.values())
        if has_units or not any(_name_and_unit(cell)[0] for cell in below.cells):
            units_s |= {column: unit_s for column, (_, unit_s) in units.items() if unit_s}
            return Layout(columns, units_s, index + 2, row)
    return Layout(columns, units_s, index + 1, row)


def _with_a_column_per_tier(layout: Layout, header: TextRow) -> Layout:
    """Lay out ELAN's export with "Separate column for each tier", whatever the tiers are named."""
    files = [column for column, cell in enumerate(header.cells) if cell in ("File", "File Path")]
    tiers = [c for c, cell in enumerate(header.cells) if c not in files and not _ELAN_TIME.fullmatch(cell)]
    columns = {role: column for role, column in layout.columns.items() if role in _TIME_ROLES}
    if files:
        columns["file"] = files[0]
    return layout._replace(columns=columns, tier_columns=tuple(tiers))


def _from_elan(table: TextTable, index: int, recording: Path | None) -> Layout | None:
    """Lay out ELAN's export without a header. None if the table is as well read in DCASE's order."""
    rows = table.rows[index:]
    times = find_time_columns(rows) if table.separator != " " else None
    if times is None:
        return None
    run, first_row = times.all_columns, rows[0]
    columns = {**times.columns, "label": run.stop}
    layout = Layout(columns, dict.fromkeys(run, times.unit_s), index, doubt=times.doubt)
    # In DCASE's order the times are seconds, so milliseconds must not pass for that.
    has_labels = any(row.cell(run.stop) for row in rows)
    unless_doubtful = (
        layout._replace(doubt=_UNIT_DOUBT) if times.unit_s != 1 and has_labels and recording else None
    )
    if run.start == 0:
        return layout if len(run) > 2 and has_labels else unless_doubtful
    if first_row.cell(run.stop + 1).lower().endswith(".eaf"):
        columns["file"] = run.stop + 1
    elif _FILE_NAME.search(first_row.cells[0]) or (recording is None and len(run) > 2):
        columns["file"] = 0
        return layout if len(run) > 2 else unless_doubtful
    elif len(run) == 2 and (recording is None or _is_in_dcase_order(table, index, run.start, recording)):
        return unless_doubtful
    columns["tier"] = 0
    if run.start == 2:
        columns["speaker"] = 1
    return layout


def _may_be_damaged_export(row: TextRow, onset: int) -> bool:
    """Whether a tier's name stands first, and further times before the last two."""
    is_name = not is_time(row.cells[0]) and not _FILE_NAME.search(row.cells[0])
    return is_name and onset > 2 and (is_time(row.cells[onset - 1]) or not row.cells[onset - 1])


def _is_in_dcase_order(table: TextTable, index: int, onset: int, recording: Path) -> bool:
    """Whether what stands before two times may be a file's name, a row's number or a time, and so no tier."""
    first_cells = {normalise(row.cells[0]) for row in table.rows[index:]}
    names_the_file = onset == 1 and normalise(recording.stem) in first_cells
    return names_the_file or table.separator != "\t" or "" in first_cells or all(map(is_time, first_cells))


def _first_time(row: TextRow) -> int | None:
    """Find the onset's column. Of adjacent numbers the last two are the times: a file may be named 001."""
    timed = [is_time(cell) for cell in row.cells] + [False]
    if timed[:2] == [True, True] and (timed[2:] in ([False], [True, False])):
        return 0
    return next((c for c in range(len(timed) - 2) if timed[c : c + 3] == [True, True, False]), None)


def _from_cells(table: TextTable, index: int, onset: int) -> Layout:
    """Lay out a table without a header in DCASE's order: [file, [scene,]] onset, offset, label, anything."""
    row = table.rows[index]
    columns = {"onset": onset, "offset": onset + 1, "label": onset + 2}
    if len(list(filter(None, row.cells[:onset]))) > 2 and not is_time(row.cells[onset - 1]):
        raise _no_header(table, table.rows[0])
    if any(row.cells[:onset]):
        columns["file"] = next(column for column, cell in enumerate(row.cells) if cell)
    first = _first_data_row(table, index, columns)
    if table.separator == "," and onset > 1 and all(map(is_time, row.cells[onset - 2 : onset])):
        raise InputError(
            f"{table.where(row)}: too many numbers to tell the onset and offset. Add a header, and if "
            "commas mark decimals, separate the cells with semicolons or tabs."
        )
    runs_on = "file" not in columns and _runs_on(table, first, onset + 3)
    return Layout(columns, {}, first, label_runs_on=runs_on)


def _first_data_row(table: TextTable, index: int, columns: dict[str, int]) -> int:
    """Go up from the first whole event. A title is skipped, but not a file without events or a damaged event."""
    first, below = index, table.rows[index : index + N_HEAD_ROWS]
    while first and _is_data(table.rows[first - 1], columns, below):
        first -= 1
    if first and len(table.rows[first - 1].cells) >= len(below[0].cells):
        raise _no_header(table, table.rows[first - 1])
    return first


def _runs_on(table: TextTable, first_row: int, column: int) -> bool:
    """Whether `column` continues the labels, which may hold tabs. A true column is full, or holds numbers."""
    cells = [row.cell(column) for row in table.rows[first_row:]]
    is_column = (len(cells) > 1 and all(cells)) or all(map(is_time, filter(None, cells)))
    return table.separator == " " or (table.separator == "\t" and not is_column)


def _is_data(row: TextRow, columns: dict[str, int], below: list[TextRow]) -> bool:
    """Whether a row above the first event is a damaged event or lists a file, and so is no title."""
    if any(is_time(row.cell(columns.get(role))) for role in _TIME_ROLES):
        return True
    words = _WORD_BREAK.split(" ".join(row.cells).strip())
    if sum(map(is_time, words)) >= 2 or is_time(words[0].partition(",")[0]):
        return True
    if "file" in columns and any(map(_FILE_NAME.search, (row.cell(columns["file"]), words[0]))):
        return True
    roles = [role for role in ("file", "label") if role in columns]
    seen = {other.cell(columns[role]) for other in below for role in roles}
    return len(row.cells) > 1 and not seen.isdisjoint(filter(None, row.cells))
