from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.builders import make_frameset, planted
from vocevt.errors import ConfigError
from vocevt.importance import any_model
from vocevt.importance.ranking import choose_groups, rank_features
from vocevt.importance.trees import draw_donors
from vocevt.learners import LEARNERS
from vocevt.learners.base import Training
from vocevt.learners.forest.model import Forest, pack_trees, unpack_trees
from vocevt.learners.predicting import StoredModel
from vocevt.learners.stored import TrainedModel, save_model
from vocevt.store.scratch import Scratch

GROUPS = {"signal": [0, 1], "some noise": [2, 5, 7]}


def train(folder, dev, kind="online-forest", **settings):
    learner = LEARNERS[kind](**settings)
    arrays = learner.fit(Training(planted(folder, "train"), dev, 0, Scratch(folder / "training")))
    save_model(folder, TrainedModel(learner, arrays, dev.reference.classes, None, {}, dev.names, "key"))
    return StoredModel(folder, "key"), arrays


def aucs(model, features, truth):
    posteriors = model.predict(features)
    return np.array(
        [roc_auc_score(row[row >= 0], posteriors[row >= 0, k + 1]) for k, row in enumerate(truth)]
    )


def slow_losses(model, features, truth, sets, donors):
    losses = []
    for columns in sets:
        permuted = features.copy()
        permuted[:, columns] = features[donors][:, columns]
        losses.append(aucs(model, features, truth) - aucs(model, permuted, truth))
    return losses


def table(rows, kind, names, column):
    by_name = {(row[kind], row["class"]): row[column] for row in rows}
    return [[by_name[name, label] for label in ("class0", "class1")] for name in names]


@pytest.fixture
def dev(tmp_path):
    """With some unscored frames."""
    plain = planted(tmp_path, "dev", n_recordings=7)
    labels = plain.reference.labels.reshape(7, -1).copy()
    labels[2, 40:90] = -1
    features = [plain.features(index).copy() for index in range(7)]
    return make_frameset(tmp_path / "dev", features, labels, plain.reference.classes, "dev")


def test_a_forests_importance_equals_predicting_and_scoring_again(tmp_path, dev):
    stored, arrays = train(tmp_path, dev, trees=6, frames_per_split=30)
    singles, groups = rank_features(stored, dev, GROUPS, 1, 3, Scratch(tmp_path / "s"))
    features = np.concatenate([dev.features(index) for index in range(7)])
    sets = [*([column] for column in range(12)), *GROUPS.values()]
    slow = np.array(
        [
            slow_losses(
                Forest.of(arrays | pack_trees([tree]), majority=False),
                features,
                dev.reference.truth,
                sets,
                draw_donors(3, number, len(features)),
            )
            for number, tree in enumerate(unpack_trees(arrays))
        ]
    )
    for column, expected in [("importance", slow.mean(0)), ("standard_error", slow.std(0, ddof=1) / 6**0.5)]:
        found = table(singles, "feature", dev.names, column) + table(groups, "group", GROUPS, column)
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("task_values", [10**9, 10_000], ids=["one task", "many tasks"])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("linear-svm", {}),
        ("adaboost-mh", {"iterations": 60, "context_frames": 2, "learning_rate": 0.3}),
        ("dnn", {"layers": 2, "units": 8, "context_frames": 2, "epochs": 1}),
        ("probe", {"context_frames": 2, "units": 4}),
        ("sequence", {"layers": 1, "channels": 4, "epochs": 1}),
    ],
)
def test_other_models_importance_equals_predicting_and_scoring_again(
    tmp_path, monkeypatch, dev, kind, settings, task_values
):
    monkeypatch.setattr(any_model, "_TASK_VALUES", task_values)
    stored, _ = train(tmp_path, dev, kind, **settings)
    singles, groups = rank_features(stored, dev, GROUPS, 2, 3, Scratch(tmp_path / "s"))
    by_recording = SimpleNamespace(
        predict=lambda features: np.concatenate(list(map(stored.model.predict, np.split(features, 7))))
    )
    features = np.concatenate([dev.features(index) for index in range(7)])
    donors = [np.random.default_rng([3, repeat]).permutation(len(features)) for repeat in range(2)]
    sets = [*([column] for column in range(12)), *GROUPS.values()]
    slow = [slow_losses(by_recording, features, dev.reference.truth, sets, order) for order in donors]
    found = table(singles, "feature", dev.names, "importance") + table(groups, "group", GROUPS, "importance")
    np.testing.assert_allclose(found, np.mean(slow, axis=0), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "settings"), [("online-forest", {"frames_per_split": 50}), ("linear-svm", {})]
)
def test_a_planted_feature_ranks_first_and_noise_scores_about_zero(tmp_path, dev, kind, settings):
    rows, _ = rank_features(train(tmp_path, dev, kind, **settings)[0], dev, {}, 1, 0, Scratch(tmp_path / "s"))
    assert [(row["class"], row["feature"]) for row in rows if row["rank"] == 1] == [
        ("class0", "x0"),
        ("class1", "x1"),
    ]
    assert min(row["importance"] for row in rows if row["rank"] == 1) > 0.2
    assert max(abs(row["importance"]) for row in rows if row["feature"] not in ("x0", "x1")) < 0.01


def test_groups_come_from_patterns_or_from_the_extractor():
    names, usual = ["f0", "f0_mean", "zcr"], {"f0": "f0", "f0_mean": "f0", "zcr": "zcr"}
    assert choose_groups(names, usual, None) == {"f0": [0, 1], "zcr": [2]}
    assert choose_groups(names[1:], usual, None) == {}
    assert choose_groups(names, usual, {"means": ["*_mean"], "rest": ["f0", "zcr"]}) == {
        "means": [1],
        "rest": [0, 2],
    }
    with pytest.raises(ConfigError, match="f0_mean in both a and b"):
        choose_groups(names, usual, {"a": ["f0*"], "b": ["*_mean"]})
    with pytest.raises(ConfigError, match="matches no feature"):
        choose_groups(names, usual, {"a": ["pitch"]})


def test_stacked_forests_are_ranked_by_their_first_forest(tmp_path):
    dev = planted(tmp_path, "dev", n_recordings=4)
    stored, _ = train(tmp_path, dev, trees=4, second_trees=2, frames_per_split=50)
    rows, _ = rank_features(stored, dev, {}, 1, 0, Scratch(tmp_path / "scratch"))
    assert [(row["feature"], row["standard_error"] > 0) for row in rows if row["rank"] == 1] == [
        ("x0", True),
        ("x1", True),
    ]
