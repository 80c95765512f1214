"""Praat's TextGrid files.

Praat reads a flat sequence of numbers and quoted texts and skips whatever stands between them. Doing the same
covers the long form, the short form and other programs' dialects at once.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from vocevt.annotations.tiers import (
    ANNOTATED,
    SLACK_S,
    Annotation,
    Span,
    Tier,
    exact,
    split_channel,
    split_scores,
    with_mark_kept,
    without_overlaps,
)
from vocevt.errors import InputError
from vocevt.store.atomic import write_text
from vocevt.text.files import read_text
from vocevt.text.rows import parse_time
from vocevt.text.strings import normalise, quote

_INTERVALS, _POINTS = "IntervalTier", "TextTier"
_TOKEN = re.compile(
    r"""
    (?: [^"0-9.+\u2212!\[-]++                   # skipped: words and spaces,
      | ! .*                                    # a comment,
      | \[ (?: [0-9\ ]{0,20} \] )?              # an index, as in "intervals [1]:"
    )*+
    ( " [^"]*+ (?: "" [^"]*+ )*+ "?             # a text, in which a quotation mark is doubled
    | [0-9.+\u2212-] [^\0-\ !"]*                # a number
    | \Z
    )""",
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
    """Read every tier in the times of `audio`, without the intervals that have no text."""
    grid = _Parser(path).grid()
    origin_s = _origin_s(grid, _length_s(audio) if grid.start_s and audio else 0.0)
    tiers = [_labelled(tier, origin_s) for tier in grid.tiers]
    return Annotation(tiers, grid.end_s - origin_s, audio, grid.start_s - origin_s)


def write(path: Path, annotation: Annotation) -> None:
    _write_with(_Grid(0.0, with_mark_kept(annotation.duration_s), []), path, annotation)


def add_tiers(original: Path, target: Path, annotation: Annotation) -> None:
    """Write a copy of the user's TextGrid with the annotation's tiers below theirs."""
    if target.exists() and target.samefile(original):
        raise InputError(f"The copy of {original} would replace it. Choose another folder for the output.")
    grid = _Parser(original).grid()
    origin_s = _origin_s(grid, annotation.duration_s)
    tiers = [
        tier._replace(spans=[_moved(span, origin_s) for span in tier.spans]) for tier in annotation.tiers
    ]
    times = [time for tier in tiers for span in tier.spans for time in span[:2]]
    must_grow = any(not grid.start_s - SLACK_S <= time <= grid.end_s + SLACK_S for time in times)
    if must_grow and ANNOTATED not in (normalise(tier.name) for tier in grid.tiers):
        # Or the user's tiers, made longer, would say that there is no event where nobody has listened.
        covered = [(grid.start_s, grid.end_s, "the original grid")]
        grid.tiers.append(_GridTier(_INTERVALS, ANNOTATED, grid.start_s, grid.end_s, covered))
    _write_with(grid, target, annotation._replace(tiers=tiers))


def _length_s(audio_path: Path) -> float:
    """Measure the audio. One that cannot be read gives 0, and is reported where it is needed."""
    from vocevt import audio
    from vocevt.frames import SAMPLE_RATE

    with suppress(InputError):
        return audio.probe(audio_path)[0] / SAMPLE_RATE
    return 0.0


def _origin_s(grid: _Grid, length_s: float) -> float:
    """Find the grid's time at which audio of this length begins.

    A part that Praat extracts with "Preserve times" keeps the times of the whole, but its saved sound cannot.
    """
    misfit_s = abs(grid.end_s - grid.start_s - length_s)
    is_extract = length_s > 0 and misfit_s <= SLACK_S and misfit_s < abs(grid.end_s - length_s)
    return exact(grid.start_s) if is_extract else 0.0


def _moved(span: Span, by_s: float) -> Span:
    return span._replace(
        onset_s=with_mark_kept(span.onset_s + by_s), offset_s=with_mark_kept(span.offset_s + by_s)
    )


def _labelled(tier: _GridTier, origin_s: float) -> Tier:
    item = f"tier {quote(tier.name)}, {'interval' if tier.kind == _INTERVALS else 'point'}"
    spans = [
        Span(onset_s, offset_s, text, None, f"{item} {number}")
        for number, (onset_s, offset_s, text) in enumerate(tier.items, 1)
        if text.strip()
    ]
    spans = split_scores(spans)
    if origin_s:
        spans = [_moved(span, -origin_s) for span in spans]
    n_boundaries = max(0, len(tier.items) - 1) if tier.kind == _INTERVALS else len(tier.items)
    return Tier(tier.name, spans, split_channel(tier.name)[1], n_bare_boundaries=0 if spans else n_boundaries)


def _to_number(token: str) -> float | None:
    try:
        number = float(token)
    except ValueError:  # a decimal comma, for one
        return parse_time(token)
    return number if math.isfinite(number) else None


@lru_cache(maxsize=1 << 16)  # a transcript repeats its words
def _to_text(token: str) -> str | None:
    is_whole = token.startswith('"') and token.count('"') % 2 == 0
    return token[1:-1].replace('""', '"') if is_whole else None


class _Parser:
    """Takes a file's numbers and texts in order. The last token is empty."""

    def __init__(self, path: Path) -> None:
        self._path, self._content = path, read_text(path).rstrip()
        self._tokens: list[str] = _TOKEN.findall(self._content)
        self._at = 0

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
        n_tiers = 0 if not self._tokens[self._at] and "<absent>" in self._content else self._number()
        # A count is only a minimum: some programs write more than they announce.
        while self._tokens[self._at] or len(grid.tiers) < n_tiers:
            grid.tiers.append(self._tier())
        return grid

    def _tier(self) -> _GridTier:
        if self._tokens[self._at] not in (f'"{_INTERVALS}"', f'"{_POINTS}"'):
            raise self._unexpected(f'"{_INTERVALS}" or "{_POINTS}"')
        tier = _GridTier(self._text(), self._text(), self._number(), self._number(), [])
        n_items = self._number()
        width, stop = 3 if tier.kind == _INTERVALS else 2, self._at
        while stop < len(self._tokens) and self._tokens[stop][:1] not in ('"', ""):
            stop += width
        *times_s, texts = self._columns([_to_number] * (width - 1) + [_to_text], stop)
        tier.items.extend(zip(times_s[0], times_s[-1], texts, strict=True))
        if len(tier.items) < n_items:
            raise self._unexpected(
                f"item {len(tier.items) + 1} of the {n_items:g} in tier {quote(tier.name)}"
            )
        return tier

    def _number(self) -> float:
        return float(self._columns([_to_number], self._at + 1)[0][0])

    def _text(self) -> str:
        return str(self._columns([_to_text], self._at + 1)[0][0])

    def _columns(self, converters: Sequence[Callable[[str], Any]], stop: int) -> list[list[Any]]:
        """Take the tokens up to `stop` as rows of one value for each converter, and return the columns."""
        tokens, width = self._tokens[self._at : stop], len(converters)
        columns = [list(map(convert, tokens[column::width])) for column, convert in enumerate(converters)]
        wrong = [
            values.index(None) * width + column for column, values in enumerate(columns) if None in values
        ]
        if not wrong:
            self._at = stop
            return columns
        self._at += min(wrong)
        if converters[min(wrong) % width] is _to_number:
            raise self._unexpected("a number")
        if self._tokens[self._at].startswith('"'):
            raise self._unexpected("a text with its closing quotation mark")
        raise self._unexpected("a text in quotation marks")

    def _unexpected(self, expected: str) -> InputError:
        if not self._tokens[self._at]:
            return InputError(
                f"{self._path} is cut short: it ends where {expected} should be. Save it again."
            )
        token = next(islice(_TOKEN.finditer(self._content), self._at, None))
        line, found = self._content.count("\n", 0, token.start(1)) + 1, quote(token[1].strip('"'))
        return InputError(
            f"{self._path}, line {line}: found {found} where {expected} should be. "
            "Check there for a missing value, or a quotation mark in a label that is not doubled."
        )


def _write_with(grid: _Grid, path: Path, annotation: Annotation) -> None:
    """Write `grid` with the annotation's tiers added. Praat needs at least one tier, and a length above 0."""
    added = list(without_overlaps(annotation.tiers or [Tier("events", [])], (t.name for t in grid.tiers)))
    times = [with_mark_kept(time) for tier in added for span in tier.spans for time in span[:2]]
    start_s = min([grid.start_s, *times])
    end_s = max([grid.end_s, *times])
    end_s = end_s if end_s > start_s else start_s + 0.01
    tiers = grid.tiers
    if (start_s, end_s) != (grid.start_s, grid.end_s):
        tiers = [_covering(tier, start_s, end_s) for tier in tiers]
    for tier in added:
        items = [
            (with_mark_kept(span.onset_s), with_mark_kept(span.offset_s), span.label) for span in tier.spans
        ]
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
