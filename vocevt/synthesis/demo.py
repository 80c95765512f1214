"""A small synthetic corpus in the layout of SVC, for trying the toolkit with no data."""

from functools import partial
from pathlib import Path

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


def write_demo_corpus(folder: Path, n_clips: int = 160, seed: int = 0) -> None:
    """Write clips of 11 s, each with a laugh and a filler or more. Three clips are enough for all three splits."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / SYNTHETIC_MARK).exists():
        raise VocevtError(f"{folder} already holds other files. Choose a new or empty folder.")
    write_text(folder / SYNTHETIC_MARK, _NOTICE)
    (folder / "labels.txt").unlink(missing_ok=True)
    rows = list(parallel_map(partial(_write_clip, folder, seed), range(n_clips), "Synthesising", local=True))
    for name in dict.fromkeys(_SPEAKERS):
        clips = (clip for clip in range(n_clips) if _SPEAKERS[clip % len(_SPEAKERS)] == name)
        write_text(folder / "lab" / f"{name}.lst", "".join(f"{_name(clip)}\n" for clip in clips))
    header = "Sample,original_spk,gender,original_time,type_voc,start_voc,end_voc"
    write_text(folder / "labels.txt", "\n".join([header, *rows, ""]))


def _name(clip: int) -> str:
    return f"S{clip + 1:04}"


def _write_clip(folder: Path, seed: int, clip: int) -> str:
    """Write one clip's audio, and return its row of labels.txt."""
    speaker = clip % len(_SPEAKERS)
    rng = np.random.default_rng([seed, 1, clip])
    sound, events = _talk(FormantSynthesiser.draw([seed, 0, speaker], rng), rng)
    hum = np.convolve(rng.standard_normal(_CLIP_SAMPLES), rng.uniform(0, 1, 4), "same")
    sound += hum / hum.std() * 10 ** (-rng.uniform(10, 28) / 20)
    sound *= rng.uniform(0.2, 0.8) / np.abs(sound).max()
    with replacing(folder / "data" / f"{_name(clip)}.wav") as partial_path, partial_path.open("wb") as file:
        soundfile.write(file, (sound * 2**15).astype(np.int16), SAMPLE_RATE, format="WAV")
    return ",".join([_name(clip), f"voice{speaker + 1:02}", "none", "0", *events])


def _talk(voice: FormantSynthesiser, rng: np.random.Generator) -> tuple[Array, list[str]]:
    """Make words and pauses with events among them, and each event as `type,start,end`."""
    labels = rng.permutation(["laughter", "filler", "filler"][: rng.integers(2, 4)]).tolist()
    due = sorted(rng.uniform(0.3, 6.0, len(labels)) * SAMPLE_RATE)
    sound, events, at = np.zeros(2 * _CLIP_SAMPLES), [], to_samples(rng.uniform(0, 0.3))
    while at < _CLIP_SAMPLES:
        if due and at >= due[0]:
            due.pop(0)
            label = labels.pop()
            part = voice.laugh() if label == "laughter" else voice.filler()
            stop = min(at + len(part), _CLIP_SAMPLES)
            events.append(f"{label},{at / SAMPLE_RATE:.3f},{stop / SAMPLE_RATE:.3f}")
        else:
            part = voice.word()
        sound[at : at + len(part)] = part
        at += len(part) + to_samples(rng.uniform(0.2, 0.6) if rng.random() < 0.2 else rng.uniform(0, 0.05))
    return sound[:_CLIP_SAMPLES], events
