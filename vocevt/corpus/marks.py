"""Telling timed events from marks, which say that an event happened but not from when to when."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, TypeVar

from vocevt.annotations import tiers
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.text.strings import normalise, quote

_AROUND_POINT_S = 1.0
_CLOSING = ".,;!? "
_TAG_OR_WORD = re.compile(r"<[^<>]{1,40}>|\[[^][]{1,40}\]|\{[^{}]{1,40}\}|\(\(?[^()]{1,40}\)\)?|[\w'@-]+")
_KINDS = {
    "point": "Points",
    "tag": "Tags or words inside longer text",
    "unaligned": "Annotations that are not aligned in time",
}

_AnySpan = TypeVar("_AnySpan", tiers.Span, ListedSpan)


class Meaning(NamedTuple):
    label: str
    """Normalised."""
    name: str | None
    """The class; empty for an unscored span, and None for garbage."""
    mentioned: frozenset[str] = frozenset()
    """The classes whose labels stand within its longer text."""


def split_words(label: str) -> list[str]:
    """Split a label into normalised tags and words. A label of just one gives none."""
    words = _TAG_OR_WORD.findall(normalise(label))
    return words if len(words) > 1 else []


def strip_punctuation(label: str) -> str:
    """Strip the brackets and punctuation around a label."""
    return label.strip(" <>[]{}()/*#%&=+_-.,;:!?\"'")


class SpanCollector:
    """Adds annotated spans to entries. A mark without times becomes no event.

    Neither is the stretch around it garbage, since an event is known to be there: it is left out for that
    class, unless a timed event of the class accounts for the mark.
    """

    def __init__(self, meanings: Mapping[str, str], *, marks_repeat_events: bool = True) -> None:
        self._meanings, self._marks_repeat_events = meanings, marks_repeat_events
        self._by_word = {strip_punctuation(label) or label: name for label, name in meanings.items() if name}
        self.interpret = cache(self._interpret)  # a transcript repeats its words
        self._timed: set[str] = set()
        self._left_out: defaultdict[tuple[str, str], list[ListedSpan]] = defaultdict(list)

    def _interpret(self, label: str) -> Meaning:
        label = normalise(label)
        for spelling in (label, label.rstrip(_CLOSING)):
            if spelling in self._meanings:
                return Meaning(spelling, self._meanings[spelling])
        names = (self._by_word.get(strip_punctuation(word) or word) for word in split_words(label))
        return Meaning(label, None, frozenset(filter(None, names)))

    def add(self, entry: CorpusEntry, path: Path, spans: Iterable[tiers.Span]) -> None:
        events: defaultdict[str, list[ListedSpan]] = defaultdict(list)
        marks: defaultdict[tuple[str, str], list[ListedSpan]] = defaultdict(list)
        file = str(path)
        for onset_s, offset_s, text, _, place, aligned in spans:
            label, name, mentioned = self.interpret(text)
            span = ListedSpan(onset_s, offset_s, label, f"{file}, {place}")
            if name and (onset_s == offset_s or not aligned):
                marks[name, "point" if aligned else "unaligned"].append(span)
                continue
            entry.spans.append(span)
            if name:
                events[name].append(span)
            for other in mentioned:
                marks[other, "tag"].append(span)
        self._timed.update(events)
        for name, kind in sorted(marks):
            covers = events[name] if self._marks_repeat_events else ()
            for onset_s, offset_s, label, where in uncovered(marks[name, kind], covers):
                margin_s = _AROUND_POINT_S if onset_s == offset_s else 0.0
                entry.unscored.append(ListedSpan(onset_s - margin_s, offset_s + margin_s, name, where))
                self._left_out[name, kind].append(ListedSpan(onset_s, offset_s, label, where))

    def report(self, listing: Listing) -> None:
        """Add a note for each class with marks, or a problem if it has nothing else."""
        for (name, kind), marks in sorted(self._left_out.items()):
            example = f"{quote(marks[0].label)} in {marks[0].where}"
            found = f"{_KINDS[kind]} give no event times: {len(marks)} for {name}, such as {example}."
            if name in self._timed:
                listing.notes.append(f"{found} Those stretches are left out of training and scoring.")
            else:
                listing.problems.append(
                    f"{found} Give each event a separate interval. If the whole text names one event, list it "
                    "in corpus.labels."
                )


def uncovered(spans: Sequence[_AnySpan], covers: Iterable[tiers.Span | ListedSpan]) -> list[_AnySpan]:
    """Return the spans that none of the covers overlaps."""
    times_s: list[tuple[float, float]] = sorted((cover.onset_s, cover.offset_s) for cover in covers)
    onsets_s = [onset_s for onset_s, _ in times_s]
    reach_s = [-math.inf, *accumulate((offset_s for _, offset_s in times_s), max)]
    return [span for span in spans if reach_s[bisect_left(onsets_s, span.offset_s)] <= span.onset_s]
