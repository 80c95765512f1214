"""Add samples of what this release stores: `python -m tests.stored.make RELEASE [MODEL]...`, by default of all models.

The name `score` stands for a folder that `score` wrote. A sample is never changed after.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import vocevt
from vocevt.filters import FILTERS
from vocevt.learners import LEARNERS
from vocevt.synthesis.demo import write_demo_corpus

FOLDER = Path(__file__).parent
CLIP, POSTERIORS = "clip.flac", "posteriors.npz"
STEP_FRAMES = 4
SCORE = "score"

_FEW = ["mfcc1", "mfcc2_std", "log_energy", "log_energy_std", "voicing_mean", "f0_delta"]
_MODELS = {
    "online-forest": {"model": {"trees": 4, "frames_per_split": 100}, "columns": None},
    "linear-svm": {"model": {"costs": [0.1]}},
    "adaboost-mh": {"model": {"iterations": 30, "pairs_per_tree": 1024, "context_frames": 2}},
    "dnn": {"model": {"layers": 2, "units": 8, "context_frames": 2, "epochs": 1, "learning_rate": 0.02}},
    "sequence": {
        "model": {
            "channels": 8,
            "layers": 2,
            "epochs": 1,
            "epoch_frames": 60_000,
            "learning_rate": 0.04,
            "convolve_bands": False,
        },
        "features": {"type": "log-mel", "bands": 8},
        "columns": ["mel1", "mel3", "mel5", "mel7"],
    },
}
_MODELS["probe"] = {"model": {"units": 4, "penalty": 0.01}}
_MODELS["blend"] = {"model": {**_MODELS["sequence"]["model"], "linear_cost": 0.01}}
_MODELS["stacked-forests"] = {
    "model": {
        "trees": 4,
        "second_trees": 2,
        "frames_per_split": 100,
        "frame_step": 4,
        "reservoir_frames": 60,
    },
    "model.type": "online-forest",
    "features": {"type": "long-context"},
    "columns": None,
}
_FILTERS = {
    "genetic": {"population": 8, "generations": 2, "context_frames": 16},
    "least-squares": {"context_frames": 8},
    "stacked": {"context_frames": 2, "units": 4, "layers": 1, "epochs": 1},
}
_WITH_FILTERS, _WITH_REPORTS = "online-forest", ("linear-svm", "adaboost-mh")


def make(target: Path, names: list[str]) -> None:
    write_demo_corpus(Path("corpus"), n_clips=20)
    Path("empty.yaml").write_text("corpus: {format: svc, path: corpus}")
    # The audio is kept too, since the synthesis may change.
    if not (target / CLIP).exists():
        samples, rate = soundfile.read("corpus/data/S0001.wav", dtype="int16")
        soundfile.write(target / CLIP, samples[2 * rate : 4 * rate], rate)
    expected = dict(np.load(target / POSTERIORS)) if (target / POSTERIORS).exists() else {}
    for name in names:
        (target / name).mkdir()
        if name == SCORE:
            _make_score(target)
            continue
        changes = {"columns": _FEW, **_MODELS.get(name, {}), "output": name}
        changes.setdefault("model.type", name)
        filters = {
            kind: {"type": kind, **_FILTERS.get(kind, {})} for kind in FILTERS if name == _WITH_FILTERS
        }
        vocevt.run("empty.yaml", {**changes, "filters": filters}, jobs=1)
        patterns = ["model/*", "filters/**/*.json", "filters/**/*.safetensors"]
        if name in _WITH_REPORTS:
            patterns += ["config.yaml", ".stages/metrics.json", "reports/*.*"]
        _keep(name, patterns, target)
        for kind in ("raw", *filters):
            found = vocevt.Detector.load(name, kind).detect(target / CLIP)
            expected[f"{name}.{kind}"] = found.posteriors[::STEP_FRAMES]
    np.savez_compressed(target / POSTERIORS, **expected)


def _make_score(target: Path) -> None:
    write_demo_corpus(Path("other"), n_clips=3, seed=1)
    model = shutil.copytree(FOLDER / "0.2.0/linear-svm", Path("svm"))
    vocevt.score("empty.yaml", {"corpus.path": "other", "cache": "cache"}, model=model, out=SCORE, jobs=1)
    _keep(SCORE, [".stages/metrics.json", "reports/*.*"], target)


def _keep(name: str, patterns: list[str], target: Path) -> None:
    for path in (path for pattern in patterns for path in Path(name).glob(pattern)):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / path)


if __name__ == "__main__":
    new = (FOLDER / sys.argv[1]).absolute()
    new.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        make(new, sys.argv[2:] or [*{**LEARNERS, **_MODELS}, SCORE])
