"""Permutation importance beside predicting and scoring again, and what selection costs and saves."""

import shutil

import numpy as np
from sklearn.metrics import roc_auc_score

from scripts.bench.harness import Bench, show, timed
from scripts.bench.peers import all_features
from vocevt.importance.trees import tree_losses
from vocevt.learners.forest.model import Forest, pack_trees, unpack_trees
from vocevt.learners.predicting import StoredModel, predict_frames
from vocevt.learners.stored import load_model
from vocevt.metrics.frame import auc
from vocevt.report.results import read_table
from vocevt.store.scratch import Scratch


def run(bench: Bench) -> None:
    bench.command("run", "forest", "--force")
    experiment, scratch = bench.experiment("forest"), Scratch(bench.work / "scratch")
    dev, folder = experiment.frames("dev"), experiment.folder.path / "model"
    stored, singles = (
        StoredModel(folder, experiment.model_stage.key),
        [[column] for column in range(dev.n_features)],
    )
    shutil.rmtree(scratch.folder, ignore_errors=True)
    ours_s = timed(tree_losses, stored, dev, [singles], 0, scratch)[1].cpu_s
    shutil.rmtree(scratch.folder)
    show(f"{stored.model.n_trees} trees, {dev.n_features} features, all of dev, CPU s", ours_s)
    scorers = {"scikit-learn's AUC": lambda scores, truth: roc_auc_score(truth, scores), "vocevt's AUC": auc}
    for name, score in scorers.items():
        slow_s = _again(load_model(folder).arrays, dev, score) * stored.model.n_trees * dev.n_features
        show(f"predicting and scoring again with {name}, scaled from 12, CPU s", slow_s)
        show("times as fast", slow_s / ours_s, at_least=50)
    selection(bench)
    other_models(bench)


def other_models(bench: Bench) -> None:
    """Time the whole command with two jobs. The plain way predicts dev once for each feature and group."""
    for config in ("svm", "adaboost", "dnn"):
        bench.command("extract", config)
        bench.command("train", config)
        experiment = bench.experiment(config)
        stored = StoredModel(experiment.folder.path / "model", experiment.model_stage.key)
        experiment.folder.discard(experiment.importance_stage, why="it is timed again")
        cost = bench.command("importance", config, "--jobs", "2")
        n_sets = len(experiment.columns) + len(set(experiment.cache.extractor.groups))
        plain_s = n_sets * timed(predict_frames, stored, experiment.frames("dev"))[1].cpu_s
        show(f"{config}: s by the clock, in {cost.peak_mb:.0f} MB", cost.wall_s)
        show(
            f"{config}: {plain_s:.0f} CPU s of predicting again (scaled from 1), over {cost.cpu_s:.0f}",
            plain_s / cost.cpu_s,
        )


def _again(arrays, dev, score, n_tries=12) -> float:
    """CPU seconds for one tree and one feature."""
    features, rng = all_features(dev), np.random.default_rng(0)
    trees = [
        Forest.of(arrays | pack_trees([tree]), majority=False) for tree in unpack_trees(arrays)[:n_tries]
    ]
    donors = rng.permutation(len(features))

    def permute_each():
        for tree, column in zip(trees, rng.permutation(dev.n_features), strict=False):
            kept = features[:, column].copy()
            features[:, column] = kept[donors]
            posteriors = tree.predict(features)
            features[:, column] = kept
            for row, truth in enumerate(dev.reference.truth):
                score(posteriors[:, row + 1], truth)

    return timed(permute_each)[1].cpu_s / len(trees)


def selection(bench: Bench) -> None:
    shutil.rmtree(bench.work / "selection", ignore_errors=True)
    bench.command("run", "forest", "--jobs", "1", name="selection", sets=("select.top=10",))
    for row in read_table(bench.work / "selection" / "reports" / "selection.csv"):
        if row["split"] == "test":
            show(
                f"{row['n_features']} features, {row['train_s']:.1f} s to train, {row['filter']}: test UAAUC",
                row["uaauc"],
            )
