"""Telling timed events from marks, which say that an event happened but not from when to when."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from pathlib import Path

from vocevt.annotations import tiers
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.text.strings import normalise, quote

_AROUND_POINT_S = 1.0
_TAG_OR_WORD = re.compile(r"<[^<>]{1,40}>|\[[^][]{1,40}\]|\{[^{}]{1,40}\}|\(\(?[^()]{1,40}\)\)?|[\w'@-]+")
_KINDS = {
    "point": "points",
    "tag": "tags or words inside longer text",
    "unaligned": "annotations that are not aligned in time",
}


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

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self._meanings = meanings
        self._by_word = {strip_punctuation(label) or label: name for label, name in meanings.items() if name}
        self._timed: set[str] = set()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def _as_mapped(self, label: str) -> str:
        """Normalise a label, and drop the punctuation that a word carries in a transcript, as in "Um,"."""
        normalised = normalise(label)
        word = normalised.rstrip(".,;!? ")
        return word if normalised not in self._meanings and word in self._meanings else normalised

    def add(self, entry: CorpusEntry, path: Path, spans: Iterable[tiers.Span]) -> None:
        timed: dict[str, list[ListedSpan]] = {}
        marks: list[tuple[str, str, ListedSpan]] = []
        for onset_s, offset_s, label, _, place, aligned in spans:
            label = self._as_mapped(label)
            span, name = ListedSpan(onset_s, offset_s, label, f"{path}, {place}"), self._meanings.get(label)
            if name and (onset_s == offset_s or not aligned):
                marks.append((name, "point" if aligned else "unaligned", span))
                continue
            entry.spans.append(span)
            if name:
                timed.setdefault(name, []).append(span)
            elif name is None:
                mentioned = {
                    self._by_word.get(strip_punctuation(word) or word) for word in split_words(label)
                }
                marks += [(other, "tag", span) for other in mentioned if other]
        self._timed.update(timed)
        for name in sorted({mark[0] for mark in marks}):
            self._leave_out(entry, name, [mark[1:] for mark in marks if mark[0] == name], timed.get(name, []))

    def _leave_out(
        self, entry: CorpusEntry, name: str, marks: list[tuple[str, ListedSpan]], events: list[ListedSpan]
    ) -> None:
        events = sorted(events)
        onsets_s = [event.onset_s for event in events]
        reach_s = list(accumulate((event.offset_s for event in events), max))
        for kind, (onset_s, offset_s, label, where) in marks:
            n_before = bisect_left(onsets_s, offset_s)
            if n_before and reach_s[n_before - 1] > onset_s:
                continue
            margin_s = _AROUND_POINT_S if onset_s == offset_s else 0.0
            entry.unscored.append(ListedSpan(onset_s - margin_s, offset_s + margin_s, name, where))
            self._counts[name, kind] += 1
            self._examples.setdefault((name, kind), f"{quote(label)} in {where}")

    def report(self, listing: Listing) -> None:
        """Add a note for each class with marks, or a problem if it has nothing else."""
        for (name, kind), n_marks in sorted(self._counts.items()):
            found = (
                f"{_KINDS[kind].capitalize()} give no event times: {n_marks} for {name}, "
                f"such as {self._examples[name, kind]}."
            )
            if name in self._timed:
                listing.notes.append(f"{found} Those stretches are left out of training and scoring.")
            else:
                listing.problems.append(
                    f"{found} Give each event an interval of its own, or, where the whole text names one "
                    "event, list it in corpus.labels."
                )
