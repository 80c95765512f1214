"""The neutral form of every annotation file: tiers of labelled spans, in seconds of the audio."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple


class Span(NamedTuple):
    """A labelled stretch of time. A point has its offset at its onset."""

    onset_s: float
    offset_s: float
    label: str
    score: float | None = None
    place: str = ""
    """Where in its file it was read, such as "line 7"."""
    aligned: bool = True
    """False if the file says only that it lies somewhere between the two times."""


class Tier(NamedTuple):
    name: str
    spans: Sequence[Span]
    channel: int | None = None
    """Counted from 1, if each channel was analysed separately."""
    participant: str = ""


class Annotation(NamedTuple):
    tiers: Sequence[Tier]
    duration_s: float = 0.0
    """0 where it is not known."""
    audio: Path | None = None

    def in_order(self) -> list[tuple[Span, int | None]]:
        """All spans by time, each with its channel."""
        spans = ((span, tier.channel) for tier in self.tiers for span in tier.spans)
        return sorted(spans, key=lambda pair: pair[0][:2])

    @property
    def has_channels(self) -> bool:
        return any(tier.channel is not None for tier in self.tiers)


def without_overlaps(tiers: Iterable[Tier], taken: Iterable[str] = ()) -> Iterator[Tier]:
    """Sort each tier and move overlapping spans to further tiers, as Praat and ELAN require.

    A name that is `taken` or already given gets a number, as in "laughter (2)".
    """
    names = set(taken)
    for tier in tiers:
        lanes: list[list[Span]] = [[]]
        for span in sorted(tier.spans, key=lambda span: span[:2]):
            lane = next((lane for lane in lanes if not lane or lane[-1].offset_s <= span.onset_s), None)
            if lane is None:
                lanes.append([span])
            else:
                lane.append(span)
        candidates = chain([tier.name], (f"{tier.name} ({number})" for number in count(2)))
        for lane in lanes:
            name = next(name for name in candidates if name not in names)
            names.add(name)
            yield Tier(name, lane, tier.channel)


def exact(seconds: float) -> float:
    """Round away floating-point noise, but stay exact to the sample, which lasts 0.0000625 s."""
    return round(float(seconds), 7)
