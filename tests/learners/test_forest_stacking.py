"""The second forest. It also passes every learner's contract."""

import numpy as np
import pytest
from pydantic import ValidationError

from tests.builders import make_frameset, make_reference
from tests.learners.test_forest import TUNED, dev_uaauc
from vocevt.errors import VocevtError
from vocevt.learners.base import Training
from vocevt.learners.forest import learner as forest_learner
from vocevt.learners.forest.learner import OnlineForest
from vocevt.learners.forest.stacking import assign_folds, bin_windows
from vocevt.metrics.frame import auc
from vocevt.store.scratch import Scratch


def training(folder, strength):
    """Events of a second, in which one of the noisy columns is raised by `strength`."""
    labels, splits = np.tile(np.repeat([0, 1, 0], [150, 100, 150]), (24, 1)), []
    for split in ("train", "dev"):
        features = np.random.default_rng(len(split)).normal(size=(24, 400, 4))
        features[..., 0] += strength * labels
        splits.append(make_frameset(folder, features, labels, ["laughter"], split))
    return Training(*splits, 0, Scratch(folder / "scratch"))


def test_a_second_forest_gathers_evidence_that_is_weak_in_each_frame(tmp_path):
    data, one, two = (
        training(tmp_path, 1),
        OnlineForest(trees=8, **TUNED),
        OnlineForest(trees=8, second_trees=8, **TUNED),
    )
    arrays = two.fit(data)
    assert dev_uaauc(one, arrays, data.dev) < 0.8 < 0.93 < dev_uaauc(two, arrays, data.dev)


def test_stretches_that_are_predicted_together_do_not_affect_each_other(tmp_path):
    data, learner = training(tmp_path, 1), OnlineForest(trees=4, second_trees=2, **TUNED)
    model = learner.load(learner.fit(data))
    stretches = [data.dev.features(index)[:length] for index, length in enumerate((400, 0, 1, 200))]
    for together, features in zip(model.predict_each(stretches), stretches, strict=True):
        around = model.windows.measure(model.first.predict(features))
        np.testing.assert_array_equal(
            together, model.second.predict(np.hstack([around, features[:, model.columns]]))
        )


def test_a_second_forest_that_lost_a_column_is_refused(tmp_path):
    learner = OnlineForest(trees=4, second_trees=2, **TUNED)
    arrays = learner.fit(training(tmp_path, 1))
    with pytest.raises(VocevtError, match="does not fit the first"):
        learner.load(arrays | {"second_columns": arrays["second_columns"][:-1]})


def test_it_learns_from_posteriors_of_trees_that_never_saw_those_frames(tmp_path, monkeypatch):
    """The features are noise, which deep trees learn by heart."""
    data, seen = training(tmp_path, 0), []
    monkeypatch.setattr(
        forest_learner, "bin_windows", lambda *given: seen.append(given[0]) or bin_windows(*given)
    )
    learner = OnlineForest(trees=8, second_trees=1, inherit_frames=True, final_split_frames=2)
    first = learner.load(learner.fit(data)).first
    truth = data.train.reference.truth[0]
    assert auc(first.predict(data.train.take(np.arange(len(truth))))[:, 1].copy(), truth) > 0.9
    assert auc(seen[0][:, 1].copy(), truth) == pytest.approx(0.5, abs=0.03)


def test_a_fold_holds_whole_speakers_unless_they_are_few():
    labels = [[0] * 2200, []] * 8
    folds = assign_folds(make_reference(labels, speakers=list("aabbccddeeffgghh")))
    assert folds.reshape(8, 3)[:, :2].tolist() == [[0, 0], [1, 1], [2, 2], [3, 3]] * 2
    assert np.bincount(assign_folds(make_reference(labels, speakers=["a"] * 16))).tolist() == [6] * 4


@pytest.mark.parametrize("step", [1, 4])
def test_windows_of_posteriors_stay_within_their_recording(step):
    events = (np.arange(0, 300, step) >= 101).astype(np.float32)
    bins = bin_windows(np.column_stack([1 - events, events]), np.array([0, 101, 101, 300]), step)
    assert (bins == 31 * events[:, None]).all()


def test_each_fold_needs_a_tree():
    with pytest.raises(ValidationError, match="at least 4"):
        OnlineForest(trees=3, second_trees=1)
