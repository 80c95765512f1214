import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import make_frameset, planted
from vocevt.arrays import read_only
from vocevt.features import frameset
from vocevt.learners.adaboost.blocks import pack_blocks
from vocevt.learners.adaboost.growing import SMOOTHING, grow_trees
from vocevt.learners.adaboost.learner import AdaBoostMH
from vocevt.learners.adaboost.trees import N_LANES, N_SPLITS, NEVER, VOTES_PER_UNIT, BoostedTrees, add_votes
from vocevt.learners.adaboost.weights import PairWeights
from vocevt.learners.base import Training
from vocevt.learners.binning import N_BINS, to_bins
from vocevt.metrics.frame import uaauc
from vocevt.store.scratch import Scratch

QUICK = {"pairs_per_tree": 256, "features_per_tree": 8, "context_frames": 1}


def random_trees(rng, n_trees, n_classes, n_features, window):
    trees = BoostedTrees.blank(n_trees, n_classes)
    shape = trees.features.shape
    trees.features[:], trees.offsets[:] = (
        rng.integers(n_features, size=shape),
        rng.integers(window, size=shape),
    )
    trees.thresholds[:] = np.where(rng.random(shape) < 0.1, NEVER, rng.integers(N_BINS, size=shape))
    trees.parents[:] = rng.integers(np.arange(1, N_SPLITS + 1), size=shape)
    trees.votes[:] = rng.integers(-127, 128, trees.votes.shape)
    return trees


def slow_votes(trees, tree, windows):
    """(n_frames, n_classes) from windows of (n_frames, n_features, window)."""
    leaves = np.zeros(len(windows), int)
    for split in range(N_SPLITS):
        tested = windows[:, trees.features[tree, split], trees.offsets[tree, split]]
        leaves[(leaves == trees.parents[tree, split]) & (tested > trees.thresholds[tree, split])] = split + 1
    return trees.votes[tree].T[leaves].astype(int)


@given(st.integers(0, 2**32), st.integers(1, 70), st.integers(2, 6), st.integers(1, 17))
def test_votes_add_up_as_the_trees_say(seed, n_vectors, n_classes, window):
    rng, n_places = np.random.default_rng(seed), n_vectors * N_LANES
    bins = read_only(rng.integers(N_BINS, size=(5, n_places + window - 1), dtype=np.int8))
    trees, scores = random_trees(rng, 6, n_classes, 5, window), np.ones((n_classes, n_places), np.int32)
    add_votes(scores, bins, *trees)
    windows = np.lib.stride_tricks.sliding_window_view(bins.T, window, axis=0)
    assert np.array_equal(scores.T, 1 + sum(slow_votes(trees, tree, windows) for tree in range(6)))


def test_many_equal_votes_do_not_overflow():
    trees, scores = BoostedTrees.blank(1000, 2), np.zeros((2, N_LANES), np.int32)
    trees.votes[:, 0], trees.votes[:, 1] = 127, -127
    add_votes(scores, read_only(np.zeros((1, N_LANES), np.int8)), *trees)
    assert (scores.T == [127_000, -127_000]).all()


def test_lazy_weights_equal_the_textbook_update_after_every_tree(tmp_path, monkeypatch):
    monkeypatch.setattr(frameset, "BLOCK_FRAMES", 9000)
    rng, rate = np.random.default_rng(0), 0.3
    features = [rng.normal(size=(n_frames, 4)).astype(np.float32) for n_frames in (3, 40_000, 1, 50)]
    labels = [np.repeat(rng.integers(-1, 3, 500), 100)[: len(recording)] for recording in features]
    frames = make_frameset(tmp_path, features, labels)
    edges = np.tile(np.linspace(-2, 2, N_BINS - 1, dtype=np.float32)[:, None], (1, 4))
    padded = [np.pad(to_bins(recording, edges), ((2, 2), (0, 0)), "edge") for recording in features]
    windows = np.concatenate([np.lib.stride_tricks.sliding_window_view(bins, 5, axis=0) for bins in padded])
    labels, trees = np.concatenate(labels), random_trees(rng, 12, 3, 4, 5)

    signs = np.where(labels[:, None] == np.arange(3), 1, -1)
    expected = np.tile(np.where(labels < 0, 0, 1 / np.bincount(labels + 1)[labels + 1]), (3, 1)).T
    for tree in range(12):
        expected = expected * np.exp(-signs * rate * slow_votes(trees, tree, windows) / VOTES_PER_UNIT)
        expected /= expected.sum()

    weights = PairWeights(pack_blocks(frames, edges, 2, tmp_path / "blocks"), labels, 3, rate)
    weights.update(trees.part(0, 5))
    shares = weights.update(trees.part(5, 12))
    pool, channels = weights.draw(shares, 50_000, np.array([3]), np.array([0]), rng)
    found = [
        share * weighted.weights[:, weighted.block.is_frame].T / weighted.weights.sum()
        for share, weighted in zip(shares, weights.blocks, strict=True)
    ]
    assert len(found) > 1
    np.testing.assert_allclose(np.concatenate(found), expected, rtol=1e-4)

    cells = (2 * np.arange(3) + (signs > 0)) * N_BINS + windows[:, 3, :1]
    drawn = np.bincount(channels.astype(int) * N_BINS + pool[:, 0], minlength=6 * N_BINS) / len(pool)
    np.testing.assert_allclose(drawn, np.bincount(cells.ravel(), expected.ravel()), atol=0.003)


