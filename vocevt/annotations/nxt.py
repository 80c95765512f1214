"""The word files of the NITE XML Toolkit, as AMI and ICSI have them: one for each meeting and agent.

AMI gives times to nearly every word and sound. ICSI gives them only to words that were aligned, and to the
segments of a second file, which point to their words and sounds.
"""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.tiers import Span
from vocevt.errors import InputError
from vocevt.text.elements import Element, read_elements
from vocevt.text.rows import parse_time
from vocevt.text.strings import quote

WORD, SOUND, COMMENT = "w", "vocalsound", "comment"

_SILENT = (COMMENT, "disfmarker")
_IDS = re.compile(r"#id\(([^()]+)\)(?:\.\.id\(([^()]+)\))?$")


class Item(NamedTuple):
    kind: str
    """`WORD`, `SOUND` or `COMMENT`."""
    span: Span
    """A sound's label is its description in angle brackets. Without times, the span encloses it."""
    participant: str
    """As its segment says; empty if none does."""


class _Segment(NamedTuple):
    onset_s: float
    offset_s: float
    participant: str
    n_audible: int
    """How many words, sounds and noises it holds."""


def read_items(words: Path, segments: Path | None = None) -> list[Item]:
    """Read the words, vocal sounds and comments. One that has a segment to itself lasts as long as that."""
    root, *elements = read_elements(words)
    if root.tag.rpartition(":")[2] != "root":
        raise InputError(f"{words}, line {root.line}: it is not NXT, since its root is {quote(root.tag)}.")
    times = [_times(element, words) for element in elements]
    segment_of = _read_segments(segments, elements) if segments else {}
    gaps = list(_gaps(times))
    items = []
    for index, element in enumerate(elements):
        if not (label := _label(element)):
            continue
        (onset_s, offset_s), segment = times[index], segment_of.get(index)
        is_aligned = True
        if onset_s is not None and offset_s is not None:
            is_aligned = onset_s <= offset_s
            onset_s, offset_s = sorted((onset_s, offset_s))
        elif onset_s is not None or offset_s is not None:
            onset_s = offset_s = onset_s or offset_s or 0.0
        elif segment:
            onset_s, offset_s = segment[:2]
            is_aligned = segment.n_audible == 1 and element.tag != COMMENT
        else:
            (onset_s, offset_s), is_aligned = gaps[index], False
        span = Span(onset_s, offset_s, label, None, f"line {element.line}", is_aligned)
        items.append(Item(element.tag, span, segment.participant if segment else ""))
    return items


def _label(element: Element) -> str:
    """Give the text of a word, sound or comment. Punctuation and all else have none."""
    if element.tag == WORD:
        return element.text if any(map(str.isalnum, element.text)) else ""
    description = element.attributes.get("type") or element.attributes.get("description", "")
    if element.tag == SOUND:
        return f"<{description.strip()}>"
    return description if element.tag == COMMENT else ""


def _times(element: Element, path: Path) -> tuple[float | None, float | None]:
    return (
        _seconds(element, "starttime", path, otherwise="transcriber_start"),
        _seconds(element, "endtime", path, otherwise="transcriber_end"),
    )


def _seconds(element: Element, name: str, path: Path, *, otherwise: str) -> float | None:
    text = (element.attributes.get(name) or element.attributes.get(otherwise, "")).strip()
    if not text:
        return None
    if (seconds := parse_time(text)) is None:
        raise InputError(f"{path}, line {element.line}: {name} is {quote(text)}. Write it in seconds.")
    return seconds


def _gaps(times: Sequence[tuple[float | None, float | None]]) -> Iterator[tuple[float, float]]:
    """Yield for each element the time between the nearest ones with times before and after it."""
    next_onsets_s, onset_s = [], math.inf
    for given_onset_s, _ in reversed(times):
        next_onsets_s.append(onset_s)
        onset_s = onset_s if given_onset_s is None else given_onset_s
    offset_s = 0.0
    for (_, given_offset_s), onset_s in zip(times, reversed(next_onsets_s), strict=True):
        yield min(offset_s, onset_s), max(offset_s, onset_s)
        offset_s = offset_s if given_offset_s is None else given_offset_s


def _id(element: Element) -> str:
    return element.attributes.get("nite:id", "")


def _read_segments(path: Path, words: Sequence[Element]) -> dict[int, _Segment]:
    """Find the segment of each element of the word file, by its index. Nested segments count as the outer one."""
    indices = {_id(element): index for index, element in enumerate(words)}
    members: dict[Element, list[int]] = {}
    n_members = 0
    for pointer in read_elements(path):
        segment = pointer.parent
        if not (segment and segment.tag == "segment" and "href" in pointer.attributes):
            continue
        if segment.parent and segment.parent.tag == "segment":
            segment = segment.parent
        ids = _IDS.search(pointer.attributes["href"])
        if not ids or ids[1] not in indices or (ids[2] or ids[1]) not in indices:
            raise InputError(
                f"{path}, line {pointer.line}: the word file has no {quote(pointer.attributes['href'], 120)}. "
                "Take both files from one release."
            )
        run = range(indices[ids[1]], indices[ids[2] or ids[1]] + 1)
        if (n_members := n_members + len(run)) > 2 * len(words):
            raise InputError(f"{path}, line {pointer.line}: the segments repeat each other's words.")
        members.setdefault(segment, []).extend(run)
    segment_of = {}
    for segment, within in members.items():
        onset_s, offset_s = _times(segment, path)
        if onset_s is not None and offset_s is not None and onset_s <= offset_s:
            n_audible = sum(_is_audible(words[index]) for index in within)
            found = _Segment(onset_s, offset_s, segment.attributes.get("participant", ""), n_audible)
            segment_of.update(dict.fromkeys(within, found))
    return segment_of


def _is_audible(element: Element) -> bool:
    """False for punctuation and the transcriber's remarks. ICSI writes @ for speech that was not understood."""
    if element.tag == WORD:
        return bool(_label(element)) or element.text == "@"
    return element.tag not in _SILENT
