"""What a folder and a table of users' annotations share: the way from their tiers to entries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import ClassVar, Self

from pydantic import model_validator

from vocevt.annotations.tiers import TIER, Span, Tier, plain_name
from vocevt.corpus.doubts import Doubts, TierReading
from vocevt.corpus.entries import CorpusEntry, Listing
from vocevt.corpus.marks import SpanCollector
from vocevt.corpus.patterns import Patterns, matcher
from vocevt.corpus.settings import UNSCORED_LABEL, Label
from vocevt.corpus.speakers.rules import UserCorpus
from vocevt.corpus.stretches import StretchReader
from vocevt.corpus.tier_choice import TierChoice
from vocevt.errors import InputError
from vocevt.frames import GARBAGE
from vocevt.text.strings import list_some, normalise, quote


class AnnotatedCorpus(UserCorpus):
    """The base of the formats that read what users annotated."""

    tier: Patterns = ()
    """The tier or tiers to read, ignoring case; `*` stands for any text. By default all."""
    exclude: Patterns = ()
    """The names of recordings to leave out; `*` stands for any text."""
    garbage: Patterns = ()
    """Labels that are known to mean no event, so that a file with only those is free of events."""
    blank: Label | None = None
    """What a span without a label means, unless its tier is named for a class: a class, `garbage` or `unscored`."""
    annotated: Patterns = ()
    """Labels or tiers, besides `annotated`, that mark the stretches that were annotated. All else is unscored."""
    complete: Patterns = ()
    """The recordings that are fully annotated, though events stop early or a tier is missing; `true` for all."""
    detections: Patterns = ()
    """The recordings whose labels may be vocevt's own unedited detections; `true` for all."""

    marks_repeat_events: ClassVar[bool] = True
    """Whether a mark without times may stand for an event that has them too, as on another tier."""

    @model_validator(mode="after")
    def _check_blank(self) -> Self:
        if self.blank and normalise(self.blank) not in (*self.meanings(), GARBAGE):
            raise ValueError(f"blank must be one of {', '.join(self.classes)}, garbage or unscored")
        return self


