"""What every learner must do. A learner is tested by being in LEARNERS."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from tests.builders import make_frameset, planted
from vocevt.frames import GRID_FRAMES, widen
from vocevt.learners import LEARNERS
from vocevt.learners.base import Training
from vocevt.learners.stored import TrainedModel, load_model, save_model
from vocevt.learners.svm import LinearSvm
from vocevt.metrics.frame import uaauc
from vocevt.runtime import parallel
from vocevt.store.scratch import Scratch

# Settings that make a learner quick. One without an entry is tested with its defaults.
TINY = {
    "online-forest": {"trees": 12, "frames_per_split": 30},
    "linear-svm": {"costs": [0.01, 1]},
    "probe": {"units": 8, "penalty": 0.01},
    "adaboost-mh": {"iterations": 1100, "pairs_per_tree": 256, "learning_rate": 0.05, "context_frames": 3},
    "dnn": {"layers": 2, "units": 16, "epochs": 2, "epoch_frames": 7000, "learning_rate": 0.02},
    "sequence": {"channels": 16, "layers": 2, "epochs": 4, "epoch_frames": 60_000, "learning_rate": 0.04},
}
TINY["blend"] = TINY["sequence"]


STACKED_FORESTS = {
    "trees": 8,
    "frames_per_split": 30,
    "second_trees": 4,
    "frame_step": 2,
    "reservoir_frames": 500,
}


@pytest.fixture(scope="module", params=[*LEARNERS, "stacked-forests"])
def learner(request):
    if request.param not in LEARNERS:
        return LEARNERS["online-forest"](**STACKED_FORESTS)
    return LEARNERS[request.param](**TINY.get(request.param, {}))


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    return planted(folder, "train"), planted(folder, "dev", n_recordings=6)


@pytest.fixture(scope="module")
def arrays(learner, splits, tmp_path_factory):
    return fit(learner, *splits, tmp_path_factory.mktemp("scratch"))


def fit(learner, train, dev, folder, seed=0, jobs=1):
    with parallel.workers(jobs):
        return learner.fit(Training(train, dev, seed, Scratch(folder / "scratch")))


def predict(model, frames):
    return np.concatenate([model.predict(frames.features(index)) for index in range(len(frames.entries))])


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def contents(frames):
    indices = range(len(frames.entries))
    labels = [frames.reference.labels[frames.reference.frames(index)].copy() for index in indices]
    return [frames.features(index).copy() for index in indices], labels


def test_learns_a_planted_signal_on_recordings_it_has_not_seen(learner, arrays, tmp_path):
    test = planted(tmp_path, "test", n_recordings=6)
    assert uaauc(predict(learner.load(arrays), test), test.reference) > 0.9


@pytest.mark.parametrize("n_frames", [0, 1, 2, 5, 33, 2500])
def test_each_frame_gets_posteriors_that_sum_to_one(learner, arrays, n_frames):
    features = np.random.default_rng(0).normal(size=(n_frames, 12)).astype(np.float32)
    features[1::7] *= 1e6
    posteriors = learner.load(arrays).predict(features)
    assert posteriors.shape == (n_frames, 3) and posteriors.dtype == np.float32
    assert (posteriors >= 0).all()
    np.testing.assert_allclose(posteriors.sum(axis=1), 1, atol=1e-5)


def test_a_saved_model_predicts_exactly_the_same(learner, arrays, splits, tmp_path):
    train, dev = splits
    save_model(tmp_path, TrainedModel(learner, arrays, train.reference.classes, None, {}, train.names, "key"))
    loaded = load_model(tmp_path)
    assert np.array_equal(predict(loaded.model, dev), predict(learner.load(arrays), dev))
    assert loaded.learner.curve(loaded.arrays) == learner.curve(arrays)


def test_a_seed_repeats_on_any_number_of_jobs(learner, arrays, splits, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "allowed_cpus", lambda: 3)
    assert same(fit(learner, *splits, tmp_path, jobs=3), arrays)


def test_another_seed_gives_another_model(learner, arrays, splits, tmp_path):
    assert not same(fit(learner, *splits, tmp_path, seed=1), arrays)


class Killed(Exception):
    pass


def check_resuming(learner, arrays, splits, folder, monkeypatch):
    """Kill the training after each checkpoint. It must save several, repeat none, and end the same."""
    save, saved = Scratch.save, []

    def save_and_die(scratch, name, checkpoint):
        save(scratch, name, checkpoint)
        assert not any(name == old_name and same(checkpoint, old) for old_name, old in saved), "starts over"
        saved.append((name, {key: array.copy() for key, array in checkpoint.items()}))
        raise Killed

    monkeypatch.setattr(Scratch, "save", save_and_die)
    for _ in range(20):
        with suppress(Killed):
            resumed = fit(learner, *splits, folder)
            assert len(saved) >= 2, "saves no checkpoint before its end"
            assert same(resumed, arrays), "ends with another model"
            return
    pytest.fail("the training never ends")


def test_a_run_killed_after_each_checkpoint_ends_with_the_same_model(
    learner, arrays, splits, tmp_path, monkeypatch
):
    check_resuming(learner, arrays, splits, tmp_path, monkeypatch)


@pytest.mark.parametrize(("broken", "complaint"), [("save", "saves no checkpoint"), ("load", "starts over")])
def test_the_resume_contract_fails_a_learner_that_ignores_checkpoints(
    broken, complaint, splits, tmp_path, monkeypatch
):
    class Forgetful(LinearSvm):
        def fit(self, training):
            scratch = type("BrokenScratch", (Scratch,), {broken: lambda *_: None})(training.scratch.folder)
            return super().fit(replace(training, scratch=scratch))

    learner = Forgetful(**TINY["linear-svm"])
    arrays = fit(learner, *splits, tmp_path / "undisturbed")
    with pytest.raises(AssertionError, match=complaint):
        check_resuming(learner, arrays, splits, tmp_path, monkeypatch)


@pytest.mark.parametrize("n_event_classes", [1, 5])
def test_works_with_any_number_of_classes(learner, n_event_classes, tmp_path):
    train, dev = (planted(tmp_path, split, n_event_classes=n_event_classes) for split in ("train", "dev"))
    posteriors = predict(learner.load(fit(learner, train, dev, tmp_path)), dev)
    assert posteriors.shape[1] == 1 + n_event_classes
    assert uaauc(posteriors, dev.reference) > 0.85


def test_works_on_selected_columns(learner, splits, tmp_path):
    train, dev = (replace(split, names=("x7", "x1", "x0"), columns=(7, 1, 0)) for split in splits)
    assert uaauc(predict(learner.load(fit(learner, train, dev, tmp_path)), dev), dev.reference) > 0.9


def test_unscored_frames_are_not_learnt_from(learner, splits, tmp_path):
    """Most frames that look like the first class are unscored: as any label, they would outvote the rest."""
    features, labels = contents(splits[0])
    features += [np.random.default_rng(0).normal(size=(3000, 12)) + 2.5 * (np.arange(12) == 0)] * 4
    labels += [np.full(3000, -1)] * 4
    train, dev = make_frameset(tmp_path, features, labels, splits[0].reference.classes), splits[1]
    posteriors = predict(learner.load(fit(learner, train, dev, tmp_path)), dev)
    assert (posteriors[dev.reference.labels == 1].argmax(axis=1) == 1).mean() > 0.6


def test_trains_on_empty_and_very_short_recordings_and_a_constant_column(learner, splits, tmp_path):
    odd = []
    for split, frames in zip(("train", "dev"), splits, strict=True):
        features, labels = contents(frames)
        for at, n_frames in ((0, 0), (2, 1), (3, 0), (4, 2), (99, 0)):
            features.insert(at, np.zeros((n_frames, 12)))
            labels.insert(at, np.zeros(n_frames, int))
        for recording in features:
            recording[:, 5] = 0.1
        odd.append(make_frameset(tmp_path, features, labels, frames.reference.classes, split))
    assert uaauc(predict(learner.load(fit(learner, *odd, tmp_path)), odd[1]), odd[1].reference) > 0.9


def test_a_stretch_with_its_context_gets_the_posteriors_of_the_whole(learner, arrays):
    model = learner.load(arrays)
    features = np.random.default_rng(0).normal(size=(1001, 12)).astype(np.float32)
    whole = model.predict(features)
    for first in range(400, 400 + GRID_FRAMES):
        seen = widen(range(first, first + 50), model.context_frames, len(features))
        part = model.predict(features[seen.start : seen.stop])[first - seen.start :][:50]
        np.testing.assert_allclose(part, whole[first : first + 50], atol=1e-5)


def test_frames_beyond_the_context_change_nothing(learner, arrays):
    model = learner.load(arrays)
    features = np.random.default_rng(0).normal(size=(1001, 12)).astype(np.float32)
    whole = model.predict(features)
    for frame in range(500, 500 + GRID_FRAMES):
        near = np.abs(np.arange(len(features)) - frame)[:, None] <= model.context_frames
        assert np.array_equal(model.predict(np.where(near, features, features + 3))[frame], whole[frame])


def test_listing_learners_and_filters_imports_nothing_slow():
    code = "import sys, vocevt.filters, vocevt.learners; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
