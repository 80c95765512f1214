"""The peers of the forest pipeline, each run once however many benchmarks compare with it."""

from functools import cache
from pathlib import Path

import numpy as np

from scripts.bench.harness import Bench, Cost, timed
from vocevt.learners.balancing import Balancing, class_weights
from vocevt.metrics.frame import uaauc


def all_features(frames):
    return np.concatenate([frames.features(index) for index in range(len(frames.entries))])


@cache
def balanced_sample(bench: Bench, config: str = "forest"):
    """The frames that a tree of that config draws from all speakers, in memory: features, labels and weights."""
    experiment = bench.experiment(config)
    train, step = experiment.frames("train"), experiment.learner.frame_step
    balancing = Balancing.of(train.reference, step, experiment.learner.garbage_ratio)
    frames = np.sort(balancing.draw(np.arange(balancing.n_sub_batches), np.random.default_rng(0)))
    labels = balancing.labels[frames]
    return train.take(frames * step), labels, class_weights(balancing.totals)[labels]


@cache
def lightgbm_forest(bench: Bench, n_rounds: int, config: str = "forest") -> tuple[Cost, float]:
    """What training costs in forest mode, with trees like that config's, and the test UAAUC."""
    trees = {
        "forest": {"num_leaves": 1300, "feature_fraction_bynode": 1 / 3},
        "forest-tuned": {"num_leaves": 3000, "feature_fraction_bynode": 0.115, "min_data_in_leaf": 8},
    }
    settings = {
        **trees[config],
        "boosting": "rf",
        "bagging_fraction": 0.632,
        "bagging_freq": 1,
        "force_row_wise": True,  # twice as fast here as by columns
    }
    return _lightgbm(bench, config, settings, n_rounds)


def lightgbm_boosted(bench: Bench, n_rounds: int, config: str) -> tuple[Cost, float]:
    """The same for gradient boosting, with LightGBM's default trees and learning rate."""
    return _lightgbm(bench, config, {"feature_fraction": 0.3, "force_col_wise": True}, n_rounds)


def _lightgbm(bench: Bench, config: str, settings: dict, n_rounds: int) -> tuple[Cost, float]:
    import lightgbm

    features, labels, weights = balanced_sample(bench, config)
    shared = {
        "objective": "multiclass",
        "num_class": int(labels.max()) + 1,
        "max_bin": 32,
        "num_threads": 1,
        "verbose": -1,
    }
    model, training = timed(
        lightgbm.train, shared | settings, lightgbm.Dataset(features, labels, weight=weights), n_rounds
    )
    test = bench.experiment(config).frames("test")
    posteriors = [model.predict(np.concatenate(test.read(batch)), num_threads=1) for batch in test.batches()]
    return training, uaauc(np.concatenate(posteriors).astype(np.float32), test.reference)


@cache
def opensmile_extraction(bench: Bench) -> Cost:
    """The challenge's own config with its nine-frame statistics, and no output."""
    import opensmile
    from opensmile.core.lib import OpenSMILE

    original = next(Path(opensmile.__file__).parent.rglob("IS13_ComParE_Voc.conf"))
    config = bench.work / "opensmile.conf"
    config.write_text(_without_sink(original.read_text(errors="replace")))

    def extract_all():
        for path in sorted((bench.corpus / "data").glob("*.wav")):
            smile = OpenSMILE()
            smile.initialize(str(config), {"I": str(path), "stack": "9", "stackC": "4"}, loglevel=0)
            smile.run()
            smile.free()

    return timed(extract_all)[1]


def _without_sink(config: str) -> str:
    """A null sink reads the frames in place of the ARFF writer, so all 141 features are still made."""
    before, _, sink = config.partition("[arffout:cArffSink]")
    reader = next(line for line in sink.splitlines() if line.startswith("reader.dmLevel"))
    return before.replace("type=cArffSink", "type=cNullSink") + f"[arffout:cNullSink]\n{reader}\n"
