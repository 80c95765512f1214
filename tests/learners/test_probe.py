import numpy as np
import pytest
from scipy.special import expit

from tests.builders import make_frameset, planted
from vocevt.errors import ConfigError
from vocevt.learners import probe
from vocevt.learners.base import Training
from vocevt.learners.probe import Probe
from vocevt.metrics.frame import uaauc
from vocevt.store.scratch import Scratch


def fit(learner, train, folder):
    return learner.fit(Training(train, train, 0, Scratch(folder / "scratch")))


def obvious_mean(values, n_side):
    last = len(values) - 1
    windows = (
        [values[min(max(at + step, 0), last)] for step in range(-n_side, n_side + 1)]
        for at in range(last + 1)
    )
    return np.array([np.mean(window, axis=0) for window in windows])


def test_posteriors_are_those_of_heads_on_window_means(tmp_path):
    learner = Probe(context_frames=2, classes={"class1": {"context_frames": 9, "units": 5}})
    arrays = fit(learner, planted(tmp_path, "train"), tmp_path)
    features, logits = (
        np.random.default_rng(0).normal(size=(40, 12)).astype(np.float32)
        + np.linspace(0, 6, 40, dtype="f4")[:, None],
        [],
    )
    for label, n_side, n_units in ((1, 2, 0), (2, 9, 5)):
        values = obvious_mean(features, n_side) @ arrays[f"{label}.weights"] + arrays[f"{label}.biases"]
        assert values.shape == (40, 1 + n_units)
        logits.append(
            obvious_mean(values[:, 0] + np.maximum(values[:, 1:], 0) @ arrays[f"{label}.output"], n_side)
        )
    events = expit(logits).T
    expected = [[1 - sum(row), *row] if sum(row) < 1 else [0, *row / sum(row)] for row in events]
    np.testing.assert_allclose(learner.load(arrays).predict(features), expected, atol=1e-5)


def test_training_sees_the_means_that_prediction_does(tmp_path, monkeypatch):
    monkeypatch.setattr("vocevt.features.frameset.BLOCK_FRAMES", 16)
    features = [np.random.default_rng(n).normal(size=(n, 4)).astype(np.float32) for n in (50, 0, 2, 33)]
    frames = make_frameset(tmp_path, features, [np.zeros(len(part), int) for part in features], ("a",))
    chosen = np.array([0, 1, 15, 16, 49, 50, 51, 52, 70, 84])
    expected = np.concatenate([obvious_mean(part, 3) for part in features if len(part)])[chosen][:, [1, 3]]
    np.testing.assert_allclose(probe._window_means(frames, chosen, [1, 3], 3), expected, atol=1e-6)


def test_a_head_reads_only_its_columns(tmp_path):
    arrays = fit(Probe(classes={"class1": {"columns": "x1*"}}), planted(tmp_path, "train"), tmp_path)
    assert np.flatnonzero(arrays["2.weights"]).tolist() == [1, 10, 11] and arrays["1.weights"].all()


def test_hidden_units_learn_what_no_line_separates(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=60_000)
    features = 500 + 30 * (rng.normal(size=(60_000, 3)) + (4 * labels * rng.choice([-1, 1], 60_000))[:, None])
    frames = make_frameset(tmp_path, [features], [labels], ("a",))

    def score(units):
        learner = Probe(context_frames=0, units=units)
        model = learner.load(fit(learner, frames, tmp_path / str(units)))
        return uaauc(model.predict(frames.features(0)), frames.reference)

    assert score(0) < 0.6 < 0.95 < score(32)


def test_a_class_without_training_frames_is_never_found(tmp_path):
    features = np.random.default_rng(0).normal(size=(200, 3))
    frames = make_frameset(tmp_path, [features], [np.arange(200) // 150], ("a", "b"))
    posteriors = Probe().load(fit(Probe(units=2), frames, tmp_path)).predict(frames.features(0))
    assert posteriors[:, 2].max() < 1e-9 < posteriors[:, 1].min()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"classes": {"cough": {}}}, '"cough".*class0, class1'), ({"columns": "mel*"}, r'"mel\*".*x0 to x11')],
)
def test_a_name_that_matches_nothing_is_refused(settings, message, tmp_path):
    with pytest.raises(ConfigError, match=message):
        fit(Probe(**settings), planted(tmp_path, "train"), tmp_path)
