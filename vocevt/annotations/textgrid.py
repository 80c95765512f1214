"""Praat's TextGrid files.

Praat reads a flat sequence of numbers and quoted texts and skips whatever stands between them. Doing the same
covers the long form, the short form and other programs' dialects at once.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.tiers import Annotation, Tier, exact, new_span, without_overlaps
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.files import read_text
from vocevt.text.rows import parse_time
from vocevt.text.strings import quote

_INTERVALS, _POINTS = "IntervalTier", "TextTier"
_WORDS = r'[^"!\[0-9.+\u2212-]*+'
_BETWEEN = rf"{_WORDS}(?:(?:\[(?:[0-9 ]{{0,20}}+\])?|![^\n]*+){_WORDS})*+"
"""Words, indices such as [1], and comments."""
_NUMBER, _TEXT = r'([0-9.+\u2212-][^\0- !"]*+)', r'"([^"]*+(?:""[^"]*+)*+)"'
_KIND = f'"({_INTERVALS}|{_POINTS})"'
_DUE = {_NUMBER: "a number", _TEXT: "a text in quotation marks", _KIND: f'"{_INTERVALS}" or "{_POINTS}"'}
_TOKEN = rf'{_BETWEEN}({_NUMBER}|"[^"]*+(?:""[^"]*+)*+"?)?'

_SIGNATURE = ("File type = ", '"(?i:ooTextFile)[^"]*+"'), ("Object class = ", '"(?i:TextGrid)"')
_BOUNDS = ("xmin = ", _NUMBER), ("xmax = ", _NUMBER)
_RECORDS = {
    "signature": _SIGNATURE,
    "head": (*_SIGNATURE, *_BOUNDS, (r"tiers\? <exists>\s++size = ", rf"(?:{_NUMBER}|\Z)")),
    "tier": (
        (r"(?:item \[\d*+\]:\s++){1,2}class = ", _KIND),
        ("name = ", _TEXT),
        *_BOUNDS,
        ("intervals: size = ", _NUMBER),
    ),
    _INTERVALS: ((r"intervals \[\d++\]:\s++xmin = ", _NUMBER), _BOUNDS[1], ("text = ", _TEXT)),
    _POINTS: ((r"points \[\d++\]:\s++number = ", _NUMBER), ("mark = ", _TEXT)),
}
"""Values that follow each other, with the words that Praat writes before each. Those are skipped fastest."""


@cache
def _pattern(record: str) -> re.Pattern[str]:
    fields = (rf"(?:\s*+{words}|{_BETWEEN}){value}" for words, value in _RECORDS[record])
    return re.compile("".join(fields), re.ASCII)


class _GridTier(NamedTuple):
    """A tier as it is stored, with its empty intervals."""

    kind: str
    name: str
    start_s: float
    end_s: float
    items: list[tuple[float, float, str]]


class _Grid(NamedTuple):
    start_s: float
    end_s: float
    tiers: list[_GridTier]


def read(path: Path, audio: Path | None = None) -> Annotation:
    """Intervals and points without text are left out."""
    grid = _Parser(path).grid()
    return Annotation([_labelled(tier) for tier in grid.tiers], grid.end_s, audio)


def write(path: Path, annotation: Annotation) -> None:
    _write_with(_Grid(0.0, exact(annotation.duration_s), []), path, annotation)


def add_tiers(original: Path, target: Path, annotation: Annotation) -> None:
    """Write a copy of the user's TextGrid with the annotation's tiers below theirs."""
    if target.exists() and target.samefile(original):
        raise InputError(f"The copy of {original} would replace it. Choose another folder for the output.")
    _write_with(_Parser(original).grid(), target, annotation)


def beside(audio: Path) -> Path | None:
    """The user's own TextGrid of the same stem."""
    candidates = (
        audio.with_suffix(suffix) for suffix in (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID")
    )
    return next((path for path in candidates if path.is_file()), None)


def _labelled(tier: _GridTier) -> Tier:
    item = f"tier {quote(tier.name)}, {'interval' if tier.kind == _INTERVALS else 'point'}"
    spans = [
        new_span((onset_s, offset_s, text, None, f"{item} {number}", True))
        for number, (onset_s, offset_s, text) in enumerate(tier.items, 1)
        if text and not text.isspace()
    ]
    return Tier(tier.name, spans)


class _Parser:
    def __init__(self, path: Path) -> None:
        self._path, self._text = path, read_text(path).rstrip()

    def grid(self) -> _Grid:
        text = self._text
        if (head := _pattern("head").match(text)) is None:
            raise self._wrong_head()
        if head[3] is None and "<absent>" not in text:
            raise self._unexpected(len(text), _DUE[_NUMBER])
        tiers: list[_GridTier] = []
        # Counts are a least number only: some programs write more than they announce.
        n_tiers, at = self._number(head, 3) if head[3] else 0, head.end()
        while at < len(text) and (found := _pattern("tier").match(text, at)):
            tier, at = self._tier(found)
            tiers.append(tier)
        if len(tiers) < n_tiers or (at < len(text) and self._token(at)[1]):
            raise self._fault_in(_RECORDS["tier"], at)
        return _Grid(self._number(head, 1), self._number(head, 2), tiers)

    def _tier(self, head: re.Match[str]) -> tuple[_GridTier, int]:
        """The tier, and where it ends."""
        text, at, kind, name = self._text, head.end(), head[1], head[2].replace('""', '"')
        match, last, items = _pattern(kind).match, len(_RECORDS[kind]), []
        offset, offset_s = "", 0.0
        while item := match(text, at):
            # An interval mostly begins where the one before it ends.
            onset_s = offset_s if item[1] == offset else self._number(item, 1)
            offset, offset_s = item[last - 1], self._number(item, last - 1)
            items.append((onset_s, offset_s, item[last].replace('""', '"')))
            at = item.end()
        if at < len(text) and self._token(at)[2]:
            raise self._fault_in(_RECORDS[kind], at)
        if len(items) < (n_items := self._number(head, 5)):
            raise self._unexpected(at, f"item {len(items) + 1} of the {n_items:g} in tier {quote(name)}")
        return _GridTier(kind, name, self._number(head, 3), self._number(head, 4), items), at

    def _number(self, found: re.Match[str], group: int) -> float:
        try:
            if math.isfinite(plain := float(found[group])):
                return plain
        except ValueError:
            pass
        if (number := parse_time(found[group])) is None:  # with a unit or a decimal comma
            raise self._unexpected(found.start(group), _DUE[_NUMBER])
        return number

    def _token(self, at: int) -> re.Match[str]:
        """Group 1 is the next token, if there is one; group 2 is the same, if it is a number."""
        token = re.compile(_TOKEN).match(self._text, at)
        assert token is not None
        return token

    def _wrong_head(self) -> InputError:
        if signature := _pattern("signature").match(self._text):
            return self._fault_in(_BOUNDS * 2, signature.end())
        found = f"it begins with {quote(self._text.lstrip())}" if self._text else "it is empty"
        return InputError(
            f"{self._path} is not a TextGrid in Praat's long or short form: {found}. "
            'In Praat, use "Save as text file".'
        )

    def _fault_in(self, fields: Sequence[tuple[str, str]], at: int) -> InputError:
        """For the first of a record's values that is not there."""
        for _, value in fields:
            token = self._token(at)
            if not re.fullmatch(value, token[1] or ""):
                break
            at = token.end()
        is_open = (token[1] or "").count('"') % 2
        return self._unexpected(at, "a text with its closing quotation mark" if is_open else _DUE[value])

    def _unexpected(self, at: int, what: str) -> InputError:
        token = self._token(at)
        if token[1] is None:
            return InputError(f"{self._path} is cut short: it ends where {what} should be. Save it again.")
        line, found = self._text.count("\n", 0, token.start(1)) + 1, quote(token[1].strip('"'))
        return InputError(
            f"{self._path}, line {line}: found {found} where {what} should be. "
            "Check there for a missing value, or a quotation mark in a label that is not doubled."
        )


def _write_with(grid: _Grid, path: Path, annotation: Annotation) -> None:
    # Praat needs a tier, and a grid that lasts.
    added = list(without_overlaps(annotation.tiers or [Tier("events", [])], (t.name for t in grid.tiers)))
    times = [exact(time) for tier in added for span in tier.spans for time in span[:2]]
    start_s = min([grid.start_s, *times])
    end_s = max([grid.end_s, *times])
    end_s = end_s if end_s > start_s else start_s + 0.01
    tiers = grid.tiers
    if (start_s, end_s) != (grid.start_s, grid.end_s):
        tiers = [_covering(tier, start_s, end_s) for tier in tiers]
    for tier in added:
        items = [(exact(span.onset_s), exact(span.offset_s), span.label) for span in tier.spans]
        tiers.append(_covering(_GridTier(_INTERVALS, tier.name, start_s, end_s, items), start_s, end_s))
    write_text(path, "\n".join(_lines(start_s, end_s, tiers)) + "\n")


def _covering(tier: _GridTier, start_s: float, end_s: float) -> _GridTier:
    """The tier over at least this stretch, with an empty interval in every gap."""
    start_s, end_s = min(start_s, tier.start_s), max(end_s, tier.end_s)
    items, at = [], start_s
    for item in tier.items:
        if item[0] > at:
            items.append((at, item[0], ""))
        items.append(item)
        at = item[1]
    if end_s > at:
        items.append((at, end_s, ""))
    return _GridTier(tier.kind, tier.name, start_s, end_s, items if tier.kind == _INTERVALS else tier.items)


def _lines(start_s: float, end_s: float, tiers: Sequence[_GridTier]) -> Iterator[str]:
    """The long form, spaced as Praat spaces it, since other programs rely on that."""
    yield 'File type = "ooTextFile"\nObject class = "TextGrid"\n'
    yield f"xmin = {_number(start_s)} \nxmax = {_number(end_s)} \ntiers? <exists> "
    yield f"size = {len(tiers)} \nitem []: "
    outer, inner = " " * 8, " " * 12
    for number, tier in enumerate(tiers, 1):
        items = "intervals" if tier.kind == _INTERVALS else "points"
        yield f'    item [{number}]:\n{outer}class = "{tier.kind}" \n{outer}name = {_quoted(tier.name)} '
        yield f"{outer}xmin = {_number(tier.start_s)} \n{outer}xmax = {_number(tier.end_s)} "
        yield f"{outer}{items}: size = {len(tier.items)} "
        for index, (onset_s, offset_s, text) in enumerate(tier.items, 1):
            yield f"{outer}{items} [{index}]:"
            if tier.kind == _INTERVALS:
                yield f"{inner}xmin = {_number(onset_s)} \n{inner}xmax = {_number(offset_s)} "
                yield f"{inner}text = {_quoted(text)} "
            else:
                yield f"{inner}number = {_number(onset_s)} \n{inner}mark = {_quoted(text)} "


def _number(seconds: float) -> str:
    return repr(seconds + 0.0).removesuffix(".0")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
