"""The sound and the spectrogram of each item on the page."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vocevt import audio
from vocevt.annotations.tiers import exact
from vocevt.arrays import Samples
from vocevt.detection.clips import cut_events, with_margins
from vocevt.detection.decoding import Detection
from vocevt.errors import InputError
from vocevt.events.recording import Recording
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE
from vocevt.report.excerpts import as_mp3, spectrogram_jpeg
from vocevt.report.review.items import Item
from vocevt.runtime.parallel import parallel_map
from vocevt.runtime.progress import track
from vocevt.store.receipts import Search

_CONTEXT_S = 1.0


class _Cut(NamedTuple):
    item: Item
    start_s: float
    samples: Samples


def make_excerpts(
    items: Sequence[Item], recordings: Sequence[Recording], searches: Sequence[Search | None]
) -> tuple[dict[Item, dict[str, object]], dict[int, str]]:
    """Make each item's excerpt, decoding each channel once. Also return why recordings failed, by their index."""
    by_channel: defaultdict[tuple[int, int | None], list[Item]] = defaultdict(list)
    for item in sorted(items, key=lambda item: item.event.onset_s):
        by_channel[item.recording, item.event.channel].append(item)
    failures: dict[int, str] = {}

    def cut_all() -> Iterator[_Cut]:
        for (index, channel), group in by_channel.items():
            try:
                yield from _cut_channel(group, recordings[index], channel, searches[index])
            except InputError as error:
                failures[index] = str(error)

    excerpts = dict(track(parallel_map(_encode, cut_all(), local=True), "Making the page", len(items)))
    return excerpts, failures


def _cut_channel(
    items: Sequence[Item], recording: Recording, channel: int | None, search: Search | None
) -> Iterator[_Cut]:
    number = channel or (search.channel if search else None)
    blocks = audio.stream(recording.audio, number and number - 1, search.track if search else None)
    spans = with_margins((Detection(*item.event[:3], 0.0) for item in items), _CONTEXT_S)
    for item, span, samples in zip(items, spans, cut_events(blocks, spans), strict=True):
        event, stop_s = item.event, span.onset_s + len(samples) / SAMPLE_RATE
        if event.onset_s > stop_s or event.offset_s < 0 or len(samples) < HOP_SAMPLES:
            raise InputError(
                f"{recording.path} has an event from {event.onset_s:g} to {event.offset_s:g} s, which lies "
                f"outside {recording.audio}. Check that they belong together and that the audio is whole."
            )
        yield _Cut(item, span.onset_s, samples)


def _encode(cut: _Cut) -> tuple[Item, dict[str, object]]:
    return cut.item, {
        "start": exact(cut.start_s),
        "stop": exact(cut.start_s + len(cut.samples) / SAMPLE_RATE),
        "sound": base64.b64encode(as_mp3(cut.samples)).decode(),
        "picture": base64.b64encode(spectrogram_jpeg(cut.samples)).decode(),
    }
