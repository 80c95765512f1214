import numpy as np
import pytest

from tests.builders import make_reference
from vocevt.filters import stacked
from vocevt.filters.stacked import Stacked
from vocevt.learners.softmax import softmax
from vocevt.metrics.frame import uaauc

FILTER = Stacked(context_frames=8, units=16, epochs=2)


def noisy_posteriors(seed, lengths):
    rng = np.random.default_rng(seed)
    labels = [np.repeat(rng.choice(3, n_frames, p=[0.6, 0.2, 0.2]), 30)[:n_frames] for n_frames in lengths]
    reference = make_reference(labels)
    return softmax(np.eye(3)[reference.labels] + rng.normal(size=(reference.n_frames, 3))), reference


@pytest.fixture(scope="module")
def fitted():
    return FILTER.fit(*noisy_posteriors(0, [9000]), seed=0)


def test_it_cleans_posteriors_that_it_was_not_fitted_on(fitted):
    posteriors, reference = noisy_posteriors(1, [1000] * 3)
    smoothed = FILTER.apply(fitted, posteriors, reference.starts)
    assert uaauc(posteriors, reference) < 0.85 < 0.95 < uaauc(smoothed, reference)


def test_recordings_are_smoothed_apart_and_long_ones_without_seams(fitted, monkeypatch):
    posteriors, reference = noisy_posteriors(1, [300, 0, 1, 200])
    alone = [posteriors[reference.frames(index)] for index in range(4)]
    expected = np.concatenate([FILTER.apply(fitted, part, np.array([0, len(part)])) for part in alone])
    monkeypatch.setattr(stacked, "BLOCK_FRAMES", 64)
    np.testing.assert_allclose(FILTER.apply(fitted, posteriors, reference.starts), expected, atol=1e-6)


def test_a_dev_split_with_one_frame_of_each_class_can_be_fitted():
    reference = make_reference([[0, 1, 2]])
    posteriors = np.eye(3, dtype=np.float32)
    smoothed = FILTER.apply(FILTER.fit(posteriors, reference, seed=0), posteriors, reference.starts)
    assert uaauc(smoothed, reference) == 1
