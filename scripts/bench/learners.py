"""Accuracy, time and memory of every learner, with every filter. Each learner has one function."""

import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scripts.bench.harness import Bench, Cost, show, timed
from vocevt import audio
from vocevt.features.frameset import FrameSet
from vocevt.filters import FILTERS
from vocevt.frames import SAMPLE_RATE, Excerpt
from vocevt.learners.base import Training
from vocevt.learners.stored import load_model
from vocevt.metrics.frame import uaauc
from vocevt.report.results import read_table
from vocevt.runtime import parallel
from vocevt.store.scratch import Scratch

PEER_FRAMES = 120_000
PEER_ROUNDS = 1000
CONTEXT_FRAMES = 8
EVERY_FILTER = tuple(f"filters.{name}={{type: {name}}}" for name in FILTERS)


def run(bench: Bench) -> None:
    for learner in (
        forest,
        tuned_forest,
        svm,
        adaboost,
        adaboost_against_lightgbm,
        dnn,
        sequence,
        tuned_forest_against_the_rest,
    ):
        learner(bench)


def forest(bench: Bench) -> None:
    _train_and_score(bench, "forest", uaauc_at_least=0.847)


def tuned_forest(bench: Bench) -> None:
    _train_and_score(bench, "forest-tuned", uaauc_at_least=0.955, megabytes_at_most=1000)


def tuned_forest_against_the_rest(bench: Bench) -> None:
    """Compare the runs that `tuned_forest`, `adaboost` and `dnn` left."""
    ours = _test_uaaucs(bench, "forest-tuned")["raw"]
    for config in ("adaboost", "dnn"):
        show(
            f"forest-tuned: raw test UAAUC less {config}'s",
            ours - _test_uaaucs(bench, config)["raw"],
            at_least=0,
        )
    ours_s, dnn_s = (float(_cpu_file(bench, config).read_text()) for config in ("forest-tuned", "dnn"))
    show("forest-tuned: share of dnn's CPU time in train", ours_s / dnn_s, at_most=1 / 8)


def svm(bench: Bench) -> None:
    _train_and_score(bench, "svm", uaauc_at_least=0.837)


def adaboost(bench: Bench) -> None:
    _train_and_score(bench, "adaboost", uaauc_at_least=0.936, minutes_at_most=20)


def adaboost_against_lightgbm(bench: Bench) -> None:
    """CPU time to reach LightGBM's dev UAAUC. Ours includes scoring dev as it goes; the peer's does not."""
    train, dev = map(bench.experiment("adaboost").frames, ("train", "dev"))
    booster, peer = timed(_train_lightgbm, train)
    with parallel.workers():
        posteriors = parallel.parallel_map(
            lambda index: booster.predict(_stack(dev, index), num_threads=1), range(len(dev.entries))
        )
        target = uaauc(np.concatenate(list(posteriors)), dev.reference)
    show(f"LightGBM, 8 leaves, 17 frames, {PEER_ROUNDS} rounds: dev UAAUC", target)
    show("  CPU seconds", peer.cpu_s)
    bench.command("train", "adaboost", sets=EVERY_FILTER)  # with fewer filters, it would remove the reports
    whole = read_table(bench.work / "adaboost" / "reports" / "training.csv")
    iterations = int(next((row for row in whole if row["dev_uaauc"] >= target), whole[-1])["iteration"])
    curve, ours = _fit(bench, "adaboost", iterations=iterations)
    show(f"adaboost, {iterations} iterations: dev UAAUC", curve[-1]["dev_uaauc"], at_least=target)
    show("  CPU seconds", ours.cpu_s, at_most=peer.cpu_s / 2)


def dnn(bench: Bench) -> None:
    _train_and_score(bench, "dnn", uaauc_at_least=0.927, minutes_at_most=10)
    _show_feeding(bench, "dnn")


def sequence(bench: Bench) -> None:
    _train_and_score(bench, "sequence", uaauc_at_least=0.985, minutes_at_most=10)
    _show_feeding(bench, "sequence")
    trained = load_model(bench.work / "sequence" / "model")

    def detect(paths: list[Path]) -> float:
        n_samples = 0
        for samples in map(audio.read, paths):
            trained.model.predict(trained.extractor.extract(Excerpt.whole(samples)))
            n_samples += len(samples)
        return n_samples / SAMPLE_RATE

    paths = [recording.source for recording in bench.experiment("sequence").corpus.split("test")]
    with parallel.workers(1):
        detect(paths[:1])
        audio_s, cost = timed(detect, paths)
    show("sequence: audio to posteriors, times real time on one core", audio_s / cost.cpu_s, at_least=1000)


