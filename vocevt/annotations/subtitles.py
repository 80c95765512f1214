"""Events as SubRip or WebVTT subtitles, to watch them in a player. These files are never read back."""

import html
from collections.abc import Iterator
from pathlib import Path

from vocevt.annotations.tiers import Annotation
from vocevt.store.atomic import write_text

_SRT_SIGNS = str.maketrans("<>{}\\&", "\uff1c\uff1e\uff5b\uff5d\uff3c\uff06")
"""Players take these for markup, and SubRip has no escapes. So their full-width forms stand in."""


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
