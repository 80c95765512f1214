"""The neutral form of every annotation file: tiers of labelled spans, in seconds of the audio."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from vocevt.text.strings import normalise

TIER = "labels"
"""The name of the tiers of a file that names none."""
ANNOTATED = "annotated"
"""The label, or the name of a tier, that marks the stretches that someone went through."""
SLACK_S = 0.1
"""Programs disagree about a recording's length by up to this, as they treat an MP3's padding differently."""

_WITH_CHANNEL = re.compile(r"(.*\S)\sch([1-9][0-9]{0,3})( \([0-9]+\))?", re.DOTALL)
_BEFORE_SCORE = " score="
_WITH_SCORE = re.compile(rf"(.*\S){_BEFORE_SCORE}([01](?:\.[0-9]+)?)\s*", re.DOTALL)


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
    blanks: Sequence[Span] = ()
    """ELAN's annotations without text. (A table's are among its spans, and a TextGrid's are only gaps.)"""
    n_bare_boundaries: int = 0
    """The boundaries of a TextGrid's tier that has no text at all."""

    @property
    def person(self) -> str:
        """Whose tier it is: its participant, or as in `words@anna`, the custom in ELAN. Empty if neither tells."""
        return (self.participant or self.name.partition("@")[2]).strip()


class Annotation(NamedTuple):
    tiers: Sequence[Tier]
    duration_s: float = 0.0
    """Where the stretch that the file covers ends; 0 where it is not known."""
    audio: Path | None = None
    start_s: float = 0.0
    """Where that stretch begins."""
    mark: str = ""
    """What `provenance` recognises unedited detections by, in the formats that have a field for it."""

    def in_order(self) -> list[tuple[Span, int | None]]:
        """All spans by time, each with its channel."""
        spans = ((span, tier.channel) for tier in self.tiers for span in tier.spans)
        return sorted(spans, key=lambda pair: pair[0][:2])

    @property
    def has_channels(self) -> bool:
        return any(tier.channel is not None for tier in self.tiers)


def split_channel(name: str) -> tuple[str, int | None]:
    """Take the channel off a tier's name or a label: "laughter ch2" gives ("laughter", 2)."""
    match = _WITH_CHANNEL.fullmatch(name)
    return (match[1] + (match[3] or ""), int(match[2])) if match else (name, None)


def join_scores(annotation: Annotation) -> Annotation:
    """Put each score in its label, for formats that have no other place for it: "laughter score=0.9731"."""

    def joined(span: Span) -> Span:
        return (
            span
            if span.score is None
            else span._replace(label=f"{span.label}{_BEFORE_SCORE}{span.score:.4f}")
        )

    return annotation._replace(
        tiers=[tier._replace(spans=list(map(joined, tier.spans))) for tier in annotation.tiers]
    )


def split_scores(spans: Iterable[Span]) -> list[Span]:
    """Undo `join_scores`."""
    return [_split_score(span) if _BEFORE_SCORE in span.label else span for span in spans]


def _split_score(span: Span) -> Span:
    match = _WITH_SCORE.fullmatch(span.label)
    return span._replace(label=match[1], score=float(match[2])) if match else span


def plain_name(tier: Tier) -> str:
    """Normalise the tier's name, and take off any number, channel and participant: "Laughs@anna ch1 (2)"."""
    return _plain(tier.name)


@lru_cache(maxsize=1024)  # a corpus repeats its tiers
def _plain(name: str) -> str:
    return normalise(re.sub(r" \([0-9]+\)$", "", split_channel(name)[0]).partition("@")[0])


def without_overlaps(tiers: Iterable[Tier], taken: Iterable[str] = ()) -> Iterator[Tier]:
    """Sort each tier and move overlapping spans to further tiers, as Praat and ELAN require.

    A name that is `taken` or already given gets a number, as in "laughter (2)".
    """
    names = set(taken)
    for tier in _with_channels_named(tiers):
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


def _with_channels_named(tiers: Iterable[Tier]) -> list[Tier]:
    """Put each tier's channel in its name, for formats that have no other place for it."""
    return [
        tier._replace(name=f"{tier.name} ch{tier.channel}")
        if tier.channel and not split_channel(tier.name)[1]
        else tier
        for tier in tiers
    ]


def with_mark_kept(seconds: float) -> float:
    """Round away floating-point noise, but keep the decimals in which `provenance` puts its mark."""
    return round(float(seconds), 11)


def exact(seconds: float) -> float:
    """Round away floating-point noise, but stay exact to the sample, which lasts 0.0000625 s."""
    return round(float(seconds), 7)