def _train_and_score(
    bench: Bench,
    config: str,
    uaauc_at_least: float,
    minutes_at_most: float | None = None,
    megabytes_at_most: float = 2000,
) -> None:
    """The cost of `train` includes the raw posteriors of dev and test. A finished run is trained again."""
    shutil.rmtree(bench.work / config, ignore_errors=True)
    bench.command("extract", config)
    cost = bench.command("train", config, "--jobs", "2")
    bench.command("run", config, sets=EVERY_FILTER)
    show(f"{config}: minutes to train on two cores", cost.wall_s / 60, at_most=minutes_at_most)
    show(f"{config}: CPU minutes", cost.cpu_s / 60)
    show(f"{config}: peak memory, MB", cost.peak_mb, at_most=megabytes_at_most)
    _cpu_file(bench, config).write_text(str(cost.cpu_s))
    for name, score in _test_uaaucs(bench, config).items():
        show(f"{config}: test UAAUC, {name}", score, at_least=uaauc_at_least if name == "raw" else None)


def _cpu_file(bench: Bench, config: str) -> Path:
    return bench.work / f"{config}-train-cpu-s.txt"


def _test_uaaucs(bench: Bench, config: str) -> dict[str, float]:
    rows = read_table(bench.work / config / "reports" / "metrics.csv")
    return {row["filter"]: row["uaauc"] for row in rows if row["split"] == "test"}


def _show_feeding(bench: Bench, config: str) -> None:
    """Drawing, cutting and augmenting batches in one epoch, and packing the splits, which is done once."""
    from vocevt.learners.networks.training import Trainer

    spent = dict.fromkeys(("draw", "run_epoch", "pack"), 0.0)

    def clocked(owner, name):
        function = getattr(owner, name)

        def call(*arguments):
            before = time.process_time()
            result = function(*arguments)
            spent[name] += time.process_time() - before
            return result

        return mock.patch.object(owner, name, call)

    with clocked(Trainer, "draw"), clocked(Trainer, "run_epoch"), clocked(FrameSet, "pack"):
        _fit(bench, config, epochs=1)
    packing = spent["pack"] / len(load_model(bench.work / config / "model").arrays["curve"])
    share = (spent["draw"] + packing) / (spent["run_epoch"] + packing)
    show(f"{config}: share of training spent feeding data", share, at_most=0.15)


def _fit(bench: Bench, config: str, **changes) -> tuple[list, Cost]:
    """The config's learner on one thread: its curve and its cost."""
    experiment = bench.experiment(config)
    learner = experiment.learner.model_copy(update=changes)
    train, dev = map(experiment.frames, ("train", "dev"))
    with tempfile.TemporaryDirectory(dir=bench.work) as folder, parallel.workers(1):
        arrays, cost = timed(learner.fit, Training(train, dev, 0, Scratch(Path(folder))))
    return learner.curve(arrays), cost


def _stack(frames: FrameSet, index: int, rows=slice(None)) -> np.ndarray:
    padded = np.pad(frames.features(index), ((CONTEXT_FRAMES, CONTEXT_FRAMES), (0, 0)), "edge")
    windows = sliding_window_view(padded.ravel(), (2 * CONTEXT_FRAMES + 1) * frames.n_features)
    return windows[:: frames.n_features][rows].copy()


def _train_lightgbm(train: FrameSet):
    import lightgbm

    labels, starts, rng = train.reference.labels, train.reference.starts, np.random.default_rng(0)
    n_classes = len(train.reference.classes) + 1
    drawn = [
        rng.permutation(np.flatnonzero(labels == label))[: PEER_FRAMES // n_classes]
        for label in range(n_classes)
    ]
    chosen = np.sort(np.concatenate(drawn))
    pieces = enumerate(np.split(chosen, chosen.searchsorted(starts[1:-1])))
    stacked = np.concatenate([_stack(train, index, frames - starts[index]) for index, frames in pieces])
    settings = {
        "objective": "multiclass",
        "num_class": n_classes,
        "num_leaves": 8,
        "max_bin": 32,
        "feature_fraction": 0.1,
        "force_col_wise": True,
        "num_threads": 1,
        "verbose": -1,
    }
    return lightgbm.train(settings, lightgbm.Dataset(stacked, labels[chosen], params=settings), PEER_ROUNDS)
