"""Every command with every learner, through the command line and from Python, on corpora of three shapes.

The audio is 35 minutes of a corpus from a seed that nothing was tuned on: as its 11 s clips, cut into
one-second files, and joined into one long file a split. AdaBoost and the networks train for a short, fixed time.
Beside a command stands its floor: what decoding, FFTs and the model's arithmetic alone take on one core.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import vocevt
from scripts.bench import corpus, floors
from scripts.bench.harness import ROOT, VOCEVT, Bench, run_process, timed
from vocevt import audio
from vocevt.corpus import CORPORA
from vocevt.experiment.check import check
from vocevt.experiment.config import load_config
from vocevt.experiment.plan import Experiment
from vocevt.frames import SAMPLE_RATE
from vocevt.learners.stored import load_model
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
NETWORKS, NOT_FOR_NETWORKS = ("dnn", "sequence"), ("importance", "select")
"""A network's importance would take longer than the rest together."""


@dataclass(frozen=True)
class _Case:
    """One config on one corpus."""

    name: str
    table: Path
    clip: Path
    out: Path
    is_first: bool
    """Of the configs on its corpus. Only that one times the commands that no model changes."""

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
        return [
            stage for stage in STAGES if not (self.name.startswith(NETWORKS) and stage in NOT_FOR_NETWORKS)
        ]

    @property
    def changes(self) -> dict:
        files = {"corpus.format": "table", "corpus.path": self.table, "corpus.audio": self.sound}
        places = {"cache": self.out / "cache", "output": self.run}
        return files | MODELS[self.name] | {"filters": {"best": {"type": "best"}}} | places


def run(
    bench: Bench, shapes: Iterable[str] = SHAPES, models: Iterable[str] = MODELS, scale: float = 0.07
) -> None:
    work = bench.work / "commands"
    corpus.build(work / "clips-source", scale=scale, seed=7)
    recordings = CORPORA["svc"](path=work / "clips-source").load(work / "cache").recordings
    start_s = floors.start_up_s()
    note = f"Floors are CPU seconds on one core. The CLI adds {start_s:.2f} s for Python, numba and pydantic."
    for shape in shapes:
        table, rows = recut(recordings, work / shape, SHAPES[shape]), []
        for name in models:
            case = _Case(name, table, recordings[0].source, work / "out", is_first=not rows)
            for through, measure in (("CLI", _through_cli), ("Python", _through_python)):
                shutil.rmtree(case.out, ignore_errors=True)
                rows.append({"config": name, "through": through, **measure(case)})
            rows.append({"config": name, "through": "floor", **_floors(case)})
        print(
            f"  {shape}: seconds by the clock. {note}\n{pd.DataFrame(rows).round(2).to_string(index=False, na_rep='')}",
            flush=True,
        )
    shutil.rmtree(work)


def forest(bench: Bench) -> None:
    run(bench, models=["forest"])


def _through_cli(case: _Case) -> dict[str, float]:
    sets = [word for key, value in case.changes.items() for word in ("--set", f"{key}={value}")]
    calls = {stage: [stage, case.config, "--quiet", *sets] for stage in case.stages}
    calls |= {"compare": ["compare", case.run], "report": ["report", case.run, "--quiet"]}
    for name, source in (("detect clip", case.clip), ("detect all", case.sound)):
        calls[name] = ["detect", source, "--model", case.run, "--out", case.out / name, "--quiet"]
    scoring = ["--model", case.run, "--split", "test", "--out", case.out / "scored"]
    calls["score"] = ["score", case.config, "--quiet", *sets, *scoring]
    if case.is_first:
        calls |= {"init": ["init", case.table.parent], "check": ["check", case.config, "--quiet", *sets]}
        found = [case.sound, "--events", case.out / "detect all", "--quiet"]
        calls["count"] = ["count", *found]
        calls["review"] = ["review", *found, "--out", case.out / "review.html"]
        calls["cut"] = ["cut", *found, "--out", case.out / "clean", "--mute"]
    return {name: run_process([VOCEVT, *map(str, words)]).wall_s for name, words in calls.items()}


def _through_python(case: _Case) -> dict[str, float]:
    calls = {stage: partial(vocevt.run, case.config, case.changes, command=stage) for stage in case.stages}
    calls |= {"compare": partial(vocevt.compare, case.run), "report": partial(vocevt.write_report, case.run)}
    for name, source in (("detect clip", case.clip), ("detect all", case.sound)):
        calls[name] = partial(vocevt.detect, source, model=case.run, out=case.out / name)
    calls["score"] = partial(
        vocevt.score, case.config, case.changes, model=case.run, split="test", out=case.out / "scored"
    )
    if case.is_first:
        calls["init"] = partial(vocevt.draft_config, case.table.parent)
        calls["check"] = lambda: check(load_config(case.config, case.changes))
        found = (case.sound, case.out / "detect all")
        calls["count"] = partial(vocevt.count, *found)
        calls["review"] = partial(vocevt.review, *found, out=case.out / "review.html")
        calls["cut"] = partial(vocevt.cut, *found, out=case.out / "clean", mute=True)
    return {name: timed(call)[1].wall_s for name, call in calls.items()}


def _floors(case: _Case) -> dict[str, float]:
    """That of `train` is predicting dev and test: learning has none."""
    experiment, files = Experiment(load_config(case.config, case.changes)), sorted(case.sound.iterdir())
    frame_s = floors.predicting_s(load_model(case.run / "model").model, experiment.frames("dev"))
    n_predicted = sum(experiment.references[split].n_frames for split in experiment.predicted_splits)
    return {
        "extract": floors.from_audio_s(files),
        "train": frame_s * n_predicted,
        "detect clip": floors.from_audio_s([case.clip], frame_s),
        "detect all": floors.from_audio_s(files, frame_s),
    }


def recut(recordings, folder, seconds: int | None):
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
