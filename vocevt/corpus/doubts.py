"""Finding annotation that was not understood, so that its recording does not pass for one without events."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vocevt.annotations.tiers import TIER, Span
from vocevt.corpus.usual_labels import MOST_EVENT_LABELS, holds_phones, usual_class
from vocevt.text.strings import list_some, normalise, quote


class TierReading(NamedTuple):
    """What was made of one tier of a file."""

    name: str
    has_events: bool
    """Timed or not."""
    is_named_for_class: bool
    unknown: set[str]
    """The labels that the config says nothing about."""
    blanks: Sequence[Span]
    """The spans without a label, to which the config gives no meaning."""
    n_bare_boundaries: int


class Doubts:
    """Judges each file by the corpus's others: a label that stands beside events somewhere is no name for one."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = set(map(normalise, classes))
        self._unknown_by_tier: dict[str, dict[str, Path]] = {}
        self._files: list[tuple[Path, list[TierReading]]] = []
        self._blanks: list[tuple[Path, TierReading]] = []
        self._event_tiers: set[str] = set()
        self._other_tiers: set[str] = set()
        self._beside_events: set[str] = set()

    def add(self, path: Path, tiers: list[TierReading], *, is_confirmed: bool) -> None:
        """Take in a file. If it `is_confirmed`, it may well have no events."""
        self._blanks += [(path, tier) for tier in tiers if tier.blanks]
        has_events = any(tier.has_events for tier in tiers)
        for tier in tiers:
            self._unknown_by_tier.setdefault(tier.name, {}).update(dict.fromkeys(tier.unknown, path))
            if tier.has_events:
                self._event_tiers.add(tier.name)
                self._beside_events |= tier.unknown
            elif has_events and tier.unknown and not tier.is_named_for_class:
                self._other_tiers.add(tier.name)
        if has_events:
            tiers = [
                tier for tier in tiers if tier.is_named_for_class and tier.unknown and not tier.has_events
            ]
        if tiers and not is_confirmed:
            self._files.append((path, tiers))

    def problems(self) -> Iterator[str]:
        yield from self._blank_spans()
        unread = {path: labels for path, tiers in self._files if (labels := self._unread_labels(tiers))}
        if unread and self._event_tiers:  # or else the classes are reported as missing
            quoted = map(quote, sorted(set().union(*unread.values())))
            yield (
                f"{list_some(map(str, unread))}: none of the labels {list_some(quoted, 10)} means a "
                "class, so events may be missed. List those that do in corpus.labels, and the others in "
                'corpus.garbage ("*" for all). Put recordings whose events nobody annotated in corpus.exclude.'
            )
        elif self._event_tiers:
            yield from self._unlisted_usual_labels()
        if bare := [str(path) for path, tiers in self._files if self._has_only_boundaries(tiers)]:
            yield (
                f"{list_some(bare)}: there are boundaries and no labels. Label the intervals that are events. "
                "If there are none, list the recordings in corpus.complete."
            )

    def _unlisted_usual_labels(self) -> Iterator[str]:
        """Report labels like "laugh" that the config does not list, unless they are words or phones."""
        found: dict[str, Path] = {}
        for tier, paths in self._unknown_by_tier.items():
            is_for_events = tier in self._event_tiers or all(map(usual_class, paths))
            if is_for_events and len(paths) <= MOST_EVENT_LABELS and not holds_phones(tier, paths):
                found |= {label: path for label, path in paths.items() if usual_class(label) in self._classes}
        for label, path in sorted(found.items()):
            yield (
                f"{path}: the label {quote(label)} usually means {usual_class(label)}, and would count as garbage. "
                f"List it under corpus.labels.{usual_class(label)}, or in corpus.garbage if it is no event."
            )

    def _blank_spans(self) -> Iterator[str]:
        transcripts = self._other_tiers - self._event_tiers
        found = [(path, tier) for path, tier in self._blanks if tier.name not in transcripts]
        if not found:
            return
        path, tier = found[0]
        files = list_some(dict.fromkeys(str(path) for path, _ in found))
        advice = "Label them, or set corpus.blank to their class, to garbage or to unscored."
        if tier.name != TIER:
            advice += " Or list their tier's name in corpus.labels, or leave the tier out with corpus.tier."
        yield (
            f"Spans without a label ({sum(len(tier.blanks) for _, tier in found)}) are in {files}, such as "
            f"{tier.blanks[0].place} of {path.name}. {advice}"
        )

    def _unread_labels(self, tiers: list[TierReading]) -> set[str]:
        """Find the labels that keep a file from being free of events."""
        strange = [tier for tier in tiers if not self._is_familiar(tier.unknown)]
        could_hold_events = (
            tier not in strange and (tier.unknown or self._is_for_events(tier)) for tier in tiers
        )
        if any(could_hold_events):
            transcripts = self._other_tiers - self._event_tiers
            strange = [tier for tier in strange if tier.name not in transcripts]
        return {label for tier in strange for label in tier.unknown}

    def _is_familiar(self, labels: set[str]) -> bool:
        if len(self._beside_events) <= MOST_EVENT_LABELS:
            return labels <= self._beside_events
        return 2 * sum(label in self._beside_events or " " in label for label in labels) >= len(labels)

    def _is_for_events(self, tier: TierReading) -> bool:
        return tier.is_named_for_class or tier.name in self._event_tiers

    def _has_only_boundaries(self, tiers: list[TierReading]) -> bool:
        has_no_labels = not any(tier.unknown for tier in tiers)
        return any(tier.n_bare_boundaries and (has_no_labels or self._is_for_events(tier)) for tier in tiers)
