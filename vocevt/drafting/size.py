"""How much a corpus holds, estimated from its labels and some files' headers. No audio is decoded."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from vocevt.corpus.coverage import count_scored_samples
from vocevt.corpus.entries import CorpusEntry, ListedSpan
from vocevt.corpus.excerpts import scored_excerpts
from vocevt.corpus.manifest import Corpus, Event, Recording
from vocevt.corpus.settings import CorpusSettings
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.text.strings import normalise

_N_MEASURED = 200
"""A corpus with more recordings is measured by this many."""
_LONGEST_S = 1_000_000
"""A later time is a mistake, which `check` reports."""


@dataclass(frozen=True)
class Size:
    scored_s: float
    extracted_s: float
    """The scored time and its context, which get features."""
    event_lengths_s: dict[str, list[float]]
    """By class."""


def estimate_size(entries: Sequence[CorpusEntry], settings: CorpusSettings) -> Size:
    meanings = settings.meanings()
    lengths_s: dict[str, list[float]] = {name: [] for name in settings.classes}
    for entry in entries:
        for span in entry.spans:
            if name := meanings.get(normalise(span.label)):
                lengths_s[name].append(span.offset_s - span.onset_s)
    # A few recordings may be far longer than the rest, so the largest files are all measured.
    n_bytes = [_count_bytes(entry) for entry in entries]
    by_size = sorted(range(len(entries)), key=n_bytes.__getitem__, reverse=True)
    largest, others = by_size[: _N_MEASURED // 2], by_size[_N_MEASURED // 2 :]
    sampled = others[:: max(1, math.ceil(len(others) / (_N_MEASURED // 2)))]
    scored_s = extracted_s = 0.0
    for indices, weight in ((largest, 1), (sampled, len(others) / max(1, len(sampled)))):
        corpus = Corpus(settings.classes, tuple(_as_recording(entries[at], meanings) for at in indices))
        n_scored = sum(count_scored_samples(recording, corpus.classes) for recording in corpus.recordings)
        n_extracted = sum(excerpt.n_samples for excerpt in scored_excerpts(corpus, settings.margin_s))
        scored_s += weight * n_scored / SAMPLE_RATE
        extracted_s += weight * n_extracted / SAMPLE_RATE
    return Size(scored_s, extracted_s, lengths_s)


def _count_bytes(entry: CorpusEntry) -> int:
    with suppress(OSError):
        return entry.audio.stat().st_size if entry.audio else 0
    return 0


def _as_recording(entry: CorpusEntry, meanings: Mapping[str, str]) -> Recording:
    length_s = _length_s(entry)

    def as_event(span: ListedSpan) -> Event:
        onset, offset = (to_samples(min(length_s, max(0.0, at))) for at in span[:2])
        return Event(onset, offset, meanings.get(normalise(span.label), ""))

    unscored = [*entry.unscored, *(span for span in entry.spans if meanings.get(normalise(span.label)) == "")]
    if entry.extent:
        outside = ((0, entry.extent.onset_s), (entry.extent.offset_s, length_s))
        unscored += [ListedSpan(start_s, end_s, "", "") for start_s, end_s in outside if start_s < end_s]
    return Recording(
        entry.name,
        entry.speaker,
        entry.split or "train",
        to_samples(length_s),
        entry.audio,
        "",
        events=tuple(event for event in map(as_event, entry.spans) if event.label),
        unscored=tuple(map(as_event, unscored)),
        labelled=entry.labelled,
    )


def _length_s(entry: CorpusEntry) -> float:
    """Take the length from the audio's header. A container such as MP4 counts as far as its annotation goes."""
    import soundfile

    if entry.audio and entry.audio.is_file():
        with suppress(OSError, soundfile.SoundFileError), entry.audio.open("rb") as file:
            if (length_s := float(soundfile.info(file).duration)) < _LONGEST_S:
                return length_s
    spans = [*entry.spans, *entry.unscored, *filter(None, [entry.extent])]
    return max((at for span in spans for at in span[:2] if 0 < at < _LONGEST_S), default=0.0)
