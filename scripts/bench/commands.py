"""Every command with every learner, through the command line and from Python, on corpora of three shapes.

The audio is 35 minutes of a spliced corpus from a seed that nothing was tuned on: as its 11 s clips, cut into
one-second files, and joined into one long file a split. AdaBoost and the networks train for a short, fixed time.
Beside a command stands its floor: what decoding, FFTs and the model's arithmetic alone take on one core.
"""

import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile

import vocevt
from scripts.bench.harness import ROOT, VOCEVT, Bench, build_spliced, run_process, timed
from vocevt import audio
from vocevt.arrays import read_only
from vocevt.corpus import CORPORA
from vocevt.experiment.check import check
from vocevt.experiment.config import load_config
from vocevt.experiment.plan import Experiment
from vocevt.features.fft import N_FFT
from vocevt.frames import BLOCK_FRAMES, SAMPLE_RATE, count_frames
from vocevt.learners.stored import load_model
from vocevt.report.tables import print_table
from vocevt.runtime.parallel import parallel_map
from vocevt.store.tables import write_csv

MODELS = {
    "forest": {},
    "forest-tuned": {},
    "svm": {},
    "adaboost": {"model.iterations": 1000},
    "dnn": {"model.epochs": 1, "model.epoch_frames": 20_000},
    "sequence": {"model.epochs": 1, "model.epoch_frames": 50_000},
}
MODELS["sequence as blend"] = MODELS["sequence"] | {"model.type": "blend"}
SHAPES = {"clips": 11, "tiny": 1, "long": None}
STAGES = ("extract", "train", "tune-filter", "smooth", "evaluate", "importance", "select", "run")
FORESTS_ONLY = ("importance", "select")
"""Other models predict all of dev again for each feature, which would take longer than the rest together."""


@dataclass(frozen=True)
class _Case:
    """One config on one corpus."""

    name: str
    table: Path
    clip: Path
    out: Path
    is_first: bool
    """Of the configs on its corpus. Only that one times `init` and `check`, which no model changes."""

    @property
    def config(self) -> Path:
        return ROOT / "configs" / f"{self.name.split()[0]}.yaml"

    @property
    def sound(self) -> Path:
        return self.table.parent / "audio"

    @property
    def run(self) -> Path:
        return self.out / "run"

    @property
    def stages(self) -> list[str]:
        return [stage for stage in STAGES if self.name.startswith("forest") or stage not in FORESTS_ONLY]

    @property
    def changes(self) -> dict:
        corpus = {"corpus.format": "table", "corpus.path": self.table, "corpus.audio": self.sound}
        places = {"cache": self.out / "cache", "output": self.run}
        return corpus | MODELS[self.name] | {"filters": {"best": {"type": "best"}}} | places


def run(
    bench: Bench, shapes: Iterable[str] = SHAPES, models: Iterable[str] = MODELS, scale: float = 0.07
) -> None:
    work = bench.work / "commands"
    build_spliced(work / "spliced", scale=scale, seed=7)
    recordings = CORPORA["svc"](path=work / "spliced").load(work / "cache").recordings
    start_s = min(run_process([sys.executable, "-c", "import numba, pydantic.main"]).wall_s for _ in range(3))
    note = f"Floors are CPU seconds on one core. The CLI adds {start_s:.2f} s for Python, numba and pydantic."
    for shape in shapes:
        table, rows = _recut(recordings, work / shape, SHAPES[shape]), []
        for name in models:
            case = _Case(name, table, recordings[0].source, work / "out", is_first=not rows)
            for through, measure in (("CLI", _through_cli), ("Python", _through_python)):
                shutil.rmtree(case.out, ignore_errors=True)
                rows.append({"config": name, "through": through, **measure(case)})
            rows.append({"config": name, "through": "floor", **_floors(case)})
        print_table(f"{shape}: seconds by the clock", rows, digits=2, note=note)
    shutil.rmtree(work)