def slow_tree(pool, channels, weights, candidates):
    """Try every test in every leaf, seven times. Returns the splits, and each pair's leaf and vote."""
    leaves, splits = np.zeros(len(pool), int), []

    def sums(members):
        return np.bincount(channels[members], weights[members], minlength=6).reshape(3, 2)

    def gain(test):
        column, threshold, leaf = test
        whole, left = sums(leaves == leaf), sums((leaves == leaf) & (pool[:, column] <= threshold))
        more = whole * SMOOTHING / np.maximum(whole.sum(axis=1, keepdims=True), SMOOTHING)
        before, *after = (
            np.sqrt(sums.prod(axis=1)).sum() for sums in (whole + 2 * more, left + more, whole - left + more)
        )
        return before - sum(after)

    for child in range(1, N_SPLITS + 1):
        tests = [
            (column, level, leaf) for leaf in range(child) for level in range(5) for column in candidates
        ]
        splits.append(max(tests, key=gain))
        column, threshold, leaf = splits[-1]
        leaves[(leaves == leaf) & (pool[:, column] > threshold)] = child
    against, favour = np.array([sums(leaves == leaf) + SMOOTHING for leaf in range(N_SPLITS + 1)]).T
    return splits, leaves, np.rint(np.log(favour / against) / 2 * VOTES_PER_UNIT).clip(-127, 127)


def test_trees_and_pool_weights_equal_those_of_an_exhaustive_search():
    rng, rate = np.random.default_rng(1), 0.5
    pool = read_only(rng.integers(6, size=(1501, 7), dtype=np.uint8))
    classes = rng.integers(3, size=len(pool))
    belongs = (pool[np.arange(len(pool)), classes] + pool[:, 3] + rng.normal(size=len(pool))) > 5
    channels, weights = (2 * classes + belongs).astype(np.uint8), np.ones(len(pool), np.float32)
    candidates, trees = np.array([[0, 1, 3, 6], [0, 2, 3, 4], [1, 2, 3, 5]]), BoostedTrees.blank(3, 3)
    grow_trees(pool, channels, weights, candidates, rate, trees.features, *trees[2:])

    expected = np.ones(len(pool))
    for tree in range(3):
        splits, leaves, votes = slow_tree(pool, channels, expected, candidates[tree])
        assert (
            list(zip(trees.features[tree], trees.thresholds[tree], trees.parents[tree], strict=True))
            == splits
        )
        assert np.array_equal(trees.votes[tree], votes)
        expected *= np.exp(-np.where(belongs, 1, -1) * rate * votes[classes, leaves] / VOTES_PER_UNIT)
        expected /= expected.mean()
    np.testing.assert_allclose(weights, expected, rtol=1e-5)


@pytest.fixture
def training(tmp_path):
    train, dev = planted(tmp_path, "train", n_recordings=3), planted(tmp_path, "dev", n_recordings=4)
    return Training(train, dev, 0, Scratch(tmp_path / "scratch"))


def dev_posteriors(learner, arrays, training):
    return np.concatenate([learner.load(arrays).predict(training.dev.features(i)) for i in range(4)])


def test_stopping_early_keeps_the_trees_that_did_best_on_dev(training):
    learner = AdaBoostMH(iterations=100_000, patience=2000, **QUICK)
    arrays = learner.fit(training)
    curve = learner.curve(arrays)
    best = max(curve, key=lambda row: row["dev_uaauc"])
    assert curve[-1]["iteration"] == best["iteration"] + 2000
    assert len(arrays["votes"]) == best["iteration"]
    assert uaauc(dev_posteriors(learner, arrays, training), training.dev.reference) == best["dev_uaauc"]


def test_huge_margins_neither_underflow_the_weights_nor_tie_the_posteriors(training):
    learner = AdaBoostMH(iterations=4000, learning_rate=1, **QUICK)
    posteriors = dev_posteriors(learner, learner.fit(training), training)
    assert uaauc(posteriors, training.dev.reference) > 0.95
    assert len(np.unique(posteriors[:, 1])) > 0.98 * len(posteriors)
