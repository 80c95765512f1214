"""What a review asks about: a recording's events and near misses, and how doubtful each is."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from vocevt.annotations.tiers import Span
from vocevt.corpus.stretches import StretchReader
from vocevt.detection.near_misses import NEAR_SHARE, apart_from
from vocevt.events.recording import Event, Recording
from vocevt.store.receipts import Search

Verdict = Literal["accepted", "rejected"]

_UNSCORED_CERTAINTY = 2.0
"""Above that of any event with a score."""


class Item(NamedTuple):
    recording: int
    """The index among the page's recordings."""
    event: Event
    certainty: float
    """0 at the threshold, and 1 at the highest score or the lowest of a near miss."""
    is_near_miss: bool = False
    verdict: Verdict | None = None
    """From an earlier review."""

    @property
    def rank(self) -> tuple[bool, float, int, float]:
        """Sorts the most doubtful first, and what has a verdict last."""
        return self.verdict is not None, self.certainty, self.recording, self.event.onset_s


def list_marks(recording: Recording, classes: Sequence[str]) -> list[tuple[Span, int | None]]:
    """List the stretches that are marked as annotated, each with its class for a label, and with its channel."""
    stretches = StretchReader({name: name for name in classes})
    return [
        (mark, tier.channel) for tier in recording.annotation.tiers for mark in stretches.separate(tier)[0]
    ]


def list_items(index: int, recording: Recording, search: Search | None, classes: Sequence[str]) -> list[Item]:
    """List the events, rejections and near misses. A rejection whose class is unknown gets the first class."""
    has_marks = bool(list_marks(recording, classes))
    thresholds = search.thresholds if search else {}
    candidates = [*search.events, *search.near_misses] if search else []
    found = {_place(Event(*candidate)): Event(*candidate) for candidate in candidates}
    items = []
    for event in recording.events:
        if event.score is None and (original := found.get(_place(event))):
            event = event._replace(score=original.score)
        # Without marks, a file does not say which of its events someone listened to.
        verdict: Verdict | None = "accepted" if event.is_checked and has_marks else None
        items.append(Item(index, event, _certainty(event, thresholds.get(event.label, 0.0)), verdict=verdict))
    for event in recording.rejected:
        label = found[_place(event)].label if _place(event) in found else classes[0]
        items.append(Item(index, event._replace(label=label), 0.0, verdict="rejected"))
    for event in _open_near_misses(recording, search) if search else ():
        items.append(Item(index, event, _certainty(event, thresholds[event.label]), is_near_miss=True))
    return items


def _place(event: Event) -> tuple[float, float, int | None]:
    return round(event.onset_s, 2), round(event.offset_s, 2), event.channel


def _certainty(event: Event, threshold: float) -> float:
    if event.score is None:
        return _UNSCORED_CERTAINTY
    room = 1 - threshold if event.score >= threshold else (1 - NEAR_SHARE) * threshold
    return abs(event.score - threshold) / room if room else 0.0


def _open_near_misses(recording: Recording, search: Search) -> Iterator[Event]:
    """Yield the near misses in whose place the file has no event and no rejection."""
    for channel in dict.fromkeys(candidate.channel for candidate in search.near_misses):
        events = [Event(*candidate) for candidate in search.near_misses if candidate.channel == channel]
        settled = [event for event in (*recording.events, *recording.rejected) if event.channel == channel]
        yield from apart_from(events, settled)
