"""Arrays that match their checksum, and yet are no model."""

import pytest

from tests.builders import planted
from tests.learners.test_contract import TINY, fit
from vocevt.errors import VocevtError
from vocevt.learners import LEARNERS
from vocevt.learners.stored import TrainedModel, load_model, save_model

QUICK = {"adaboost-mh": {"iterations": 9}, "dnn": {"epochs": 1}, "sequence": {"epochs": 1, "epoch_frames": 1}}


def train(name, folder):
    learner, frames = LEARNERS[name](**TINY.get(name, {}) | QUICK.get(name, {})), planted(folder, "train")
    return learner, fit(learner, frames, frames, folder), frames.reference.classes, frames.names


@pytest.mark.parametrize("name", LEARNERS)
def test_arrays_that_do_not_fit_together_give_a_message(name, tmp_path):
    learner, arrays, classes, names = train(name, tmp_path)
    for trained in (
        TrainedModel(learner, {}, classes, None, {}, names, ""),
        TrainedModel(learner, arrays, classes[1:], None, {}, names, ""),
        TrainedModel(learner, arrays, classes, None, {}, names[1:], ""),
    ):
        with pytest.raises(VocevtError, match="damaged"):
            _ = trained.model


def test_boosted_trees_that_would_read_out_of_bounds_are_refused(tmp_path):
    learner, arrays, _, _ = train("adaboost-mh", tmp_path)
    for name, change in (
        ("features", lambda array: 0 * array + 12),
        ("features", lambda array: 0 * array - 1),
        ("offsets", lambda array: 0 * array + 7),
        ("parents", lambda array: array[1:]),
        ("votes", lambda array: array[..., :4]),
        ("votes", lambda array: array.astype(float)),
    ):
        with pytest.raises(VocevtError, match="damaged"):
            learner.load(arrays | {name: change(arrays[name])})


def test_a_model_of_an_earlier_version_opens_and_one_of_a_later_is_refused(tmp_path, monkeypatch):
    learner, arrays, classes, names = train("online-forest", tmp_path)
    save_model(tmp_path, TrainedModel(learner, arrays, classes, None, {}, names, ""))
    monkeypatch.setattr(type(learner), "version", 99)
    save_model(tmp_path, load_model(tmp_path))
    monkeypatch.undo()
    with pytest.raises(VocevtError, match="Upgrade"):
        load_model(tmp_path)
