from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from tests.builders import make_frameset, planted
from vocevt.arrays import read_only
from vocevt.errors import ConfigError, VocevtError
from vocevt.learners.balancing import Balancing
from vocevt.learners.base import Training
from vocevt.learners.binning import to_bins
from vocevt.learners.forest import stream as forest_stream
from vocevt.learners.forest.growing import OnlineTree, SplitRules, finish, learn, start_growth
from vocevt.learners.forest.learner import OnlineForest
from vocevt.learners.forest.model import unpack_trees
from vocevt.learners.forest.nodes import LEAF, TILE_FRAMES
from vocevt.metrics.frame import uaauc
from vocevt.store.scratch import CHECKPOINT_SUFFIX, Scratch

WEIGHTS = np.array([1.0, 2.5, 1.7])
TUNED = {"inherit_frames": True, "frames_per_split": 500, "final_split_frames": 30, "least_leaf_frames": 3}


@dataclass
class Node:
    counts: np.ndarray
    depth: int
    waiting: list = field(default_factory=list)
    test: tuple | None = None
    children: tuple = ()


def purity(labels):
    weighted = np.bincount(labels, minlength=3) * WEIGHTS
    return (weighted**2).sum() / weighted.sum()


class SlowTree:
    """The method as written, trying every feature. Where tests tie, it takes that of the tree it checks."""

    def __init__(self, rules, bins, labels, fast):
        self.rules, self.bins, self.labels, self.fast = rules, bins, labels, fast
        self.root = Node(np.zeros(3, int), 0)
        self.twins = {id(self.root): 0}

    def show(self, frame):
        node = self.root
        while node.test:
            node = node.children[int(self.bins[frame, node.test[0]] > node.test[1])]
        node.counts[self.labels[frame]] += 1
        node.waiting.append(frame)
        if len(node.waiting) == self.rules.frames_per_split:
            self.split(node)

    def split(self, node):
        frames, node.waiting = np.array(node.waiting), []
        labels, gains = self.labels[frames], {}
        for feature in range(self.rules.n_features):
            for threshold in np.unique(self.bins[frames, feature]):
                right = self.bins[frames, feature] > threshold
                if min(right.sum(), (~right).sum()) >= self.rules.least_leaf_frames:
                    gains[feature, threshold] = (
                        purity(labels[right]) + purity(labels[~right]) - purity(labels)
                    )
        least_gain = max(self.rules.least_gain, 1e-5 * WEIGHTS[labels].sum())
        if max(gains.values(), default=0) < least_gain or node.depth >= self.rules.max_depth:
            return
        twin = self.fast.nodes[self.twins[id(node)]]
        node.test = (twin["feature"], twin["threshold"])
        assert gains[node.test] == pytest.approx(max(gains.values()), abs=1e-3)
        right = self.bins[frames, node.test[0]] > node.test[1]
        node.children = tuple(
            Node(
                np.bincount(labels[side], minlength=3),
                node.depth + 1,
                list(frames[side]) * self.rules.inherit,
            )
            for side in (~right, right)
        )
        self.twins |= {id(child): twin["left"] + side for side, child in enumerate(node.children)}

    def finish(self, node, least_frames):
        if len(node.waiting) >= least_frames:
            self.split(node)
        for child in node.children:
            self.finish(child, least_frames)

    def check(self, node):
        twin = self.twins[id(node)]
        assert (self.fast.nodes[twin]["threshold"] == LEAF) == (node.test is None)
        assert self.fast.counts[twin].tolist() == node.counts.tolist()
        return 1 + sum(map(self.check, node.children))


