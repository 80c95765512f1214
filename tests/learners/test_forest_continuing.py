"""The reservoir, and the forest that is regrown on it."""

from dataclasses import replace

import numpy as np
import pytest

from tests.builders import make_frameset, planted
from tests.learners.test_forest import TUNED, dev_uaauc
from vocevt.errors import ConfigError, VocevtError
from vocevt.learners.base import Training
from vocevt.learners.binning import to_bins
from vocevt.learners.forest.learner import OnlineForest
from vocevt.learners.forest.model import unpack_trees
from vocevt.learners.forest.reservoir import Reservoir
from vocevt.store.scratch import Scratch


def batch(folder, number, **options):
    frames = planted(folder / str(number), "train", seed=number, **options)
    return Training(frames, frames, 0, Scratch(folder / str(number) / "scratch"))


def learn_in_turn(learner, batches):
    models = [learner.fit(batches[0])]
    for training in batches[1:]:
        models.append(learner.learn_more(training, models[-1]))
    return models


def test_every_frame_of_a_class_has_the_same_chance_of_being_kept():
    reservoir, rng, sizes = Reservoir.of({}, 3, 1, 0), np.random.default_rng(0), [9000, 3000, 18000]
    for number, size in enumerate(sizes):
        labels = np.resize(np.int8([0] * 11 + [-1, 1, 2, 2]), size)
        bins = np.concatenate([np.full((size, 1), number, np.uint8), reservoir.bins])
        reservoir = reservoir.refilled(bins, bins[:, :0], labels, 1800, rng)
        assert 1790 < len(reservoir.labels) <= 1800
    for label, n_kept in enumerate([900, 300, 600]):
        found = np.bincount(reservoir.bins[reservoir.labels == label, 0])
        np.testing.assert_allclose(found, np.multiply(sizes, n_kept / sum(sizes)), atol=15)


@pytest.mark.parametrize("step", [1, 7])
def test_a_large_reservoir_holds_the_frames_that_were_learnt_from(tmp_path, step):
    training = batch(tmp_path, 0, n_recordings=3, n_frames=310)
    arrays = OnlineForest(trees=1, frame_step=step, reservoir_frames=10**4).fit(training)
    bins = to_bins(training.train.take(np.arange(0, 930, step)), arrays["edges"])
    expected = np.column_stack([bins, training.train.reference.labels[::step]])
    found = np.column_stack([arrays["reservoir_bins"], arrays["reservoir_labels"]])
    assert sorted(found.tolist()) == sorted(expected.tolist())


@pytest.mark.parametrize("second_trees", [0, 4])
def test_what_only_one_batch_teaches_is_learnt_and_kept(tmp_path, second_trees):
    """Each batch marks its events in another column."""

    def marked(split, column):
        labels = np.tile(np.repeat([0, 1, 0], 40), (12, 1))
        features = np.random.default_rng([column, len(split)]).normal(size=(12, 120, 6))
        features[..., column] += 4 * labels
        return make_frameset(tmp_path / str(column), features, labels, ["laughter"], split)

    learner = OnlineForest(trees=12, second_trees=second_trees, reservoir_frames=2000, **TUNED)
    batches = [Training(marked("train", k), None, 0, Scratch(tmp_path / f"scratch{k}")) for k in range(3)]
    first, *_, last = learn_in_turn(learner, batches)
    assert dev_uaauc(learner, first, marked("dev", 2)) < 0.8
    assert min(dev_uaauc(learner, last, marked("dev", k)) for k in range(3)) > 0.92


def test_the_model_stops_growing_and_the_oldest_trees_are_replaced(tmp_path):
    learner = OnlineForest(trees=8, reservoir_frames=1000, **TUNED)
    models = learn_in_turn(learner, [batch(tmp_path, number, n_recordings=10) for number in range(9)])
    sizes = [sum(array.nbytes for array in model.values()) for model in models]
    assert max(sizes[4:]) < 1.1 * sizes[3]
    before, after = map(unpack_trees, models[-2:])
    for old, kept in zip(before[2:], after, strict=False):
        assert np.array_equal(old.nodes, kept.nodes) and kept.counts.sum() == old.counts.sum() + 1000
    assert not any(np.array_equal(old.nodes, new.nodes) for old in before for new in after[-2:])


def test_a_forest_without_a_reservoir_can_go_on_with_one_and_back(tmp_path):
    plain = OnlineForest(trees=8, **TUNED)
    stacked = OnlineForest(trees=8, reservoir_frames=900, second_trees=3, frame_step=2, **TUNED)
    second = stacked.learn_more(batch(tmp_path, 1), plain.fit(batch(tmp_path, 0)))
    third = plain.learn_more(batch(tmp_path, 2), second)
    dev = planted(tmp_path, "dev")
    assert dev_uaauc(stacked, second, dev) > 0.93 and dev_uaauc(plain, third, dev) > 0.93
    assert "reservoir_bins" in second and "reservoir_bins" not in third


def test_a_reservoir_without_posteriors_cannot_train_a_second_forest(tmp_path):
    first = OnlineForest(trees=4, reservoir_frames=500).fit(batch(tmp_path, 0))
    with pytest.raises(ConfigError, match="second_trees to 0"):
        OnlineForest(trees=4, reservoir_frames=500, second_trees=2).learn_more(batch(tmp_path, 1), first)


@pytest.mark.parametrize(
    ("name", "value"), [("bins", 32), ("window_bins", 99), ("labels", 3), ("labels", -1)]
)
def test_a_reservoir_that_would_lead_out_of_bounds_is_refused(tmp_path, name, value):
    learner, training = OnlineForest(trees=4, reservoir_frames=500, second_trees=1), batch(tmp_path, 0)
    arrays = learner.fit(training)
    arrays[f"reservoir_{name}"][0] = value
    with pytest.raises(VocevtError, match="damaged"):
        learner.learn_more(replace(training, scratch=Scratch(tmp_path / "more")), arrays)
