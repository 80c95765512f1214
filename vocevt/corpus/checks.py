"""From a format's listing to the checked corpus. Every problem is collected, and none stops the rest."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.manifest import SPLITS, Corpus, Event, Recording, Split
from vocevt.corpus.settings import CorpusSettings
from vocevt.corpus.splits import assign_splits
from vocevt.corpus.summary import compare_with_svc
from vocevt.errors import InputError
from vocevt.frames import GARBAGE, HOP_SAMPLES, SAMPLE_RATE, count_frames, frames_within, to_samples
from vocevt.store.file_cache import cached_by_file
from vocevt.store.keys import digest_file, key_of
from vocevt.text.strings import list_some, normalise, quote

_OVERRUN_S = 1.0
"""An event that ends no more than this after its audio is cut to it."""
_UNDERRUN_S = 0.01


def check_listing(
    listing: Listing, settings: CorpusSettings, cache: Path, lengths: Mapping[str, int] | None
) -> tuple[Corpus, list[str]]:
    problems, notes = list(listing.problems), list(listing.notes)
    entries = _map_labels(_unique(listing.entries, problems), settings, notes)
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
    index = cache / "corpora" / f"audio-{key_of(str(settings.path.absolute()))}.index"
    found = cached_by_file(index, audio.values(), _probe, "Reading audio")
    probed = {name: found[path] for name, path in audio.items()}
    digests = {name: probe[-1] for name, probe in probed.items() if not isinstance(probe, InputError)}
    entries = assign_splits(entries, settings, digests, problems, notes)
    builder = _RecordingBuilder(settings, probed, lengths, problems)
    recordings = tuple(filter(None, map(builder.build, entries)))
    corpus = Corpus(settings.classes, recordings, listing.features, is_synthetic=listing.is_synthetic)
    if entries:
        needed = ("dev",) if lengths is not None else ("train", "dev")
        problems += [*_shared_speakers(entries), *_absent_classes(entries, settings.classes, needed)]
    notes += _notes(corpus)
    is_svc = False
    if listing.may_be_svc and not (listing.is_synthetic or settings.folds or problems):
        is_svc, verdict = compare_with_svc(corpus)
        notes.append(verdict)
    return replace(corpus, notes=tuple(notes), is_svc=is_svc), list(dict.fromkeys(problems))


def _probe(path: Path) -> list[int | str]:
    """Return the audio's length in samples, its channels and its digest."""
    from vocevt import audio

    return [*audio.probe(path), digest_file(path)]


def _unique(entries: Iterable[CorpusEntry], problems: list[str]) -> list[CorpusEntry]:
    by_name: dict[str, CorpusEntry] = {}
    for entry in entries:
        if (first := by_name.setdefault(entry.name, entry)) is not entry:
            problems.append(f"{entry.where}: the recording {entry.name} is already given by {first.where}.")
    return list(by_name.values())


def _map_labels(entries: list[CorpusEntry], settings: CorpusSettings, notes: list[str]) -> list[CorpusEntry]:
    """Relabel the entries' spans with classes, and drop those that map to none."""
    meanings = settings.meanings()
    unmapped: Counter[str] = Counter()
    mapped = []
    for entry in entries:
        events: list[ListedSpan] = []
        unscored = [span._replace(label=meanings.get(normalise(span.label), "")) for span in entry.unscored]
        for span in entry.spans:
            name = meanings.get(normalise(span.label))
            if name is None:
                unmapped[normalise(span.label)] += 1
            else:
                (events if name else unscored).append(span._replace(label=name))
        mapped.append(replace(entry, spans=events, unscored=unscored))
    del unmapped[""], unmapped[GARBAGE]
    if unmapped:
        counts = list_some((f"{quote(label, 40)} ({n})" for label, n in unmapped.most_common()), 30)
        notes.append(f"Labels that corpus.labels maps to no class count as garbage: {counts}.")
    return mapped


