"""NIST's Rich Transcription Time Marked files: speaker turns, words and sounds.

A line is: type, file, channel, onset, duration, spelling, subtype, speaker, confidence, lookahead.
"""

from pathlib import Path

from vocevt.annotations import nist
from vocevt.annotations.nist import NOT_GIVEN
from vocevt.annotations.table import EventRow, EventTable, group_into_tiers
from vocevt.annotations.tiers import TIER, Annotation, Span, Tier
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.rows import TextRow, TextTable, parse_time
from vocevt.text.strings import quote

TURNS = "SPEAKER"
"""The name of the tier of speaker turns, whose labels are the speakers' names."""

_TYPE, _FILE, _CHANNEL, _ONSET, _DURATION, _SPELLING, _SUBTYPE, _SPEAKER, _CONFIDENCE = range(9)
_WITH_SPANS = (TURNS, "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "NOSCORE")
_WITHOUT_SPANS = ("SPKR-INFO", "SEGMENT", "NO_RT_METADATA", "EDIT", "IP", "SU", "CB", "A/P")


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Read a tier for each type of line, channel and speaker. Of several files, `audio` picks one."""
    return nist.for_one_recording(read_table(path), audio)


def read_turns(path: Path, audio: Path | None = None) -> list[Tier]:
    """Read who speaks when: a tier for each speaker and channel, with the speaker for its participant."""
    rows = nist.rows_about(read_table(path), audio)
    return group_into_tiers(
        row._replace(speaker=row.span.label) for row in rows if row.tier == TURNS and row.span
    )


def read_table(path: Path) -> EventTable:
    return nist.read_lines(path, _ONSET, _parse_line)


def _parse_line(table: TextTable, row: TextRow) -> EventRow:
    kind = row.cells[_TYPE].upper()
    if kind not in _WITH_SPANS + _WITHOUT_SPANS:
        raise InputError(
            f"{table.where(row)} begins with {quote(row.cells[_TYPE])}, and not with a type of RTTM such as "
            "SPEAKER or LEXEME. Separate the fields with spaces, and begin a comment with ;;."
        )
    if not 8 <= len(row.cells) <= 10 or not nist.is_confidence(row.cell(_CONFIDENCE)):
        raise InputError(
            f"{table.where(row)} does not have RTTM's fields: type, file, channel, onset, duration, spelling, "
            f"subtype, speaker, confidence. Write {NOT_GIVEN} for an empty one, and no spaces within one."
        )
    file, spelling, subtype, speaker = (
        nist.unescape(row.cells[field]) for field in (_FILE, _SPELLING, _SUBTYPE, _SPEAKER)
    )
    channel = nist.parse_channel(table, row, _CHANNEL)
    if kind in _WITHOUT_SPANS:
        return EventRow(row.line, file, "", "", None, TIER, channel)
    if kind == TURNS and row.cells[_DURATION] == NOT_GIVEN:
        raise InputError(f"{table.where(row)}: the turn lacks its onset or its duration. Give it both.")
    if kind == TURNS:  # `write` repeats an event's label as its spelling, which no turn has
        tier, label, speaker = TIER if spelling else TURNS, speaker, ""
    elif kind == "NOSCORE":
        tier, label, speaker = "unscored", "unscored", ""
    else:
        tier, label = kind, (spelling or subtype) if kind == "LEXEME" else (subtype or spelling)
    span = nist.parse_span(table, row, _ONSET, label)._replace(score=parse_time(row.cell(_CONFIDENCE)))
    return EventRow(row.line, file, speaker, "", span, tier, channel)


def write(path: Path, annotation: Annotation) -> None:
    """Write each event as a turn with its label for a speaker, since most programs read no other type of line."""
    file = nist.escape((annotation.audio or path).stem)
    events = annotation.in_order()
    silent = {tier.channel for tier in annotation.tiers if tier.channel} - {channel for _, channel in events}
    lines = [
        f"SPKR-INFO {file} {channel} <NA> <NA> <NA> unknown <NA> <NA> <NA>\n" for channel in sorted(silent)
    ]
    lines += [_line(file, channel or 1, span) for span, channel in events]
    write_text(path, "".join(lines))


def _line(file: str, channel: int, span: Span) -> str:
    label = nist.escape(span.label) or NOT_GIVEN
    times = f"{_number(span.onset_s, 7)} {_number(span.offset_s - span.onset_s, 7)}"
    score = NOT_GIVEN if span.score is None else _number(span.score, 8)
    return f"{TURNS} {file} {channel} {times} {label} <NA> {label} {score} <NA>\n"


def _number(value: float, n_decimals: int) -> str:
    """Write three decimals, or up to `n_decimals` where they are needed."""
    whole, _, decimals = f"{value:.{n_decimals}f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<3}"
