"""Events in files, from another system or a second annotator, against a corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vocevt.annotations.tiers import Span
from vocevt.corpus.coverage import OVERRUN_S
from vocevt.corpus.manifest import Corpus, Event, Recording
from vocevt.detection.inputs import name_outputs
from vocevt.errors import ConfigError, InputError
from vocevt.events import recording as found
from vocevt.events.labels import Labels
from vocevt.events.lookup import EventFinder
from vocevt.experiment.config import RAW, Config
from vocevt.experiment.scoring.corpus import shared_reference
from vocevt.experiment.scoring.system import Scored, System
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.metrics.events import Spans
from vocevt.metrics.scoring import score_split
from vocevt.runtime.progress import log
from vocevt.store.keys import key_of
from vocevt.store.receipts import read_receipt
from vocevt.text.strings import list_some, normalise, quote


def events_on(corpus: Corpus, config: Config, folder: Path) -> System:
    """Read every recording's events. A recording without a file is an error, since its events are unknown."""
    if corpus.features:
        raise ConfigError(
            f"{config.corpus.path} has no audio files, by whose names --events finds each one's events."
        )
    files = _find_files(corpus, config, folder)
    n_sides = Counter(recording.source for recording in corpus.recordings)
    problems: list[str] = []
    events = [
        _events_of(recording, file, n_sides[recording.source] > 1, problems)
        for recording, file in zip(corpus.recordings, files, strict=True)
    ]
    if problems:
        raise InputError(dict.fromkeys(problems))
    notes: list[str] = []
    searched = (
        _within(recording, file.stretches, corpus.classes) if file.stretches else recording
        for recording, file in zip(corpus.recordings, files, strict=True)
    )
    classes = sorted({name for file in files for name in _classes_of(file)})
    if not classes and not any(file.other_labels for file in files):  # it found nothing, and so missed all
        classes = list(corpus.classes)
    reference = shared_reference(
        replace(corpus, recordings=tuple(searched)), None, folder.as_posix(), classes, notes
    )
    if n_partial := sum(bool(file.stretches) for file in files):
        notes.append(
            f"scored only in the stretches that are marked as annotated: {n_partial} of the recordings"
        )
    detected = [Spans.of(events, normalise(label)) for label in reference.classes]
    return System(
        folder.as_posix(),
        key_of([[spans.onsets.tolist(), spans.offsets.tolist()] for spans in detected]),
        {"events": folder.as_posix()},
        reference,
        notes,
        lambda: Scored({RAW: score_split(None, reference, detected, seed=0)}),
    )


def _find_files(corpus: Corpus, config: Config, folder: Path) -> list[found.Recording]:
    """Find each recording's file, and warn of what they hold that is not scored."""
    sources = [recording.source for recording in corpus.recordings if recording.source]
    names = name_outputs(list(dict.fromkeys(sources)))
    labels = config.corpus.labels
    options = (f"{name}={','.join(labels[name])}" if labels.get(name) else name for name in corpus.classes)
    finder = EventFinder(folder, Labels(options), n_recordings=len(names))
    files, problems = {}, []
    for source, name in names.items():
        try:
            files[source] = finder.find(source, name)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    others, untimed = Counter[str](), Counter[str]()
    for file in files.values():
        others.update(file.other_labels)
        untimed.update(file.untimed)
    for counts, what in (
        (others, "have labels that corpus.labels maps to no class"),
        (untimed, "have no times of their own"),
    ):
        if counts:
            listed = list_some(f"{quote(label, 40)} ({n})" for label, n in counts.most_common())
            log.warning("Some spans in %s %s, and count for nothing: %s.", folder, what, listed)
    return [files[source] for source in sources]


def _classes_of(file: found.Recording) -> set[str]:
    """Name the classes that were searched for. The receipt of `detect` also knows those of which none was found."""
    receipt = read_receipt(file.path)
    return file.classes | set(map(normalise, receipt.search.thresholds if receipt and receipt.search else ()))


def _events_of(
    recording: Recording, file: found.Recording, has_sides: bool, problems: list[str]
) -> list[Event]:
    """Take the events of the recording's channel or speaker, in samples. `has_sides` if others share its audio."""
    events, people = [], set(map(normalise, recording.known_people))
    length_s = recording.n_samples / SAMPLE_RATE
    for event in file.events:
        if event.offset_s > length_s + OVERRUN_S or event.onset_s < -OVERRUN_S:
            problems.append(
                f"{file.path}, {event.place}: the event from {event.onset_s:g} to {event.offset_s:g} s lies outside "
                f"{file.audio.name}, which lasts {length_s:.3f} s. Times must be in seconds."
            )
            break
        is_here = True
        if recording.channel is not None and event.channel is not None:
            is_here = event.channel == recording.channel + 1
        elif has_sides and event.speaker and people:
            is_here = normalise(event.speaker) in people
        elif has_sides:
            problems.append(
                f"{file.path}, {event.place}: the event names no channel, and the corpus has each channel of "
                f"{file.audio.name} as a recording. Give it one, as `vocevt detect --each-channel` does."
            )
            break
        if is_here:
            onset = min(max(0, to_samples(event.onset_s)), recording.n_samples)
            events.append(Event(onset, max(onset + 1, to_samples(event.offset_s)), event.label))
    return events


def _within(recording: Recording, stretches: Sequence[Span], classes: tuple[str, ...]) -> Recording:
    """Leave unscored what lies outside each class's stretches, and the events that reach there."""
    gaps = [gap for label in classes for gap in _gaps(stretches, label, recording.n_samples)]
    outside = {
        event
        for event in recording.events
        for onset, offset, label in gaps
        if label == event.label and onset < event.offset_sample and event.onset_sample < offset
    }
    events = tuple(event for event in recording.events if event not in outside)
    return replace(recording, events=events, unscored=tuple(sorted([*recording.unscored, *gaps, *outside])))


def _gaps(stretches: Sequence[Span], label: str, n_samples: int) -> Iterator[Event]:
    reached = 0
    for onset_s, offset_s in sorted(span[:2] for span in stretches if span.label in ("", normalise(label))):
        if (onset := min(to_samples(onset_s), n_samples)) > reached:
            yield Event(reached, onset, label)
        reached = max(reached, to_samples(offset_s))
    if reached < n_samples:
        yield Event(reached, n_samples, label)
