"""Telling a file's events from its other spans, and those that a person checked from those that nobody did."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from vocevt.annotations.rttm import TURNS
from vocevt.annotations.tiers import ANNOTATED, TIER, Span, Tier, exact, plain_name
from vocevt.corpus.marks import split_words, uncovered
from vocevt.corpus.settings import UNSCORED_LABEL
from vocevt.corpus.stretches import StretchReader
from vocevt.corpus.usual_labels import USUAL
from vocevt.errors import InputError
from vocevt.events.labels import Labels, is_transcript
from vocevt.events.recording import Event, Recording
from vocevt.frames import GARBAGE
from vocevt.text.strings import list_some, normalise, quote


def read_events(recording: Recording, labels: Labels, unedited: Collection[int], *, is_review: bool) -> None:
    """Fill in a recording from its annotation, of which the tiers with the `unedited` indices are detections."""
    tiers = recording.annotation.tiers
    recording.is_only_detections = len(unedited) == len(tiers)
    marks: list[tuple[Span, int | None]] = []
    if not any(map(labels.reads, tiers)) and labels.tiers:
        raise InputError(
            f"{recording.path} has no tier {list_some(map(quote, labels.tiers))} "
            f"(it has: {list_some((quote(tier.name) for tier in tiers), 20) or 'none'}). Give --tier one of them."
        )
    # A class is read from the first of these that has it, so that no event counts twice.
    on_named_tiers: list[Event] = []
    on_other_tiers: list[Event] = []
    detected: list[Event] = []
    stretches = _stretch_reader(frozenset({*USUAL, *labels.wanted, *_detectors_classes(tiers)}))
    for index, whole_tier in enumerate(tiers):
        tier_marks, tier = ([], whole_tier) if index in unedited else stretches.separate(whole_tier)
        marks += [(mark, tier.channel) for mark in tier_marks]
        if not labels.reads(tier) or tier.name == TURNS:
            continue
        events = _read_tier(recording, tier, labels, is_detected=index in unedited)
        if index in unedited:
            detected += events
        elif labels.class_of(plain_name(tier)):
            on_named_tiers += events
        else:
            on_other_tiers += events
    events = on_named_tiers + _not_on_named_tiers(recording, on_other_tiers, on_named_tiers, labels)
    by_people = {event.label for event in events}
    _note_passed_over(recording, [event for event in detected if event.label in by_people], events)
    events += [event for event in detected if event.label not in by_people]
    if marks:
        events = _checked_within(marks, events)
        if not is_review and all(event.is_checked for event in events):
            recording.stretches = [mark for mark, _ in marks]
    recording.events = sorted(
        {event[:3] + event[4:6]: event for event in events}.values(),
        key=lambda event: (*event[:3], event.channel or 0),
    )
    recording.classes |= {event.label for event in events}
    class_tiers = [tier for tier in tiers if labels.reads(tier) and labels.class_of(plain_name(tier))]
    recording.has_empty_class_tier = bool(class_tiers) and not any(tier.spans for tier in class_tiers)
    has_checked = bool(marks or recording.rejected) or any(event.is_checked for event in events)
    if not all(event.is_checked for event in events) or (unedited and not has_checked):
        recording.status = "partly checked" if has_checked else "detections"


def _not_on_named_tiers(
    recording: Recording, events: Sequence[Event], on_named_tiers: Sequence[Event], labels: Labels
) -> list[Event]:
    """Keep the events whose class has no tier of its own, and note the others that such a tier lacks."""
    named_for = {(event.label, event.speaker) for event in on_named_tiers}
    if labels.tiers or not named_for:
        return list(events)
    kept = [
        event for event in events if {(event.label, event.speaker), (event.label, "")}.isdisjoint(named_for)
    ]
    _note_passed_over(recording, set(events) - set(kept), on_named_tiers)
    return kept


def _note_passed_over(recording: Recording, left_out: Collection[Event], kept: Sequence[Event]) -> None:
    """Note the events that were left out, unless one that was kept lies in their place."""
    if left_out:
        lost = uncovered([Span(*event[:3]) for event in left_out], [Span(*event[:3]) for event in kept])
        recording.passed_over += [span.label for span in lost]


def _detectors_classes(tiers: Sequence[Tier]) -> set[str]:
    """Find the labels that have scores, which a model of the user's own may have given."""
    scored = {normalise(span.label) for tier in tiers for span in tier.spans if span.score is not None}
    return {label for label in scored if label not in (GARBAGE, "") and not label.startswith(ANNOTATED)}


@lru_cache
def _stretch_reader(classes: frozenset[str]) -> StretchReader:
    return StretchReader({name: name for name in classes})


def _read_tier(recording: Recording, tier: Tier, labels: Labels, *, is_detected: bool) -> list[Event]:
    """Return a tier's events, and note the rest of its spans in the recording."""
    name = plain_name(tier)
    spans = [(span, normalise(span.label) or name) for span in (*tier.spans, *tier.blanks)]
    texts = {text for _, text in spans}
    classes = labels.classes_on(tier, texts)
    holds_words = is_transcript(tier, texts) or labels.holds_turns(tier)
    recording.has_transcript |= holds_words
    if tier_class := labels.class_of(name) or (name if is_detected and name != TIER else None):
        recording.classes.add(tier_class)
    speaker = tier.person
    events: list[Event] = []
    for span, text in spans:
        label = GARBAGE if text == GARBAGE else classes[text]
        if label is None and span.label and (is_detected or span.score is not None or text == name):
            label = text  # a class of the user's own
        if label is None or UNSCORED_LABEL in (text, name):
            _note_other(recording, labels, span, text, holds_words=holds_words)
        elif not span.aligned:
            recording.untimed[label] += 1
        elif span.offset_s < span.onset_s:
            raise InputError(
                f"{recording.path}, {span.place}: the event ends at {span.offset_s:g} s, before it begins at "
                f"{span.onset_s:g} s. Correct its times."
            )
        else:
            times_s = exact(span.onset_s), exact(span.offset_s)
            event = Event(
                *times_s, label, span.score, tier.channel, speaker, not is_detected, text, span.place
            )
            (recording.rejected if label == GARBAGE else events).append(event)
    return events


def _note_other(recording: Recording, labels: Labels, span: Span, text: str, *, holds_words: bool) -> None:
    tags = {name for word in split_words(text) if (name := labels.class_of(word))}
    recording.untimed.update(tags)
    if not tags and not holds_words and text != UNSCORED_LABEL:
        recording.other_labels[normalise(span.label)] += 1


def _checked_within(marks: Sequence[tuple[Span, int | None]], events: Sequence[Event]) -> list[Event]:
    """Take the events for checked that lie in a stretch which is marked for their class and channel, and no others."""
    judged = []
    for name, channel in {(event.label, event.channel) for event in events}:
        alike = [event for event in events if (event.label, event.channel) == (name, channel)]
        spans = [Span(*event[:3]) for event in alike]
        covers = (
            mark for mark, marked in marks if mark.label in ("", name) and marked in (None, channel or marked)
        )
        outside = set(uncovered(spans, covers))
        judged += [
            event._replace(is_checked=span not in outside) for event, span in zip(alike, spans, strict=True)
        ]
    return judged