@pytest.mark.parametrize(
    ("rules", "final_frames"),
    [
        (SplitRules(5, 5, 41, 1, 0.0, 141, 10**6, False), None),
        (SplitRules(5, 5, 40, 6, 0.0, 3, 10**6, False), 10),
        (SplitRules(5, 5, 150, 1, 0.0, 141, 10**6, False), 4),
        (SplitRules(5, 5, 100, 4, 3.3, 141, 10**6, True), None),
        (SplitRules(5, 5, 300, 2, 0.0, 141, 10**6, True), 25),
    ],
)
def test_the_tree_kernel_agrees_with_a_slow_twin(rules, final_frames):
    rng = np.random.default_rng(1)
    labels = rng.integers(3, size=2500).astype(np.int8)
    bins = (rng.integers(12, size=(2500, 5)) + labels[:, None] * [4, -2, 0, 1, 10] + [0, 4, 0, 0, 0]).astype(
        np.uint8
    )
    bins[::3, 4] = rng.integers(32, size=len(bins[::3]))
    flat, frames = read_only(bins.ravel()), rng.permutation(2500)
    growth = start_growth(OnlineTree.single_leaf(3), rules, WEIGHTS, len(frames), np.ones(1, np.uint64))
    growth = growth._replace(
        buffers=growth.buffers._replace(entries=np.empty(3200, np.int64))
    )  # so it is compacted
    for part in np.array_split(frames, 3):
        learn(growth, rules, flat, labels, part)
    if final_frames:
        finish(growth, rules, flat, final_frames)

    slow = SlowTree(rules, bins, labels, growth.tree())
    for frame in frames:
        slow.show(frame)
    if final_frames:
        slow.finish(slow.root, final_frames)
    assert slow.check(slow.root) == len(growth.tree().nodes) > 10


@pytest.fixture
def training(tmp_path):
    return Training(
        planted(tmp_path, "train", n_recordings=40), planted(tmp_path, "dev"), 0, Scratch(tmp_path / "s")
    )


def dev_uaauc(learner, arrays, dev):
    model = learner.load(arrays)
    return uaauc(
        np.concatenate([model.predict(dev.features(i)) for i in range(len(dev.entries))]), dev.reference
    )


def test_each_trees_class_totals_and_weights_are_the_papers(tmp_path, monkeypatch):
    # x' = y + z garbage frames, and weights 1, x'/y and x'/z.
    labels = [[0] * 200 + [1] * 20 + [2] * 30, [0] * 300 + [2] * 50, [1] * 10 + [0] * 90]
    frames = make_frameset(tmp_path, [np.zeros((len(recording), 2)) for recording in labels], labels)
    shown = []

    def spy(growth, rules, bins, labels, frames):
        shown.append((growth.weights.tolist(), frozenset(frames)))
        learn(growth, rules, bins, labels, frames)

    monkeypatch.setattr(forest_stream, "learn", spy)
    learner = OnlineForest(trees=6)
    arrays = learner.fit(Training(frames, frames, 0, Scratch(tmp_path / "scratch")))
    assert [tree.counts.tolist() for tree in unpack_trees(arrays)] == [[[110, 30, 80]]] * 6
    assert [weights for weights, _ in shown] == [pytest.approx([1, 110 / 30, 110 / 80])] * 6
    assert len({frames for _, frames in shown}) == 6
    assert learner.load(arrays).predict(frames.features(0)) == pytest.approx(1 / 3, abs=1e-6)


def test_a_step_thins_the_frames_and_a_ratio_draws_more_garbage(tmp_path):
    labels = [[0] * 401 + [1] * 40, [2] * 80 + [0] * 120]
    frames = make_frameset(tmp_path, [np.zeros((len(recording), 2)) for recording in labels], labels)
    training = Training(frames, frames, 0, Scratch(tmp_path / "scratch"))
    arrays = OnlineForest(trees=1, frame_step=4, garbage_ratio=2.5).fit(training)
    assert arrays["counts"].tolist() == [[25 + 30, 10, 20]]
    with pytest.raises(ConfigError, match="no frame of laughter"):
        OnlineForest(frame_step=100).fit(training)


def test_poisson_bagging_shows_each_frame_once_on_average(training):
    arrays = OnlineForest(trees=10, bagging="poisson", frames_per_split=10**6).fit(training)
    n_shown = arrays["counts"].sum(axis=1)
    assert len(set(n_shown)) > 5
    assert n_shown.mean() == pytest.approx(arrays["class_totals"].sum(), rel=0.02)


@pytest.mark.parametrize("vote", ["mean", "majority"])
def test_prediction_agrees_with_walking_each_tree(training, vote):
    learner = OnlineForest(trees=3, vote=vote, **TUNED | {"final_split_frames": 4, "least_leaf_frames": 1})
    arrays = learner.fit(training)
    assert np.diff(arrays["tree_starts"]).min() > 300
    features = np.concatenate([training.dev.features(i) for i in range(8)])
    expected = np.zeros((len(features), 3))
    for nodes, counts in unpack_trees(arrays):
        for frame, bins in enumerate(to_bins(features, arrays["edges"])):
            at = 0
            while nodes[at]["threshold"] != LEAF:
                at = nodes[at]["left"] + int(bins[nodes[at]["feature"]] > nodes[at]["threshold"])
            weighted = counts[at] * (arrays["class_totals"][0] / arrays["class_totals"])
            expected[frame] += weighted / weighted.sum() if vote == "mean" else np.eye(3)[weighted.argmax()]
    for n_frames in (1, TILE_FRAMES, TILE_FRAMES + 1, 20_001):
        chosen = np.arange(n_frames) % len(features)
        found = learner.load(arrays).predict(features[chosen])
        np.testing.assert_allclose(found, expected[chosen] / 3, atol=1e-6)


