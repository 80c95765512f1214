"""What fell short of the threshold, but is worth a listener's time."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from vocevt.annotations.tiers import Span
from vocevt.arrays import Posteriors, Starts
from vocevt.corpus.marks import uncovered
from vocevt.detection.decoding import Decoding, Detection

NEAR_SHARE = 0.5
"""A near miss reaches this share of the threshold."""

_AnyEvent = TypeVar("_AnyEvent", bound=tuple[Any, ...])


def find_near_misses(
    decoding: Decoding, posteriors: Posteriors, starts: Starts, events: Sequence[Sequence[Detection]]
) -> list[list[Detection]]:
    """Find, in each recording, the events that a lower threshold would add apart from the given ones."""
    lowered = decoding
    for label, rule in decoding.rules.items():
        lowered = lowered.overridden(label, threshold=NEAR_SHARE * rule.threshold)
    return list(map(apart_from, lowered.events_of_each(posteriors, starts), events))


def apart_from(events: Sequence[_AnyEvent], others: Iterable[tuple[Any, ...]]) -> list[_AnyEvent]:
    """Keep the events that overlap none of the others. Each is a tuple that begins with its onset and offset."""
    by_span = {Span(*event[:3]): event for event in events}
    return [by_span[span] for span in uncovered(list(by_span), (Span(*other[:3]) for other in others))]