class TierCollector:
    """Turns each recording's tiers into the spans of its entry, and reports on all of them at the end."""

    def __init__(self, settings: AnnotatedCorpus, listing: Listing) -> None:
        self._settings, self._listing, self._meanings = settings, listing, settings.meanings()
        self.stretches = StretchReader(self._meanings, settings.annotated)
        self._choice = TierChoice(settings.tier, self._is_always_read)
        self._spans = SpanCollector(self._meanings, marks_repeat_events=settings.marks_repeat_events)
        self._doubts = Doubts(settings.classes)
        self._is_garbage, self._is_complete = matcher(settings.garbage), matcher(settings.complete)
        self._channels: dict[str, list[CorpusEntry]] = {}
        self._n_outside: Counter[str] = Counter()

    def _is_always_read(self, tier: Tier) -> bool:
        """Whether the tier says what is scored, and so counts whatever `corpus.tier` is."""
        return self.stretches.is_tier_of_marks(tier) or plain_name(tier) == UNSCORED_LABEL

    def choose(self, entry: CorpusEntry, tiers: Sequence[Tier], where: str) -> Sequence[Tier]:
        """Apply `corpus.tier` to a recording's tiers."""
        return self._choice.among(tiers, where, is_complete=bool(self._is_complete(entry.name)))

    def add(self, entry: CorpusEntry, path: Path, tiers: Sequence[Tier], *, is_stated: bool = False) -> None:
        """Add the entry to the listing. With `is_stated`, its lack of events is no matter of doubt."""
        channels = sorted({tier.channel for tier in tiers if tier.channel})
        is_confirmed = is_stated or bool(self._is_complete(entry.name))
        readings = []
        if len(channels) <= 1:
            entry.channel = channels[0] - 1 if channels else None
            readings = self._fill(entry, path, tiers)
        else:
            self._refuse_events_without_channel(path, tiers)
            self._channels[entry.name] = []
            for channel in channels:
                part = CorpusEntry(
                    f"{entry.name} ch{channel}", entry.audio, "", entry.where, channel=channel - 1
                )
                readings += self._fill(
                    part, path, [tier for tier in tiers if tier.channel in (None, channel)]
                )
                self._channels[entry.name].append(part)
        if is_confirmed:
            for part in self._channels.get(entry.name, [entry]):
                part.annotated_until_s = None
        # One table is one file: its labels were understood if any of its recordings has events.
        self._doubts.add(path, readings, is_confirmed=is_confirmed or self._settings.format == "table")
        self._listing.entries.append(entry)

    def _refuse_events_without_channel(self, path: Path, tiers: Sequence[Tier]) -> None:
        for span in (span for tier in tiers if not tier.channel for span in self._labelled(tier)):
            if self._meanings.get(normalise(span.label)):
                raise InputError(
                    f"{path}, {span.place}: {quote(span.label)} has no channel, although other events have. Fill "
                    'in its channel, or end its label (Audacity) or its tier\'s name with one, as in "laughter ch1".'
                )

    def _labelled(self, tier: Tier) -> Sequence[Span]:
        """List the tier's spans, the blank ones under the label that the tier's name or the config gives them."""
        name = plain_name(tier)
        if name == UNSCORED_LABEL and not any(self._meanings.get(normalise(s.label)) for s in tier.spans):
            return [span._replace(label=name) for span in (*tier.spans, *tier.blanks)]
        label = name if name in self._meanings else self._settings.blank or ""
        return [span if span.label else span._replace(label=label) for span in tier.spans] + [
            span._replace(label=label) for span in tier.blanks
        ]

    def separate_events(self, tier: Tier) -> tuple[list[Span], Tier]:
        """Return the tier's timed events, labelled with their classes, and the tier without them."""
        events, others = [], []
        for span in self._labelled(tier):
            name = self._spans.interpret(span.label).name
            if name and span.aligned and span.onset_s != span.offset_s:
                events.append(span._replace(label=name))
            else:
                others.append(span)
        return events, tier._replace(spans=others, blanks=())

    def _fill(self, entry: CorpusEntry, path: Path, tiers: Sequence[Tier]) -> list[TierReading]:
        marks: list[Span] = []
        all_spans: list[Span] = []
        readings = []
        until_s: dict[str, float] = {}
        for whole_tier in tiers:
            tier_marks, tier = self.stretches.separate(whole_tier)
            spans = self._labelled(tier)
            marks += tier_marks
            all_spans += spans
            meant = {label: self._spans.interpret(label) for label in {span.label for span in spans} - {""}}
            last_s = max(map(attrgetter("offset_s"), spans), default=0.0)
            for name in {meaning.name for meaning in meant.values() if meaning.name}:
                until_s[name] = max(until_s.get(name, 0.0), last_s)
            unknown = {meaning.label for meaning in meant.values() if meaning.name is None} - {GARBAGE}
            readings.append(
                TierReading(
                    plain_name(tier),
                    has_events=any(meaning.name or meaning.mentioned for meaning in meant.values()),
                    is_named_for_class=bool(self._meanings.get(plain_name(tier))),
                    unknown={label for label in unknown if not self._is_garbage(label)},
                    blanks=[span for span in spans if not span.label],
                    n_bare_boundaries=tier.n_bare_boundaries,
                )
            )
        self._spans.add(entry, path, all_spans)
        if marks:
            self._n_outside[entry.name] = self.stretches.keep_to(marks, entry, path)
        else:
            entry.annotated_until_s = until_s or dict.fromkeys(
                self._settings.classes, max((span.offset_s for span in all_spans), default=0.0)
            )
        return readings

    def finish(self) -> None:
        """Report, name the speakers, and then make a recording of each channel that was annotated apart."""
        listing = self._listing
        self._choice.report(listing)
        listing.problems += self._doubts.problems()
        self._spans.report(listing)
        if outside := +self._n_outside:
            listing.notes.append(
                f"Events outside the stretches marked as annotated are left out ({outside.total()}): "
                f"{list_some(outside)}."
            )
        self._settings.name_speakers(listing)
        listing.entries = [part for entry in listing.entries for part in self._by_channel(entry)]
        self._settings.name_sides(listing)

    def _by_channel(self, entry: CorpusEntry) -> list[CorpusEntry]:
        parts = [
            replace(
                entry,
                name=part.name,
                channel=part.channel,
                group=entry.group or entry.name,
                side_of=entry.name,
                spans=part.spans,
                unscored=entry.unscored + part.unscored,
                annotated_until_s=part.annotated_until_s,
            )
            for part in self._channels.get(entry.name, ())
        ]
        return parts or [entry]


def has_named_tiers(tiers: Sequence[Tier]) -> bool:
    return any(tier.name != TIER for tier in tiers)