@pytest.mark.parametrize("settings", [{"frames_per_split": 50}, TUNED])
def test_a_cap_on_leaves_holds_also_when_learning_goes_on(training, tmp_path, settings):
    learner = OnlineForest(trees=3, max_leaves=12, **settings)
    first = learner.fit(training)
    second = learner.learn_more(replace(training, scratch=Scratch(tmp_path / "more")), first)
    for before, after in zip(unpack_trees(first), unpack_trees(second), strict=True):
        assert (before.nodes["threshold"] == LEAF).sum() == 12
        assert np.array_equal(before.nodes, after.nodes)
        assert after.counts.sum() - before.counts.sum() == first["class_totals"].sum()


@pytest.mark.parametrize("settings", [{"frames_per_split": 50}, TUNED])
def test_a_continued_forest_is_as_good_as_one_trained_on_all(training, tmp_path, settings):
    learner = OnlineForest(trees=20, **settings)
    halves = [
        replace(
            training, train=training.train.part(first, first + 20), scratch=Scratch(tmp_path / str(first))
        )
        for first in (0, 20)
    ]
    half, whole = learner.fit(halves[0]), learner.fit(training)
    continued = learner.learn_more(halves[1], half)
    assert np.array_equal(continued["class_totals"], whole["class_totals"])
    assert len(continued["left"]) > len(half["left"])
    assert dev_uaauc(learner, continued, training.dev) > dev_uaauc(learner, whole, training.dev) - 0.01


def test_a_continued_forest_with_inheritance_keeps_what_it_had_counted(training, tmp_path):
    learner = OnlineForest(trees=3, **TUNED | {"frames_per_split": 10**6})
    first = learner.fit(training)
    second = learner.learn_more(
        replace(training, train=training.dev, scratch=Scratch(tmp_path / "more")), first
    )
    assert len(second["left"]) > len(first["left"])
    for nodes, counts in unpack_trees(second):
        assert counts[nodes["threshold"] == LEAF].sum(axis=0).tolist() == second["class_totals"].tolist()


def test_old_frames_count_towards_the_size_at_which_a_continued_leaf_splits(training, tmp_path):
    """The same frames twice are as many as one pass needs for a split, and once they are not."""
    n_frames = int(Balancing.of(training.train.reference).totals.sum())
    learner = OnlineForest(
        trees=1, inherit_frames=True, frames_per_split=10**6, final_split_frames=2 * n_frames
    )
    first = learner.fit(training)
    second = learner.learn_more(replace(training, scratch=Scratch(tmp_path / "more")), first)
    assert (len(first["left"]), len(second["left"])) == (1, 3)


def test_finished_trees_are_not_grown_again(training, monkeypatch):
    learner = OnlineForest(trees=12)
    whole = learner.fit(training)
    (training.scratch.folder / f"trees-5{CHECKPOINT_SUFFIX}").write_bytes(b"cut")
    started = []
    monkeypatch.setattr(
        forest_stream, "start_growth", lambda *given: started.append(1) or start_growth(*given)
    )
    again = learner.fit(training)
    assert len(started) == 1
    assert all(np.array_equal(whole[name], again[name]) for name in whole)


def test_a_leaf_cannot_draw_more_features_than_there_are(training):
    with pytest.raises(ConfigError, match="only 12 features"):
        OnlineForest(features_per_split=47).fit(training)


@pytest.mark.parametrize(("name", "value"), [("left", 0), ("left", 10**6), ("feature", 12)])
def test_arrays_that_would_lead_out_of_a_tree_are_refused(training, name, value):
    learner = OnlineForest(trees=2)
    arrays = learner.fit(training)
    arrays[name][0] = value
    with pytest.raises(VocevtError, match="damaged"):
        learner.load(arrays)


def test_more_features_than_a_node_can_name_are_refused():
    with pytest.raises(ConfigError, match="at most 65536"):
        OnlineForest()._rules(65_537)
