"""Growing and predicting, beside LightGBM, scikit-learn, river and XGBoost. All on one thread."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from scripts.bench.harness import Bench, show, timed
from scripts.bench.peers import all_features, balanced_sample, lightgbm_boosted, lightgbm_forest
from vocevt.corpus.reference import Reference
from vocevt.learners.base import Training
from vocevt.learners.batch import predict_batch
from vocevt.metrics.frame import uaauc
from vocevt.runtime.parallel import allowed_cpus
from vocevt.store.scratch import Scratch


def run(bench: Bench) -> None:
    for part in (growing, accuracy, long_context, continuing, prediction):
        part(bench)


@cache
def grow(bench: Bench, config: str, n_trees: int | None = None):
    """The model, and the median cost from cached features on: balancing, binning and growing."""
    experiment, folder = bench.experiment(config), bench.work / "scratch"
    learner = experiment.learner.model_copy(update={"trees": n_trees} if n_trees else {})
    train, dev = experiment.frames("train"), experiment.frames("dev")
    costs = []
    for _ in range(3):  # the first also loads the kernels, and the features from disk
        shutil.rmtree(folder, ignore_errors=True)
        arrays, cost = timed(learner.fit, Training(train, dev, 0, Scratch(folder)))
        costs.append(cost)
    shutil.rmtree(folder)
    return learner.load(arrays), sorted(costs, key=lambda cost: cost.cpu_s)[1]


def growing(bench: Bench) -> None:
    from sklearn.ensemble import RandomForestClassifier

    ours, (features, labels, weights) = grow(bench, "forest")[1], balanced_sample(bench)
    lightgbm_s = lightgbm_forest(bench, 100)[0].cpu_s
    two_trees = RandomForestClassifier(2, max_features=47, min_samples_split=300, random_state=0)
    sklearn_s = 50 * timed(two_trees.fit, features, labels, weights)[1].cpu_s
    show(f"forest.yaml, 100 trees of {len(labels)} frames, CPU s", ours.cpu_s)
    show("LightGBM's forest, 100 rounds, CPU s", lightgbm_s)
    show("scikit-learn's forest, scaled from 2 trees, CPU s", sklearn_s)
    show("times as fast as LightGBM", lightgbm_s / ours.cpu_s, at_least=20)
    show("times as fast as scikit-learn", sklearn_s / ours.cpu_s, at_least=100)
    ours_us = ours.cpu_s / 100 / len(labels) * 1e6
    show("forest.yaml, microseconds a frame and tree", ours_us)
    for name, river_us in _river(features, labels).items():
        show(f"river's {name}, microseconds a frame and tree", river_us)
        show(f"times as fast as {name}", river_us / ours_us)


def _river(features, labels, n_frames=5000, n_trees=10) -> dict[str, float]:
    from river.forest import AMFClassifier, ARFClassifier

    rows = [(dict(enumerate(features[at].tolist())), int(labels[at])) for at in range(n_frames)]
    forests = {
        "ARF": ARFClassifier(n_trees, max_features=47, grace_period=300, lambda_value=1, seed=0),
        "AMF": AMFClassifier(n_trees, seed=0),
    }
    costs = {
        name: timed(lambda forest: [forest.learn_one(*row) for row in rows], forest)[1]
        for name, forest in forests.items()
    }
    return {name: cost.cpu_s / n_frames / n_trees * 1e6 for name, cost in costs.items()}


def accuracy(bench: Bench) -> None:
    for n_trees in (10, 30, 100):
        model, cost = grow(bench, "forest", n_trees)
        show(
            f"forest.yaml, {n_trees} trees in {cost.cpu_s:.1f} CPU s, test UAAUC",
            _score(bench, "forest", model),
        )
        cost, score = lightgbm_forest(bench, n_trees)
        show(f"LightGBM, {n_trees} rounds in {cost.cpu_s:.1f} CPU s, test UAAUC", score)


def long_context(bench: Bench) -> None:
    """The tuned forest beside LightGBM on the same features and frames. Only our time includes making them."""
    model, ours = grow(bench, "forest-tuned")
    score = _score(bench, "forest-tuned", model)
    show(f"forest-tuned.yaml in {ours.cpu_s:.1f} CPU s, test UAAUC", score, at_least=0.955)
    show("its first forest alone", _score(bench, "forest-tuned", model.first))
    for mode, peer, n_rounds in (
        ("forest", lightgbm_forest, 30),
        ("boosting", lightgbm_boosted, 100),
        ("boosting", lightgbm_boosted, 200),
    ):
        theirs, their_score = peer(bench, n_rounds, "forest-tuned")
        show(f"LightGBM's {mode}, {n_rounds} rounds in {theirs.cpu_s:.1f} CPU s, test UAAUC", their_score)
        show("  ours less that", score - their_score, at_least=0)
        show("  our share of its CPU time", ours.cpu_s / theirs.cpu_s, at_most=0.5)


def continuing(bench: Bench, n_parts: int = 4) -> None:
    """The tuned forest learns from each quarter of the training speakers in turn."""
    experiment, arrays, scores = bench.experiment("forest-tuned"), None, [0.5]
    learner, train = experiment.learner, experiment.corpus.split("train")
    speakers = sorted({recording.speaker for recording in train})
    for part in range(n_parts):
        recordings = tuple(recording for recording in train if recording.speaker in speakers[part::n_parts])
        frames = experiment.cache.frameset(Reference(experiment.corpus.classes, recordings))
        with tempfile.TemporaryDirectory(dir=bench.work) as folder:
            training = Training(frames, experiment.frames("dev"), 0, Scratch(Path(folder)))
            arrays = learner.learn_more(training, arrays) if arrays else learner.fit(training)
        scores.append(_score(bench, "forest-tuned", learner.load(arrays)))
        size_mb = sum(array.nbytes for array in arrays.values()) / 1e6
        show(
            f"after {part + 1} of {n_parts} parts, {size_mb:.0f} MB, test UAAUC",
            scores[-1],
            at_least=scores[-2],
        )
    at_once = _score(bench, "forest-tuned", grow(bench, "forest-tuned")[0])
    show(f"less that of training at once, {at_once:.4f}", scores[-1] - at_once, at_least=-0.003)


def _score(bench: Bench, config: str, model) -> float:
    test = bench.experiment(config).frames("test")
    return uaauc(
        np.concatenate([predict_batch(model, test, batch) for batch in test.batches()]), test.reference
    )


def prediction(bench: Bench) -> None:
    import xgboost

    model, (features, labels, weights) = grow(bench, "forest")[0], balanced_sample(bench)
    n_leaves = len(model.nodes) // 2 // model.n_trees
    settings = {
        "objective": "multi:softprob",
        "num_class": 3,
        "num_parallel_tree": 33,
        "max_leaves": n_leaves,
        "max_depth": 0,
        "grow_policy": "lossguide",
        "colsample_bynode": 1 / 3,
        "subsample": 0.632,
        "max_bin": 32,
        "nthread": allowed_cpus(),
    }
    booster = xgboost.train(settings, xgboost.DMatrix(features, labels, weight=weights), 1)
    booster.set_param("nthread", 1)
    dev = all_features(bench.experiment("forest").frames("dev"))
    ours, theirs = (
        min(timed(predict, dev)[1].cpu_s for _ in range(3)) / len(dev) / n_trees * 1e9
        for predict, n_trees in ((model.predict, model.n_trees), (booster.inplace_predict, 99))
    )
    show(f"forest.yaml, {n_leaves} leaves a tree, from float features, ns a frame and tree", ours)
    show("XGBoost, 99 trees of as many leaves, ns a frame and tree", theirs)
    show("times as fast as XGBoost", theirs / ours, at_least=3)
