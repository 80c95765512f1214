"""From a format's listing to the checked corpus. Every problem is collected, and none stops the rest."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vocevt.corpus.coverage import OVERRUN_S, find_early_stops, holds_only_events, outside_extent
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.manifest import SPLITS, Corpus, Event, Recording
from vocevt.corpus.naming import match_names
from vocevt.corpus.settings import CorpusSettings
from vocevt.corpus.splits import assign_splits
from vocevt.corpus.summary import compare_with_svc
from vocevt.corpus.time_split import needs_time_split, split_by_time
from vocevt.errors import InputError
from vocevt.frames import GARBAGE, HOP_SAMPLES, SAMPLE_RATE, count_frames, frames_within, to_samples
from vocevt.store.file_cache import cached_by_file
from vocevt.store.keys import digest_file, key_of
from vocevt.text.strings import list_some, normalise, quote

_UNDERRUN_S = 0.01
_PROBE_VERSION = 2

Lengths = Mapping[str, int] | None
"""With imported posteriors, the frames of each recording in them. Its audio then need not exist."""


def check_listing(
    listing: Listing, settings: CorpusSettings, cache: Path, lengths: Lengths, *, for_training: bool = True
) -> tuple[Corpus, list[str]]:
    """Check the listing. Only a corpus `for_training` needs train and dev splits, and every class in each."""
    problems, notes = list(listing.problems), list(listing.notes)
    entries = _map_labels(_unique(listing.entries, problems), settings, notes)
    if lengths is not None:
        names = match_names(
            lengths, ((entry.name, entry.audio, _channel(entry, settings)) for entry in entries)
        )
        lengths = {name: lengths[given] for given, name in names.items()}
    if not entries and not problems:
        problems.append(f"{settings.path} holds no recordings. Check corpus.path and corpus.format.")
    if entries[1:] and lengths is None and not any(e.audio and os.path.lexists(e.audio) for e in entries):
        problems.append(
            f"{settings.path}: found no audio for any of its {len(entries)} recordings, such as "
            f"{entries[0].audio or entries[0].name}. Put it there, or for a table set corpus.audio."
        )
        entries = []
    audio = {
        entry.name: entry.audio.absolute() for entry in entries if entry.audio and not entry.length_and_digest
    }
    index = (
        cache
        / "corpora"
        / f"audio-{key_of(str(settings.path.absolute()), settings.track, _PROBE_VERSION)}.index"
    )
    found = cached_by_file(index, audio.values(), partial(_probe, track=settings.track), "Reading audio")
    probed = {name: found[path] for name, path in audio.items()}
    digests = {
        name: probe[-1]
        for name, probe in probed.items()
        if not isinstance(probe, InputError) and count_frames(probe[0])
    }
    is_by_time = needs_time_split(entries, settings, digests)
    if is_by_time:  # once their lengths are known
        entries = [replace(entry, split="dev") for entry in entries]
    else:
        entries = assign_splits(entries, settings, digests, problems, notes, cache)
    if not listing.may_be_svc:  # whose splits are as published
        problems += _divided_conversations(entries)
    recordings = []
    for entry in entries:
        recording = _measure(entry, settings, probed.get(entry.name), lengths, problems)
        length_s = recording.n_samples / SAMPLE_RATE if recording else math.inf
        events = _cut(entry.name, entry.spans, length_s, problems, strict=True)
        outside = outside_extent(entry.extent, recording, problems) if recording and entry.extent else []
        unscored = _cut(entry.name, entry.unscored + outside, length_s, problems, strict=False)
        is_needed = lengths is None or entry.split != "train" or entry.name in lengths
        if recording and entry.split and is_needed:
            recordings.append(
                replace(
                    recording, people=entry.people, events=events, unscored=unscored, labelled=entry.labelled
                )
            )
    corpus = Corpus(
        settings.classes,
        tuple(recordings),
        listing.features,
        is_synthetic=listing.is_synthetic,
        speaker_rule=listing.speaker_rule,
    )
    problems += _early_stops(entries, corpus)
    if entries and for_training:
        needed = ("dev",) if lengths is not None else ("train", "dev")
        problems += _absent_classes(entries, settings.classes, () if is_by_time else needed)
        if lengths is None and holds_only_events(recordings, settings.classes):
            problems.append(
                f"{settings.path}: only the events themselves were checked, so a model would never hear ordinary "
                'speech and would find events all over it. On the page of `vocevt review`, tick "For training" and '
                "save again; elsewhere, mark the stretches that you went through as `annotated`."
            )
    notes += _notes(corpus)
    if is_by_time:
        corpus = split_by_time(corpus, entries, settings, digests, problems, notes, cache)
    is_svc = False
    if listing.may_be_svc and not (listing.is_synthetic or settings.folds or problems):
        is_svc, verdict = compare_with_svc(corpus)
        notes.append(verdict)
    return replace(corpus, notes=tuple(notes), is_svc=is_svc), list(dict.fromkeys(problems))


def _probe(path: Path, track: int | None) -> list[int | str]:
    """Return the audio's length in samples, its channels, the track that is read, and its digest."""
    from vocevt import audio

    info, digest = audio.probe(path, track), digest_file(path)
    return [*info, digest if info.track == 1 else key_of(digest, "track", info.track)]


