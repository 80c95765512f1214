"""Audacity's label files: onset, offset and text between tabs, with nothing quoted."""

import re
from pathlib import Path

from vocevt.annotations.table import EventRow, parse_table
from vocevt.annotations.tiers import Annotation, Span, split_channel
from vocevt.store.atomic import write_text
from vocevt.store.tables import as_text
from vocevt.text.files import read_text
from vocevt.text.rows import parse_text_table

_FREQUENCY_LINE = re.compile(r'^"?\\.*', re.MULTILINE)


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Read the file as an event table without a header, skipping the lines of spectral selections."""
    text = _FREQUENCY_LINE.sub("", read_text(path))
    # Audacity itself never quotes, so between bare times a quotation mark belongs to the label.
    table = parse_text_table(text, path, quotes=not re.search(r"^[\d.,]+\t", text, re.MULTILINE))
    events = parse_table(table, audio or path)
    return events._replace(rows=list(map(_with_channel_of_label, events.rows))).for_one_recording(audio)


def _with_channel_of_label(row: EventRow) -> EventRow:
    if row.span is None or row.channel is not None:
        return row
    label, channel = split_channel(row.span.label)
    return row._replace(span=row.span._replace(label=label), channel=channel) if channel else row


def write(path: Path, annotation: Annotation) -> None:
    lines = (
        f"{_time(span.onset_s)}\t{_time(span.offset_s)}\t{_label(span, channel)}\n"
        for span, channel in annotation.in_order()
    )
    write_text(path, "".join(lines))


def _time(seconds: float) -> str:
    """Write six decimals, as Audacity does, or up to eleven where they hold a mark."""
    digits = f"{seconds:.11f}"
    return digits[:-5] + digits[-5:].rstrip("0")


def _label(span: Span, channel: int | None) -> str:
    """Replace tabs and line breaks, which the format cannot escape, and add the channel."""
    label = as_text(" ".join(span.label.split()))
    return label if channel is None else f"{label} ch{channel}"
