"""Each event as a sound file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from vocevt import audio
from vocevt.arrays import Samples
from vocevt.detection.decoding import Detection
from vocevt.detection.detector import Findings
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.store.atomic import replacing

_CLIP_NAME = re.compile(r"\d{5,}\.\d\ds_[\w-]+\.wav")


def write_clips(source: Path, findings: Findings, path_for: Callable[[str], Path], margin_s: float) -> None:
    """Write each event with its margins as 16 kHz mono, to the path for a name like `00012.34s_laughter.wav`."""
    events, channel, names = findings.events, findings.channel, set()
    blocks = audio.stream(source, channel, findings.track)
    for event, samples in zip(events, cut_events(blocks, with_margins(events, margin_s)), strict=True):
        label = re.sub(r"[^\w-]", "_", event.label)[:50] + ("" if channel is None else f"_ch{channel + 1}")
        while (name := f"{event.onset_s:08.2f}s_{label}.wav") in names:
            label += "_"
        names.add(name)
        with replacing(path_for(name)) as partial, partial.open("wb") as file:
            pcm = np.rint(samples * 2**15).clip(-(2**15), 2**15 - 1).astype(np.int16)
            soundfile.write(file, pcm, SAMPLE_RATE, format="WAV")


def with_margins(events: Iterable[Detection], margin_s: float) -> list[Detection]:
    """Widen each event on both sides, but not to before the recording's start."""
    return [
        event._replace(
            onset_s=max(0.0, event.onset_s - margin_s), offset_s=max(0.0, event.offset_s + margin_s)
        )
        for event in events
    ]


def list_clips(folder: Path) -> list[Path]:
    """List the files that are named as clips are."""
    return [path for path in folder.glob("*.wav") if _CLIP_NAME.fullmatch(path.name)]


def cut_events(blocks: Iterator[Samples], events: Sequence[Detection]) -> Iterator[Samples]:
    """Yield each event's samples, in one pass over the audio. The events are in order of onset."""
    held: list[Samples] = []
    first = stop = 0
    for event in events:
        onset, offset = to_samples(event.onset_s), to_samples(event.offset_s)
        while stop < offset and (block := next(blocks, None)) is not None:
            held.append(block)
            stop += len(block)
            while len(held) > 1 and first + len(held[0]) <= onset:
                first += len(held.pop(0))
        yield (held[0] if len(held) == 1 else np.concatenate(held))[onset - first : offset - first]