def _unique(entries: Iterable[CorpusEntry], problems: list[str]) -> list[CorpusEntry]:
    by_name: dict[str, CorpusEntry] = {}
    for entry in entries:
        if (first := by_name.setdefault(entry.name, entry)) is not entry:
            problems.append(f"{entry.where}: the recording {entry.name} is already given by {first.where}.")
    return list(by_name.values())


def _divided_conversations(entries: list[CorpusEntry]) -> Iterable[str]:
    """Yield a problem for each conversation with sides in two splits."""
    sides: dict[str, dict[str, str]] = {}
    for entry in entries:
        if entry.group and entry.split:
            sides.setdefault(entry.group, {}).setdefault(entry.split, entry.name)
    for conversation, names in sides.items():
        if len(names) > 1:
            places = " and ".join(f"{split} ({name})" for split, name in names.items())
            yield f"The conversation {conversation} is in {places}. Keep its sides in one split: they hear each other."


def _map_labels(entries: list[CorpusEntry], settings: CorpusSettings, notes: list[str]) -> list[CorpusEntry]:
    """Relabel the entries' spans with classes, and drop those that map to none."""
    meanings = settings.meanings()
    unmapped: Counter[str] = Counter()
    mapped = []
    for entry in entries:
        events: list[ListedSpan] = []
        unscored = [span._replace(label=meanings.get(normalise(span.label), "")) for span in entry.unscored]
        for span in entry.spans:
            label = normalise(span.label)
            name = meanings.get(label)
            if name is None:
                unmapped[label] += 1
            else:
                (events if name else unscored).append(span._replace(label=name))
        mapped.append(replace(entry, spans=events, unscored=unscored) if entry.spans or unscored else entry)
    del unmapped[""], unmapped[GARBAGE]
    if unmapped:
        counts = list_some((f"{quote(label, 40)} ({n})" for label, n in unmapped.most_common()), 30)
        notes.append(f"Labels that corpus.labels maps to no class count as garbage: {counts}.")
    return mapped


def _channel(entry: CorpusEntry, settings: CorpusSettings) -> int | None:
    return settings.channel - 1 if entry.channel is None and settings.channel else entry.channel


def _measure(
    entry: CorpusEntry, settings: CorpusSettings, probe: Any, lengths: Lengths, problems: list[str]
) -> Recording | None:
    """Make an entry's recording without its labels, if its length can be known. `probe` is `_probe`'s outcome."""
    source, channel = entry.audio and entry.audio.absolute(), _channel(entry, settings)
    track = None
    if lengths is not None and not (source and source.exists()):
        if entry.name not in lengths:
            if entry.split != "train":
                problems.append(f"The imported posteriors have no rows for {entry.name} ({entry.split}).")
            return None
        source, n_samples, digest = None, lengths[entry.name] * HOP_SAMPLES, ""
    elif source is None:
        problems.append(f"{entry.where}: found no audio for {entry.name}.")
        return None
    elif entry.length_and_digest:
        n_samples, digest = entry.length_and_digest
    elif isinstance(probe, InputError):
        problems += probe.problems
        return None
    else:
        n_samples, n_channels, track, digest = probe
        if n_channels == 1 and entry.side_of is None and not settings.channel:
            channel = None  # its labels may name the channel that the file was once cut from
        if channel is not None:
            digest = key_of(digest, channel)
            if channel >= n_channels:
                advice = "Change corpus.channel" if entry.channel is None else f"Check {entry.where}"
                problems.append(f"{source} has no channel {channel + 1} (it has {n_channels}). {advice}.")
    return Recording(
        entry.name, entry.speaker, entry.split or "train", n_samples, source, digest, channel, track=track
    )


