"""NIST's time-marked conversation files: a word on each line.

A line is: file, channel, onset, duration, word, and then optionally confidence, type and speaker.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from vocevt.annotations import nist
from vocevt.annotations.table import EventRow, EventTable
from vocevt.annotations.tiers import Annotation
from vocevt.errors import InputError
from vocevt.text.rows import TextRow, TextTable

WORDS = "words"
"""The name of the tiers."""

_FILE, _CHANNEL, _ONSET, _DURATION, _WORD, _CONFIDENCE, _TYPE, _SPEAKER = range(8)
_FIRST, _NEXT, _END = "<ALT_BEGIN>", "<ALT>", "<ALT_END>"


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Read a tier for each channel and speaker. Of several files, `audio` picks one."""
    return nist.for_one_recording(read_table(path), audio)


def read_table(path: Path) -> EventTable:
    table = nist.read_lines(path, _ONSET, _parse_line)
    return table._replace(rows=list(_first_alternatives(table.rows, path)))


def _parse_line(table: TextTable, row: TextRow) -> EventRow:
    if not _WORD < len(row.cells) <= _SPEAKER + 1 or not nist.is_confidence(row.cell(_CONFIDENCE)):
        raise InputError(
            f"{table.where(row)} does not have CTM's fields: file, channel, onset, duration, word, and "
            "optionally a confidence. Separate them with spaces, and begin a comment with ;;."
        )
    file, channel, word = row.cells[_FILE], nist.parse_channel(table, row, _CHANNEL), row.cells[_WORD]
    if word.upper() in (_FIRST, _NEXT, _END):
        return EventRow(row.line, file, "", "", None, word.upper(), channel)
    speaker = "" if nist.is_not_given(row.cell(_SPEAKER)) else row.cells[_SPEAKER]
    return EventRow(row.line, file, speaker, "", nist.parse_span(table, row, _ONSET, word), WORDS, channel)


def _first_alternatives(rows: Sequence[EventRow], path: Path) -> Iterator[EventRow]:
    """Yield the words. Of alternative transcripts of one stretch, only the first counts."""
    later: EventRow | None = None
    for row in rows:
        if row.tier == _NEXT:
            later = row
        elif row.tier == _END:
            later = None
        elif later and row.tier == _FIRST:
            break
        elif row.span and not later:
            yield row
    if later:
        raise InputError(f"{path}, line {later.line}: {_NEXT} has no {_END} after it. Add one.")
