"""Events as SubRip or WebVTT subtitles, to watch them in a player."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from vocevt.annotations.table import EventRow, group_into_tiers
from vocevt.annotations.tiers import Annotation, Span, split_channel
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.files import read_text

_SRT_SIGNS = str.maketrans("<>{}\\&", "\uff1c\uff1e\uff5b\uff5d\uff3c\uff06")
"""Players take these for markup, and SubRip has no escapes. So their full-width forms stand in."""
_CLOCK = r"(?:\d+:)?\d\d:\d\d[,.]\d{1,3}"
_TIMES = re.compile(rf"({_CLOCK})\s*-->\s*({_CLOCK})(?!\d)")
_CAPTION = re.compile(r"\[([^][]+)\]")


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Read cues like `[filler]`. Subtitles of speech are refused, since they do not time the events within."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    rows = []
    for number, (line, text) in enumerate(pairwise([*lines, ""]), 1):
        if "-->" not in line:
            continue
        times, caption = _TIMES.match(line), _CAPTION.fullmatch(html.unescape(text))
        if not (times and caption):
            raise InputError(
                f"{path}, line {number}: this is no cue with two times and a label like [filler]. Of subtitles, "
                "only those that `vocevt detect` writes hold events."
            )
        label, channel = split_channel(caption[1])
        span = Span(_seconds(times[1]), _seconds(times[2]), label, place=f"line {number}")
        rows.append(EventRow(number, "", "", "", span, channel=channel))
    if not rows and any(line and not line.startswith("WEBVTT") for line in lines):
        raise InputError(f"{path} has text, but no cue with times like 00:00:01,000 --> 00:00:02,000.")
    return Annotation(group_into_tiers(rows), audio=audio)


def _seconds(clock: str) -> float:
    parts = reversed(clock.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**power for power, part in enumerate(parts))


def write_srt(path: Path, annotation: Annotation) -> None:
    cues = enumerate(_cues(annotation, ","), 1)
    write_text(
        path,
        "".join(f"{number}\n{times}\n{text.translate(_SRT_SIGNS)}\n\n" for number, (times, text) in cues),
    )


def write_vtt(path: Path, annotation: Annotation) -> None:
    cues = (f"{times}\n{html.escape(text, quote=False)}\n\n" for times, text in _cues(annotation, "."))
    write_text(path, "WEBVTT\n\n" + "".join(cues))


def _cues(annotation: Annotation, decimal_sign: str) -> Iterator[tuple[str, str]]:
    """Yield each event's line of times, and its label on one line, in brackets as sounds are captioned."""
    for span, channel in annotation.in_order():
        label = " ".join(span.label.split()) + ("" if channel is None else f" ch{channel}")
        yield f"{_clock(span.onset_s, decimal_sign)} --> {_clock(span.offset_s, decimal_sign)}", f"[{label}]"


def _clock(time_s: float, decimal_sign: str) -> str:
    seconds, milliseconds = divmod(round(1000 * time_s), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_sign}{milliseconds:03}"
