import numpy as np
import pytest

from tests.builders import make_reference
from tests.metrics.signals import noisy_split
from vocevt.filters import FILTERS
from vocevt.filters.base import Filter
from vocevt.filters.cross_fitting import cross_fit

QUICK = {"genetic": {"generations": 2, "population": 10}, "stacked": {"epochs": 1}}


class Memoriser(Filter):
    """Gives back the labels that it was fitted on, and 0.5 elsewhere."""

    type: str = "memoriser"

    def fit(self, posteriors, dev, seed):
        return {"truth": dev.truth[0]}

    def apply(self, fitted, posteriors, starts):
        scores = np.where(fitted["truth"] < 0, 0.5, fitted["truth"])
        return np.column_stack([1 - scores, scores]).astype(np.float32)


def cross_fitted(settings, raw, dev):
    smoothed = settings.apply(settings.fit(raw, dev, 0), raw, dev.starts)
    return cross_fit(settings, raw, smoothed, dev, 0)


@pytest.mark.parametrize(("n_speakers", "n_events"), [(5, 1), (1, 6), (2, 1)])
def test_no_frame_is_smoothed_by_a_filter_that_saw_its_label(n_speakers, n_events):
    dev = make_reference([([0] * 30 + [1] * 10 + [0] * 30) * n_events] * n_speakers, ["filler"])
    assert (cross_fitted(Memoriser(), np.zeros((dev.n_frames, 2), np.float32), dev) == 0.5).all()


def test_a_lone_event_keeps_the_output_of_the_fit_to_all():
    dev = make_reference([[0] * 30 + [1] * 10 + [0] * 30], ["filler"])
    assert (cross_fitted(Memoriser(), np.zeros((70, 2), np.float32), dev)[:, 1] == dev.labels).all()


@pytest.mark.parametrize("name", FILTERS)
def test_each_filter_can_be_fitted_on_folds_of_a_small_dev_split(name):
    if name == "stacked":
        pytest.importorskip("torch")
    raw, dev = noisy_split(n_recordings=3)
    held_out = cross_fitted(FILTERS[name](type=name, **QUICK.get(name, {})), raw, dev)
    assert held_out.shape == raw.shape and np.isfinite(held_out).all()
