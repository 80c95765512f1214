"""Marks that say an event happened, but not from when to when."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import accumulate
from pathlib import Path

from vocevt.annotations import tiers
from vocevt.corpus.listing import Entry, Listing, Span
from vocevt.text.strings import normalise, quote

_AROUND_POINT_S = 1.0
_TAG_OR_WORD = re.compile(r"<[^<>]{1,40}>|\[[^][]{1,40}\]|\{[^{}]{1,40}\}|\(\(?[^()]{1,40}\)\)?|[\w'@-]+")
_KINDS = {
    "point": "points",
    "tag": "tags or words inside longer text",
    "unaligned": "annotations that are not aligned in time",
}


def words_in(label: str) -> list[str]:
    """The folded tags and words of a label that has several; otherwise none."""
    words = _TAG_OR_WORD.findall(normalise(label))
    return words if len(words) > 1 else []


def bare(label: str) -> str:
    """A folded label without the brackets and punctuation around it."""
    return label.strip(" <>[]{}()/*#%&=+_-.,;:!?\"'")


class SpanSorter:
    """Hands an entry its spans. A mark without times becomes no event.

    Neither is the stretch around it garbage, since an event is known to be there: it is left out for that
    class, unless a timed event of the class accounts for the mark.
    """

    def __init__(self, meanings: Mapping[str, str]) -> None:
        by_word = {bare(label) or label: name for label, name in meanings.items() if name}
        self._meanings, self._spelling = meanings, cache(self._as_mapped)
        self._mentions = cache(
            lambda label: sorted({by_word.get(bare(word) or word, "") for word in words_in(label)} - {""})
        )
        self._timed: set[str] = set()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def _as_mapped(self, label: str) -> str:
        """Folded, and without the punctuation that a word carries in a transcript, as in "Um,"."""
        folded = normalise(label)
        word = folded.rstrip(".,;!? ")
        return word if folded not in self._meanings and word in self._meanings else folded

    def add(self, entry: Entry, path: Path, spans: Iterable[tiers.Span]) -> None:
        timed: dict[str, list[Span]] = {}
        marks: list[tuple[str, str, Span]] = []
        prefix = f"{path}, "
        for onset_s, offset_s, label, _, place, aligned in spans:
            label = self._spelling(label)
            span, name = Span(onset_s, offset_s, label, prefix + place), self._meanings.get(label)
            if name and (onset_s == offset_s or not aligned):
                marks.append((name, "point" if aligned else "unaligned", span))
                continue
            entry.spans.append(span)
            if name:
                timed.setdefault(name, []).append(span)
            elif name is None:
                marks += [(mentioned, "tag", span) for mentioned in self._mentions(label)]
        self._timed.update(timed)
        for name in sorted({mark[0] for mark in marks}):
            self._leave_out(entry, name, [mark[1:] for mark in marks if mark[0] == name], timed.get(name, []))

    def _leave_out(self, entry: Entry, name: str, marks: list[tuple[str, Span]], events: list[Span]) -> None:
        events = sorted(events)
        onsets_s = [event.onset_s for event in events]
        reach_s = list(accumulate((event.offset_s for event in events), max))
        for kind, (onset_s, offset_s, label, where) in marks:
            n_before = bisect_left(onsets_s, offset_s)
            if n_before and reach_s[n_before - 1] > onset_s:
                continue
            margin_s = _AROUND_POINT_S if onset_s == offset_s else 0.0
            entry.unscored.append(Span(onset_s - margin_s, offset_s + margin_s, name, where))
            self._counts[name, kind] += 1
            self._examples.setdefault((name, kind), f"{quote(label)} in {where}")

    def report(self, listing: Listing) -> None:
        """A note for each class with such marks, or a problem if it has nothing else."""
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