def _cut(
    name: str, spans: list[ListedSpan], length_s: float, problems: list[str], strict: bool
) -> tuple[Event, ...]:
    """Cut the spans to the audio. If `strict`, they must lie within it, or nearly."""
    events = []
    for onset_s, offset_s, label, where in spans:
        if offset_s == math.inf and not strict:  # all the rest
            if onset_s >= length_s or length_s == math.inf:
                continue
            offset_s = length_s
        if not math.isfinite((onset_s + offset_s) * SAMPLE_RATE):
            fault = "has a time that is not a finite number"
        elif offset_s < onset_s:
            fault = "ends before it starts"
        elif strict and onset_s < -_UNDERRUN_S:
            fault = "starts before the audio"
        elif strict and (onset_s > length_s + _UNDERRUN_S or offset_s > length_s + OVERRUN_S):
            fault = f"lies outside {name}, which lasts {length_s:.3f} s. Times must be in seconds"
        else:
            onset, offset = (to_samples(min(max(at, 0), length_s)) for at in (onset_s, offset_s))
            events.append(Event(onset, offset, label))
            continue
        problems.append(f"{where}: the {label or 'span'} from {onset_s} to {offset_s} s {fault}.")
    return tuple(sorted(events))


def _early_stops(entries: list[CorpusEntry], corpus: Corpus) -> Iterable[str]:
    until_s = {e.name: e.annotated_until_s for e in entries if e.annotated_until_s is not None}
    for finding in find_early_stops(corpus.recordings, until_s, corpus.classes):
        yield (
            f'{finding}. If the annotation stops there, label the part that was done "annotated". '
            "If it is complete, list the recording in corpus.complete, or set that to true."
        )


def _absent_classes(
    entries: list[CorpusEntry], classes: tuple[str, ...], needed: tuple[str, ...]
) -> Iterable[str]:
    present: dict[str | None, set[str]] = {}
    for entry in entries:
        if entry.labelled:
            labels = (span.label for span in entry.spans if _covers_a_frame(span))
            present.setdefault(entry.split, set()).update(labels)
    nowhere = [name for name in classes if not any(name in labels for labels in present.values())]
    for name in nowhere:
        yield (
            f'The corpus has no events of the class "{name}". Map labels to it in corpus.labels, '
            "or remove it from corpus.classes."
        )
    if None in present:  # the split itself failed, and has said why
        return
    for split in SPLITS:
        if split in needed and split not in present:
            yield f"The {split} split has no labelled recordings."
        elif split in present and (split in needed or split == "test"):
            for name in classes:
                if name not in present[split] and name not in nowhere:
                    yield (
                        f'The {split} split has no events of the class "{name}". '
                        "Each split needs a speaker who has some."
                    )


def _covers_a_frame(span: ListedSpan) -> bool:
    if not 0 < (span.offset_s - span.onset_s) * SAMPLE_RATE < HOP_SAMPLES:
        return span.offset_s != span.onset_s
    frames = frames_within(to_samples(span.onset_s), to_samples(span.offset_s))
    return bool(frames.stop > frames.start)


def _notes(corpus: Corpus) -> Iterable[str]:
    if short := [r.name for r in corpus.recordings if not count_frames(r.n_samples)]:
        yield f"Recordings shorter than one frame (10 ms) count for nothing: {list_some(short)}."
    if withheld := Counter(r.split for r in corpus.recordings if not r.labelled):
        counts = ", ".join(f"{n} in {split}" for split, n in withheld.items())
        yield f"Recordings without labels are neither trained on nor scored: {counts}."
