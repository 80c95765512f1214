"""The stretches that users mark as annotated. In a recording that has any, all else is unscored."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vocevt.annotations.tiers import ANNOTATED, Span, Tier, plain_name
from vocevt.corpus.entries import CorpusEntry, ListedSpan
from vocevt.corpus.marks import uncovered
from vocevt.errors import InputError
from vocevt.frames import GARBAGE
from vocevt.text.strings import normalise

_LONGEST_WORD_S = 2.0


class StretchReader:
    """Finds the marks of annotated stretches, whether they have a tier to themselves or stand among events."""

    def __init__(self, meanings: Mapping[str, str], synonyms: Iterable[str] = ()) -> None:
        self._meanings = meanings
        self._names = {ANNOTATED, *map(normalise, synonyms)} - meanings.keys()
        self._classes = dict.fromkeys(self._names, "")
        """For each label of a mark, the class that was annotated; empty for all."""
        for label, name in meanings.items():
            if name:
                self._classes |= {
                    f"{mark}{colon} {label}": name for mark in self._names for colon in ("", ":")
                }

    def is_tier_of_marks(self, tier: Tier) -> bool:
        """Whether the tier is named like a mark and holds no events, or holds nothing but marks."""
        labels = (normalise(span.label) for span in tier.spans)
        if plain_name(tier) in self._names:
            return not any(map(self._meanings.get, labels))
        return bool(tier.spans) and all(label in self._classes for label in labels)

    def separate(self, tier: Tier) -> tuple[list[Span], Tier]:
        """Return a tier's marks, labelled with their class, and the tier without them."""
        if self.is_tier_of_marks(tier):
            spans = [*tier.spans, *tier.blanks]
            others = [span for span in spans if normalise(span.label) in self._meanings]
            marks = [span for span in spans if normalise(span.label) not in self._meanings]
            return self._with_classes(marks), tier._replace(spans=others, blanks=())
        labels = set(map(normalise, {span.label for span in tier.spans}))
        if labels.isdisjoint(self._classes):
            return [], tier
        marks = [span for span in tier.spans if normalise(span.label) in self._classes]
        others = [span for span in tier.spans if normalise(span.label) not in self._classes]
        if labels - {GARBAGE, "", *self._classes, *self._meanings}:
            # In a transcript, a short span that overlaps no other is the spoken word.
            alone = uncovered(marks, others)
            words = {span for span in alone if span.offset_s - span.onset_s <= _LONGEST_WORD_S}
            marks, others = (
                [span for span in marks if span not in words],
                [*others, *(span for span in alone if span in words)],
            )
        return self._with_classes(marks), tier._replace(spans=others)

    def _with_classes(self, marks: list[Span]) -> list[Span]:
        return [mark._replace(label=self._classes.get(normalise(mark.label), "")) for mark in marks]

    def keep_to(self, marks: Sequence[Span], entry: CorpusEntry, path: Path) -> int:
        """Leave all but the marked stretches unscored, and return how many events lay outside them.

        A span labelled `garbage` was judged by someone, so it counts as marked.
        """
        for mark in marks:
            if mark.offset_s <= mark.onset_s:
                raise InputError(
                    f"{path}, {mark.place}: the annotated stretch from {mark.onset_s} to {mark.offset_s} s has no "
                    "length. Mark it from where you began to where you stopped."
                )
        rejected = [Span(*span[:3]) for span in entry.spans if span.label == GARBAGE]
        n_before = len(entry.spans)
        for name in dict.fromkeys(filter(None, self._meanings.values())):
            stretches = [mark for mark in marks if mark.label in ("", name)]
            events = [span for span in entry.spans if self._meanings.get(span.label) == name]
            outside = set(uncovered(events, stretches))
            entry.spans = [span for span in entry.spans if span not in outside]
            entry.unscored += [ListedSpan(*gap, name, str(path)) for gap in _gaps([*stretches, *rejected])]
        return n_before - len(entry.spans)


def _gaps(spans: Iterable[Span]) -> list[tuple[float, float]]:
    """List the times from 0 to infinity that no span covers."""
    gaps, reach_s = [], 0.0
    for onset_s, offset_s in sorted(span[:2] for span in spans):
        if onset_s > reach_s:
            gaps.append((reach_s, onset_s))
        reach_s = max(reach_s, offset_s)
    return [*gaps, (reach_s, math.inf)]
