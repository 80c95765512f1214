"""Each event as a sound file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from vocevt import audio
from vocevt.arrays import Samples
from vocevt.detection.decoding import Detection
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.store.atomic import replacing

_CLIP_NAME = re.compile(r"\d{5,}\.\d\ds_[\w-]+\.wav")


def write_clips(folder: Path, source: Path, channel: int | None, events: Sequence[Detection]) -> list[Path]:
    """Write each event as 16 kHz mono, under a name like `00012.34s_laughter.wav`."""
    paths: dict[Path, None] = {}
    for event, samples in zip(events, cut_events(audio.stream(source, channel), events), strict=True):
        label = re.sub(r"[^\w-]", "_", event.label)[:50] + ("" if channel is None else f"_ch{channel + 1}")
        while (path := folder / f"{event.onset_s:08.2f}s_{label}.wav") in paths:
            label += "_"
        with replacing(path) as partial, partial.open("wb") as file:
            pcm = np.rint(samples * 2**15).clip(-(2**15), 2**15 - 1).astype(np.int16)
            soundfile.write(file, pcm, SAMPLE_RATE, format="WAV")
        paths[path] = None
    return list(paths)


def remove_other_clips(folder: Path, kept: Iterable[Path]) -> None:
    """Delete the clips of an earlier call, which would pass for events of this one."""
    for path in set(folder.glob("*.wav")) - set(kept):
        if _CLIP_NAME.fullmatch(path.name):
            path.unlink()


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
