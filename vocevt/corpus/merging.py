"""A recording's several annotation files, which may each hold a part of its labels."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.tiers import Span, Tier
from vocevt.errors import InputError

ADVICE = "Move the outdated one away, or name the kinds of file to read, as in corpus.suffixes: [{suffix}]."

_SAME_S = 0.011
"""An export rounds times, but by no more than this."""

Separate = Callable[[Tier], tuple[list[Span], Tier]]
"""Gives a tier's events, labelled with their classes, and the tier without them."""


class _Event(NamedTuple):
    name: str
    channel: int
    onset_s: float
    offset_s: float


def merge(files: dict[Path, Sequence[Tier]], separate: Separate) -> list[Tier]:
    """Join the files' tiers. Files that share a class must have the same events, which then count once."""
    merged: list[Tier] = []
    earlier: dict[Path, list[_Event]] = {}
    for path, tiers in files.items():
        separated = list(map(separate, tiers))
        events = sorted(
            _Event(span.label, rest.channel or 0, span.onset_s, span.offset_s)
            for spans, rest in separated
            for span in spans
        )
        classes = {event.name for event in events}
        for other, others_events in earlier.items():
            if classes.intersection(event.name for event in others_events):
                if event := _first_difference(others_events, events):
                    raise InputError(
                        f"{other} and {path.name} both hold events, and differ, first on the {event.name} at "
                        f"{event.onset_s:g} s. {ADVICE.format(suffix=other.suffix)}"
                    )
                tiers = [rest for _, rest in separated]
        merged += [_placed_in(tier, path) for tier in tiers] if earlier else tiers
        earlier[path] = events
    return merged


def _first_difference(first: Sequence[_Event], second: Sequence[_Event]) -> _Event | None:
    for one, other in zip(first, second, strict=False):
        if (
            one[:2] != other[:2]
            or max(abs(one.onset_s - other.onset_s), abs(one.offset_s - other.offset_s)) > _SAME_S
        ):
            return min(one, other)
    return next(iter([*first[len(second) :], *second[len(first) :]]), None)


def _placed_in(tier: Tier, path: Path) -> Tier:
    """Name the file in each span's place, since messages begin with the first file."""

    def placed(spans: Sequence[Span]) -> list[Span]:
        return [span._replace(place=f"merged with {path.name}, {span.place}") for span in spans]

    return tier._replace(spans=placed(tier.spans), blanks=placed(tier.blanks))
