"""Praat's TextGrid files.

Praat reads a flat sequence of numbers and quoted texts and skips whatever stands between them. Doing the same
covers the long form, the short form and other programs' dialects at once.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.tiers import Annotation, Span, Tier, exact, without_overlaps
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.files import read_text
from vocevt.text.rows import parse_time
from vocevt.text.strings import quote

_INTERVALS, _POINTS = "IntervalTier", "TextTier"
_TOKEN = re.compile(
    r"""
      (?P<text> " [^"]*+ (?: "" [^"]*+ )*+ "? )     # a quotation mark within a text is doubled
    | (?P<number> [0-9.+\u2212-] [^\0-\ !"]* )
    | ! .*                                          # a comment
    | \[ [0-9\ ]{0,20} \]                           # an index, as in "intervals [1]:"
    """,
    re.VERBOSE,
)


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
    """Read every tier, without the intervals and points that have no text."""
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
    """Find the user's TextGrid that has the audio's folder and stem."""
    candidates = map(audio.with_suffix, (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID"))
    return next((path for path in candidates if path.is_file()), None)


def _labelled(tier: _GridTier) -> Tier:
    item = f"tier {quote(tier.name)}, {'interval' if tier.kind == _INTERVALS else 'point'}"
    spans = [
        Span(onset_s, offset_s, text, place=f"{item} {number}")
        for number, (onset_s, offset_s, text) in enumerate(tier.items, 1)
        if text.strip()
    ]
    return Tier(tier.name, spans)


class _Parser:
    """Takes a file's numbers and texts in order, with one token of lookahead."""

    def __init__(self, path: Path) -> None:
        self._path, self._content = path, read_text(path).rstrip()
        self._tokens = (token for token in _TOKEN.finditer(self._content) if token.lastgroup)
        self._next = next(self._tokens, None)

    def grid(self) -> _Grid:
        try:
            is_textgrid = self._text().lower().startswith("ootextfile") and self._text().lower() == "textgrid"
        except InputError:
            is_textgrid = False
        if not is_textgrid:
            found = f"it begins with {quote(self._content.lstrip())}" if self._content else "it is empty"
            raise InputError(
                f"{self._path} is not a TextGrid in Praat's long or short form: {found}. "
                'In Praat, use "Save as text file".'
            )
        grid = _Grid(self._number(), self._number(), [])
        n_tiers = 0 if self._next is None and "<absent>" in self._content else self._number()
        # A count is only a minimum: some programs write more than they announce.
        while self._next or len(grid.tiers) < n_tiers:
            grid.tiers.append(self._tier())
        return grid

    def _tier(self) -> _GridTier:
        if not self._next or self._next[0] not in (f'"{_INTERVALS}"', f'"{_POINTS}"'):
            raise self._unexpected(f'"{_INTERVALS}" or "{_POINTS}"')
        tier = _GridTier(self._text(), self._text(), self._number(), self._number(), [])
        n_items = self._number()
        while self._next and self._next["number"]:
            onset_s = self._number()
            offset_s = self._number() if tier.kind == _INTERVALS else onset_s
            tier.items.append((onset_s, offset_s, self._text()))
        if len(tier.items) < n_items:
            raise self._unexpected(
                f"item {len(tier.items) + 1} of the {n_items:g} in tier {quote(tier.name)}"
            )
        return tier

    def _number(self) -> float:
        if not self._next or (number := parse_time(self._next[0])) is None:
            raise self._unexpected("a number")
        self._next = next(self._tokens, None)
        return number

    def _text(self) -> str:
        if not self._next or not (quoted := self._next["text"]):
            raise self._unexpected("a text in quotation marks")
        if quoted.count('"') % 2:
            raise self._unexpected("a text with its closing quotation mark")
        self._next = next(self._tokens, None)
        return quoted[1:-1].replace('""', '"')

    def _unexpected(self, expected: str) -> InputError:
        if self._next is None:
            return InputError(
                f"{self._path} is cut short: it ends where {expected} should be. Save it again."
            )
        line, found = self._content.count("\n", 0, self._next.start()) + 1, quote(self._next[0].strip('"'))
        return InputError(
            f"{self._path}, line {line}: found {found} where {expected} should be. "
            "Check there for a missing value, or a quotation mark in a label that is not doubled."
        )


def _write_with(grid: _Grid, path: Path, annotation: Annotation) -> None:
    """Write `grid` with the annotation's tiers added. Praat needs at least one tier, and a length above 0."""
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
    """Extend the tier to cover these times, and fill every gap with an empty interval."""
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
    """Yield the long form, spaced as Praat spaces it, since other programs rely on that."""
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
