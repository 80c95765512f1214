import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from tests.builders import make_reference
from vocevt.errors import InputError
from vocevt.metrics.frame import auc, auc_from_counts, uaauc
from vocevt.metrics.ranking import rank

SCORES = st.sampled_from([-0.0, 0.0, 0.25, 0.5, 1.0]) | st.floats(0, 1, width=32)


@st.composite
def frames(draw):
    """Scores with many ties, and truth with both kinds and unscored frames."""
    truth = np.array([0, 1, *draw(st.lists(st.integers(-1, 1), max_size=40))], np.int8)
    return np.array(draw(st.lists(SCORES, min_size=len(truth), max_size=len(truth))), np.float32), truth


def ranked(scores, truth):
    return rank(scores, truth, np.arange(len(truth), dtype=np.uint32) % 3, np.array([0, 1, 1]))


@given(frames())
def test_every_way_to_the_auc_equals_scikit_learn(case):
    scores, truth = case
    expected = pytest.approx(roc_auc_score(truth[truth >= 0], scores[truth >= 0]), abs=1e-12)
    counts = [
        np.array([np.sum(scores[truth == kind] == level) for level in np.unique(scores)]) for kind in (1, 0)
    ]
    assert auc(scores, truth) == expected
    assert auc_from_counts(*counts) == expected
    assert ranked(scores, truth).wins.sum() / counts[0].sum() / counts[1].sum() == expected


@given(frames())
def test_average_precision_and_equal_error_rate_agree_with_scikit_learn(case):
    scores, truth = case
    scored = truth[truth >= 0], scores[truth >= 0]
    false_rate, recall, _ = roc_curve(*scored)
    crossing = brentq(lambda x: 1 - x - np.interp(x, false_rate, recall), -1e-9, 1 + 1e-9)
    assert ranked(scores, truth).figures == pytest.approx(
        [average_precision_score(*scored), crossing], abs=1e-6
    )


def test_the_thinned_curve_runs_from_corner_to_corner_and_keeps_the_area():
    rng = np.random.default_rng(0)
    truth = (rng.random(20_000) < 0.1).astype(np.int8)
    scores = (rng.random(20_000) ** np.where(truth, 0.3, 2)).astype(np.float32)
    curve = ranked(scores, truth).curve()
    x, y = (np.array([point[name] for point in curve]) for name in ("false_positive_rate", "recall"))
    assert len(curve) <= 100
    assert (x[0], y[0], x[-1], y[-1]) == (0, 0, 1, 1)
    assert np.trapezoid(y, x) == pytest.approx(auc(scores, truth), abs=1e-3)


def test_a_class_without_frames_is_named():
    with pytest.raises(InputError, match=r'dev split .* inside an event of class "filler"'):
        uaauc(np.zeros((3, 3), np.float32), make_reference([[0, 1, 0]]))
