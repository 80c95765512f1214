"""A small synthetic corpus in the layout of SVC, for trying the toolkit with no data."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from vocevt.arrays import Array
from vocevt.errors import VocevtError
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.runtime.parallel import parallel_map
from vocevt.store.atomic import replacing, write_text
from vocevt.synthesis import SYNTHETIC_MARK
from vocevt.synthesis.formants import FormantSynthesiser

_CLIP_SAMPLES = 11 * SAMPLE_RATE
_SPEAKERS = ("train", "devel", "test", "train", "train") * 4
"""The list that each speaker goes to. Clips go to the speakers in turn."""
_NOTICE = (
    "vocevt synthesised this corpus. It holds no human voice, and its figures say nothing of real speech.\n"
)


class Clip(NamedTuple):
    speaker: str
    split: str
    """The name of its list in `lab/`."""
    events: list[tuple[str, float, float]]
    """Each with its label, onset and offset in seconds."""


def write_demo_corpus(folder: Path, n_clips: int = 160, seed: int = 0) -> None:
    """Write clips of 11 s, each with a laugh and a filler or more. Three clips are enough for all three splits."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / SYNTHETIC_MARK).exists():
        raise VocevtError(f"{folder} already holds other files. Choose a new or empty folder.")
    write_text(folder / SYNTHETIC_MARK, _NOTICE)
    (folder / "labels.txt").unlink(missing_ok=True)
    clips = parallel_map(partial(_write_clip, folder, seed), range(n_clips), "Synthesising", local=True)
    write_index(folder, list(clips))


def write_index(folder: Path, clips: Sequence[Clip]) -> None:
    """Write the lists of the splits, and last of all labels.txt."""
    for split in dict.fromkeys(_SPEAKERS):
        names = (clip_name(number) for number, clip in enumerate(clips) if clip.split == split)
        write_text(folder / "lab" / f"{split}.lst", "".join(f"{name}\n" for name in names))
    rows = ["Sample,original_spk,gender,original_time,type_voc,start_voc,end_voc"]
    for number, clip in enumerate(clips):
        events = (f"{label},{onset_s:.3f},{offset_s:.3f}" for label, onset_s, offset_s in clip.events)
        rows.append(",".join([clip_name(number), clip.speaker, "none", "0", *events]))
    write_text(folder / "labels.txt", "\n".join([*rows, ""]))


def clip_name(number: int) -> str:
    return f"S{number + 1:04}"


def _write_clip(folder: Path, seed: int, clip: int) -> Clip:
    speaker = clip % len(_SPEAKERS)
    rng = np.random.default_rng([seed, 1, clip])
    sound, events = _talk(FormantSynthesiser.draw([seed, 0, speaker], rng), rng)
    hum = np.convolve(rng.standard_normal(_CLIP_SAMPLES), rng.uniform(0, 1, 4), "same")
    sound += hum / hum.std() * 10 ** (-rng.uniform(10, 28) / 20)
    sound *= rng.uniform(0.2, 0.8) / np.abs(sound).max()
    with (
        replacing(folder / "data" / f"{clip_name(clip)}.wav") as partial_path,
        partial_path.open("wb") as file,
    ):
        soundfile.write(file, (sound * 2**15).astype(np.int16), SAMPLE_RATE, format="WAV")
    return Clip(f"voice{speaker + 1:02}", _SPEAKERS[speaker], events)


def _talk(
    voice: FormantSynthesiser, rng: np.random.Generator
) -> tuple[Array, list[tuple[str, float, float]]]:
    """Make words and pauses with events among them."""
    labels = rng.permutation(["laughter", "filler", "filler"][: rng.integers(2, 4)]).tolist()
    due = sorted(rng.uniform(0.3, 6.0, len(labels)) * SAMPLE_RATE)
    sound, events, at = np.zeros(2 * _CLIP_SAMPLES), [], to_samples(rng.uniform(0, 0.3))
    while at < _CLIP_SAMPLES:
        if due and at >= due[0]:
            due.pop(0)
            label = labels.pop()
            part = voice.laugh() if label == "laughter" else voice.filler()
            stop = min(at + len(part), _CLIP_SAMPLES)
            events.append((label, at / SAMPLE_RATE, stop / SAMPLE_RATE))
        else:
            part = voice.word()
        sound[at : at + len(part)] = part
        at += len(part) + to_samples(rng.uniform(0.2, 0.6) if rng.random() < 0.2 else rng.uniform(0, 0.05))
    return sound[:_CLIP_SAMPLES], events