def _through_cli(case: _Case) -> dict[str, float]:
    sets = [word for key, value in case.changes.items() for word in ("--set", f"{key}={value}")]
    calls = {stage: [stage, case.config, "--quiet", *sets] for stage in case.stages}
    calls |= {"compare": ["compare", case.run], "report": ["report", case.run, "--quiet"]}
    for name, source in (("detect clip", case.clip), ("detect all", case.sound)):
        calls[name] = ["detect", source, "--model", case.run, "--out", case.run / "found", "--quiet"]
    if case.is_first:
        calls |= {"init": ["init", case.table.parent], "check": ["check", case.config, "--quiet", *sets]}
    return {name: run_process([VOCEVT, *map(str, words)]).wall_s for name, words in calls.items()}


def _through_python(case: _Case) -> dict[str, float]:
    def detect(paths):
        detector = vocevt.Detector.load(case.run)
        with vocevt.workers():
            return list(parallel_map(detector.detect, paths))

    calls = {stage: partial(vocevt.run, case.config, case.changes, command=stage) for stage in case.stages}
    calls |= {"compare": partial(vocevt.compare, case.run), "report": partial(vocevt.write_report, case.run)}
    calls["detect clip"] = partial(detect, [case.clip])
    calls["detect all"] = partial(detect, sorted(case.sound.iterdir()))
    if case.is_first:
        calls["init"] = partial(vocevt.draft_config, case.table.parent)
        calls["check"] = lambda: check(load_config(case.config, case.changes))
    return {name: timed(call)[1].wall_s for name, call in calls.items()}


def _floors(case: _Case) -> dict[str, float]:
    """That of `train` is predicting dev and test: learning has none."""
    experiment, model = (
        Experiment(load_config(case.config, case.changes)),
        load_model(case.run / "model").model,
    )
    frames = experiment.frames("dev")
    block = np.concatenate([frames.features(index) for index in range(len(frames.entries))])[:BLOCK_FRAMES]
    predict_frame_s = timed(model.predict, read_only(block))[1].cpu_s / len(block)
    # A frame takes two FFTs: for its spectrum, and for its autocorrelation.
    windows = np.ones((256, N_FFT), np.float32)
    fft_frame_s = 2 * min(timed(scipy.fft.rfft, windows)[1].wall_s for _ in range(20)) / len(windows)

    def from_audio(paths: list[Path], frame_s: float) -> float:
        lengths, cost = timed(lambda: [len(soundfile.read(path, dtype="int16")[0]) for path in paths])
        return cost.cpu_s + frame_s * sum(map(count_frames, lengths))

    files = sorted(case.sound.iterdir())
    n_predicted = sum(experiment.references[split].n_frames for split in experiment.predicted_splits)
    return {
        "extract": from_audio(files, fft_frame_s),
        "train": predict_frame_s * n_predicted,
        "detect clip": from_audio([case.clip], fft_frame_s + predict_frame_s),
        "detect all": from_audio(files, fft_frame_s + predict_frame_s),
    }


def _recut(recordings, folder, seconds: int | None):
    """Each split's audio end to end, cut into files of that length, with a table of events."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    rows = []
    for split in ("train", "dev", "test"):
        members = [recording for recording in recordings if recording.split == split]
        starts = np.cumsum([0, *(recording.n_samples for recording in members)])
        events = [
            (at + e[0], at + e[1], e[2]) for at, r in zip(starts, members, strict=False) for e in r.events
        ]
        samples = np.concatenate([audio.read(recording.source) for recording in members])
        length = seconds * SAMPLE_RATE if seconds else len(samples)
        for first in range(0, len(samples), length):
            name = f"{split}{first // length}.wav"
            soundfile.write(folder / "audio" / name, samples[first : first + length], SAMPLE_RATE)
            speaker = members[np.searchsorted(starts, first, "right") - 1].speaker
            spans = [
                {
                    "onset": max(a - first, 0) / SAMPLE_RATE,
                    "offset": min(b - first, length) / SAMPLE_RATE,
                    "label": c,
                }
                for a, b, c in events
                if a < first + length and b > first
            ]
            rows += [{"file": name, **span, "speaker": speaker, "split": split} for span in spans or [{}]]
    write_csv(folder / "events.csv", rows, ["file", "onset", "offset", "label", "speaker", "split"])
    return folder / "events.csv"