@dataclass
class _RecordingBuilder:
    """Builds the recording of each entry whose length can be known."""

    settings: CorpusSettings
    probed: Mapping[str, tuple[int, int, str] | InputError]
    """By name: the audio's samples, channels and digest."""
    lengths: Mapping[str, int] | None
    problems: list[str]

    def build(self, entry: CorpusEntry) -> Recording | None:
        source, channel = entry.audio and entry.audio.absolute(), entry.channel
        if channel is None and self.settings.channel:
            channel = self.settings.channel - 1
        n_samples, digest = None, ""
        if self.lengths is not None and not (source and source.exists()):
            source, n_samples = None, self._imported_length(entry, self.lengths)
        elif source is None:
            self.problems.append(f"{entry.where}: found no audio for {entry.name}.")
        else:
            n_samples, digest = entry.length_and_digest or self._measure(entry.name, source, channel)
        events = self._events(entry, entry.spans, n_samples, strict=True)
        unscored = self._events(entry, entry.unscored, n_samples, strict=False)
        if n_samples is None or entry.split is None:
            return None
        if self.lengths is not None and entry.split == "train" and entry.name not in self.lengths:
            return None
        recording = Recording(entry.name, entry.speaker, entry.split, n_samples, source, digest, channel)
        return replace(recording, events=events, unscored=unscored, labelled=entry.labelled)

    def _imported_length(self, entry: CorpusEntry, lengths: Mapping[str, int]) -> int | None:
        if entry.name in lengths:
            return lengths[entry.name] * HOP_SAMPLES
        if entry.split != "train":
            self.problems.append(f"The imported posteriors have no rows for {entry.name} ({entry.split}).")
        return None

    def _measure(self, name: str, source: Path, channel: int | None) -> tuple[int | None, str]:
        found = self.probed[name]
        if isinstance(found, InputError):
            self.problems += found.problems
            return None, ""
        n_samples, n_channels, digest = found
        if channel is not None and channel >= n_channels:
            self.problems.append(
                f"{source} has no channel {channel + 1} (it has {n_channels}). Change corpus.channel."
            )
        return n_samples, digest if channel is None else key_of(digest, channel)

    def _events(
        self, entry: CorpusEntry, spans: list[ListedSpan], n_samples: int | None, strict: bool
    ) -> tuple[Event, ...]:
        """Cut the spans to the audio. If `strict`, they must lie within it, or nearly."""
        length_s = math.inf if n_samples is None else n_samples / SAMPLE_RATE
        events = []
        for onset_s, offset_s, label, where in spans:
            if not math.isfinite((onset_s + offset_s) * SAMPLE_RATE):
                fault = "has a time that is not a finite number"
            elif offset_s < onset_s:
                fault = "ends before it starts"
            elif strict and onset_s < -_UNDERRUN_S:
                fault = "starts before the audio"
            elif strict and (onset_s > length_s + _UNDERRUN_S or offset_s > length_s + _OVERRUN_S):
                fault = f"lies outside {entry.name}, which lasts {length_s:.3f} s. Times must be in seconds"
            else:
                onset, offset = (to_samples(min(max(at, 0), length_s)) for at in (onset_s, offset_s))
                events.append(Event(onset, offset, label))
                continue
            self.problems.append(f"{where}: the {label or 'span'} from {onset_s} to {offset_s} s {fault}.")
        return tuple(sorted(events))


def _shared_speakers(entries: list[CorpusEntry]) -> Iterable[str]:
    seen: dict[str, dict[Split, str]] = {}
    for entry in entries:
        if entry.split:
            seen.setdefault(entry.speaker, {}).setdefault(entry.split, entry.name)
    for speaker, splits in seen.items():
        if len(splits) > 1:
            places = " and ".join(f"{split} ({splits[split]})" for split in SPLITS if split in splits)
            yield f"The speaker {speaker} is in {places}. Keep each speaker in one split."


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
    first: dict[str, Recording] = {}
    copies = [
        f"{first[r.digest].name} and {r.name}"
        for r in corpus.recordings
        if r.digest and first.setdefault(r.digest, r).split != r.split
    ]
    if copies:
        yield f"The same audio is in two splits, which flatters the results: {list_some(copies)}."
