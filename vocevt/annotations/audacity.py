"""Audacity's label files: onset, offset and text between tabs, with nothing quoted."""

import re
from pathlib import Path

from vocevt.annotations.table import parse_table
from vocevt.annotations.tiers import Annotation, Span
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
    return parse_table(table).for_one_recording(audio)


def write(path: Path, annotation: Annotation) -> None:
    lines = (
        f"{span.onset_s:.6f}\t{span.offset_s:.6f}\t{_label(span, channel)}\n"
        for span, channel in annotation.in_order()
    )
    write_text(path, "".join(lines))


def _label(span: Span, channel: int | None) -> str:
    """Replace tabs and line breaks, which the format cannot escape, and add the channel."""
    label = as_text(" ".join(span.label.split()))
    return label if channel is None else f"{label} ch{channel}"
