"""The sounds that the starter is trained on, and the distractors that are held out from it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from scripts.starter.speak import TRAINING_VOICES, Voice
from vocevt import audio
from vocevt.frames import FRAME_RATE, HOP_SAMPLES, SAMPLE_RATE
from vocevt.runtime.progress import track
from vocevt.store.tables import Row, read_csv, write_csv
from vocevt.synthesis.effects import faded
from vocevt.synthesis.pitch import levels

_CREATURES = ("baby-cry", "dog-bark", "person-sneeze", "rooster")
_N_REPLIES = 170
_CLIP_SAMPLES = 5 * SAMPLE_RATE


def write_table(data: Path, work: Path) -> Path:
    """Write the table of sounds for `mix`. What it has to make is made once."""
    made = work / "made" / "made.csv"
    if not made.exists():
        made.parent.mkdir(parents=True, exist_ok=True)
        write_csv(made, [*_write_replies(made.parent), *_write_pauses(data / "spontaneous", made.parent)])
    # The recorded fillers are left out: the head does better on real calls with the talkers' own held vowels.
    rows = [row for row in _listed(data / "sounds" / "sounds.csv") if row["kind"] != "filler"]
    rows += [*_listed(made), *distractors(data)]
    columns = ("file", "kind", "speaker", "split")
    table = work / "sounds.csv"
    write_csv(
        table, [{name: row.get(name, "") for name in columns} for row in rows if row["split"] != "test"]
    )
    return table


def distractors(data: Path) -> list[Row]:
    """Give each distractor a kind and a split. ESC-10's fold 3 and every third piece of music are the test split."""
    rows = _listed(data / "distractors" / "files.csv")
    music = sorted(row["file"] for row in rows if row["kind"] == "music")
    for row in rows:
        if row["kind"] == "music":
            row["split"] = ("train", "dev", "test", "train", "train", "test")[music.index(row["file"]) % 6]
        else:
            fold, source_id, _ = Path(row["file"]).stem.split("-")
            row["split"] = {"1": "train", "2": "dev" if int(source_id) % 2 else "train", "3": "test"}[fold]
            row["kind"] = "creature" if row["kind"] in _CREATURES else "ambience"
    return rows


def distractor_clips(data: Path, split: str) -> list[np.ndarray]:
    """Cut a split's distractors into clips of 5 s, the length of ESC-10's."""
    recordings = (audio.read(Path(row["file"])) for row in distractors(data) if row["split"] == split)
    return [
        samples[first : first + _CLIP_SAMPLES]
        for samples in recordings
        for first in range(0, len(samples) - _CLIP_SAMPLES + SAMPLE_RATE // 10, _CLIP_SAMPLES)
    ]


def _listed(table: Path) -> list[Row]:
    return [{**row, "file": str(table.parent.resolve() / row["file"])} for row in read_csv(table)]


def _write_replies(folder: Path) -> Iterator[Row]:
    for seed, name in enumerate(TRAINING_VOICES):
        voice, speaker, rng = Voice(name), Path(name).name, np.random.default_rng(seed)
        for number in track(range(_N_REPLIES), speaker, _N_REPLIES):
            file = f"{speaker}-{number:03}.flac"
            soundfile.write(folder / file, voice.reply(rng), SAMPLE_RATE)
            yield {"file": file, "kind": "reply", "speaker": speaker, "split": "train"}


def _write_pauses(spontaneous: Path, folder: Path) -> Iterator[Row]:
    """Join the pauses of each narrative. They hold real breaths, rustle and rooms, which pass for soft laughs."""
    rows = _listed(spontaneous / "files.csv")
    for number, row in enumerate(track(rows, "Finding pauses", len(rows))):
        samples = audio.read(Path(row["file"]))
        frame_levels = levels(samples)
        is_quiet = (
            maximum_filter1d(uniform_filter1d(frame_levels, 5), 15) < np.quantile(frame_levels, 0.9) / 6
        )
        edges = np.flatnonzero(np.diff(is_quiet, prepend=False, append=False)).reshape(-1, 2)
        pauses = [
            faded(samples[first * HOP_SAMPLES : stop * HOP_SAMPLES], 0.005, 0.005)
            for first, stop in edges
            if stop - first >= 0.3 * FRAME_RATE
        ]
        if sum(map(len, pauses)) > 3 * SAMPLE_RATE:
            joined, file = np.concatenate(pauses), f"pauses-{number:03}.flac"
            soundfile.write(folder / file, joined / np.abs(joined).max() / 2, SAMPLE_RATE)
            yield {"file": file, "kind": "pause", "speaker": file, "split": "train" if number % 10 else "dev"}
