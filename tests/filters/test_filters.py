from functools import cache

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from sklearn.linear_model import LinearRegression, LogisticRegression

from tests.builders import make_reference
from tests.metrics.signals import noisy_split
from vocevt.errors import InputError, VocevtError
from vocevt.filters import FILTERS
from vocevt.filters.kernels import convolve, gather_windows
from vocevt.filters.logistic import fit_logistic
from vocevt.filters.probabilistic import zero_far_lows, zero_weak_islands
from vocevt.filters.scales import fit_rescaling, rescale
from vocevt.filters.search import Search
from vocevt.filters.stored import FittedFilter, load_filter, save_filter
from vocevt.metrics.frame import auc, uaauc
from vocevt.runtime.parallel import workers
from vocevt.store.tables import read_csv

QUICK = {"genetic": {"population": 40, "generations": 15}, "best": {"folds": 2}}
VARIANTS = {name: kind(**QUICK.get(name, {})) for name, kind in FILTERS.items() if name != "stacked"}
VARIANTS["tuned-mean"] = FILTERS["moving-average"](frames=None)
every_filter = pytest.mark.parametrize("name", VARIANTS)
DEV, TEST = noisy_split(0, strength=0.7, n_recordings=30), noisy_split(1, strength=0.7, split="test")


def fit(name, posteriors, dev, jobs=1):
    with workers(jobs):
        return FittedFilter(VARIANTS[name], VARIANTS[name].fit(posteriors, dev, 0), dev.classes, "key")


@cache
def fitted(name):
    return fit(name, *DEV)


def score(smoother, posteriors, reference):
    return uaauc(smoother.apply(posteriors, reference.starts), reference)


@every_filter
def test_a_filter_improves_on_new_speakers_and_stays_in_range(name):
    posteriors, test = TEST
    smoothed = fitted(name).apply(posteriors, test.starts)
    assert uaauc(smoothed, test) > uaauc(posteriors, test) + 0.02
    assert smoothed.dtype == np.float32
    assert 0 <= smoothed.min() <= smoothed.max() <= 1
    np.testing.assert_allclose(smoothed[:, 0], (1 - smoothed[:, 1:].sum(axis=1)).clip(min=0), atol=1e-6)


@every_filter
def test_each_recording_is_smoothed_alone_however_short(name):
    posteriors, starts = TEST[0][:700].round(1), np.array([0, 1, 1, 4, 600, 700])
    alone = [
        fitted(name).apply(part, np.array([0, len(part)])) for part in np.split(posteriors, starts[1:-1])
    ]
    np.testing.assert_array_equal(fitted(name).apply(posteriors, starts), np.concatenate(alone))


@every_filter
def test_a_filter_loads_as_saved(name, tmp_path):
    save_filter(tmp_path, "mine", fitted(name))
    loaded, (posteriors, test) = load_filter(tmp_path, "mine"), TEST
    np.testing.assert_array_equal(
        loaded.apply(posteriors, test.starts), fitted(name).apply(posteriors, test.starts)
    )
    assert (loaded.key, loaded.tables()) == ("key", fitted(name).tables())


@every_filter
@pytest.mark.parametrize("level", [0, 0.5])
def test_flat_posteriors_of_one_class_and_speaker_give_finite_output(name, level):
    dev = make_reference([[0, 0, 1, -1, 0]], ["laughter"])
    posteriors = np.full((5, 2), level, np.float32)
    smoothed = fit(name, posteriors, dev).apply(posteriors, dev.starts)
    assert 0 <= smoothed.min() <= smoothed.max() <= 1


@every_filter
def test_a_filter_needs_dev_labels_only_if_it_says_so(name):
    unlabelled = make_reference([[-1] * 600] * 30)
    if VARIANTS[name].learns_from_dev:
        with pytest.raises(InputError, match="laughter"):
            fit(name, DEV[0], unlabelled)
    else:
        assert fit(name, DEV[0], unlabelled).tables() == fitted(name).tables()


@pytest.mark.parametrize("name", ["genetic", "best"])
def test_jobs_change_no_filter(name):
    assert fit(name, *DEV, jobs=2).tables() == fitted(name).tables()


def test_a_filter_of_an_earlier_version_opens_and_one_of_a_later_is_refused(tmp_path, monkeypatch):
    save_filter(tmp_path, "mine", fitted("constant"))
    monkeypatch.setattr(FILTERS["constant"], "version", 99)
    assert load_filter(tmp_path, "mine").tables() == fitted("constant").tables()
    save_filter(tmp_path, "mine", fitted("constant"))
    monkeypatch.undo()
    with pytest.raises(VocevtError, match="Upgrade"):
        load_filter(tmp_path, "mine")


def test_the_papers_mean_scales_each_frame_to_sum_to_one():
    posteriors = np.random.default_rng(0).random((50, 3), np.float32)
    means = uniform_filter1d(posteriors, 13, axis=0, mode="nearest")
    smoothed = fitted("moving-average").apply(posteriors, np.array([0, 50]))
    np.testing.assert_allclose(smoothed, means / means.sum(axis=1, keepdims=True), atol=1e-6)


def test_long_events_get_a_wider_mean_than_short_ones():
    assert fitted("tuned-mean").arrays["0.frames"] > 1.5 * fitted("tuned-mean").arrays["1.frames"]


def test_least_squares_equals_scikit_learn():
    (posteriors, dev), arrays = DEV, fitted("least-squares").arrays
    windows = np.vstack(list(gather_windows(posteriors[:, 2], dev.starts, np.arange(dev.n_frames), 50)))
    expected = LinearRegression().fit(windows.astype(float), dev.truth[1])
    np.testing.assert_allclose(arrays["1.weights"], expected.coef_, atol=1e-8)
    assert (arrays["1.intercept"], len(arrays["0.weights"])) == (pytest.approx(expected.intercept_), 201)


def test_logistic_regression_equals_scikit_learn():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(500, 3))
    signs = np.sign(inputs @ [2, -1, 0] + rng.normal(size=500))
    expected = LogisticRegression(C=1 / (500 * 0.01), fit_intercept=False, tol=1e-8).fit(inputs, signs)
    assert fit_logistic(inputs * signs[:, None], 0.01 * np.eye(3)) == pytest.approx(
        expected.coef_[0], abs=1e-3
    )


def test_the_search_climbs_and_never_loses_its_fittest():
    target = np.array([0.5, -0.25, 0, 0.25])
    history = list(
        Search().evolve(lambda genes: -np.abs(genes - target).sum(axis=1), 4, np.random.default_rng(0))
    )
    assert (len(history), history[-1][0].shape) == (101, (250, 4))
    assert (np.diff([scores[0] for _, scores in history]) >= 0).all()
    assert np.abs(history[-1][0][0] - target).sum() < np.abs(history[0][0][0] - target).sum() / 3


def test_the_genetic_filter_beats_its_controls_and_its_tables_are_exact(tmp_path):
    save_filter(tmp_path, "g", fitted("genetic"))
    (posteriors, dev), fitness = DEV, read_csv(tmp_path / "g.fitness.csv")
    weights = np.array([float(row["weight"]) for row in read_csv(tmp_path / "g.weights.csv")[129:]])
    assert (len(weights), weights.sum(), len(fitness)) == (129, pytest.approx(1), 2 * 16)
    for smoothed in (
        convolve(posteriors[:, 2], dev.starts, weights),
        fitted("genetic").apply(posteriors, dev.starts)[:, 2],
    ):
        assert float(fitness[-1]["best"]) == pytest.approx(auc(smoothed, dev.truth[1]), abs=1e-7)
    assert score(fitted("genetic"), *TEST) > max(
        score(fitted(name), *TEST) for name in ("constant", "random")
    )


def test_with_thirty_dev_events_best_is_no_worse_than_any_other_on_new_speakers():
    assert score(fitted("best"), *TEST) > max(score(fitted(name), *TEST) for name in VARIANTS) - 0.002


@pytest.mark.parametrize("n_events", [60, 120])
def test_with_more_dev_events_best_is_no_worse_than_any_other_on_new_speakers(n_events):
    dev, test = (noisy_split(seed, strength=0.7, n_recordings=n_events) for seed in (0, 1))
    scores = {name: score(fit(name, *dev), *test) for name in VARIANTS}
    assert scores["best"] > max(scores.values()) - 0.002


def test_best_fits_free_weights_only_to_enough_events():
    few = fit("best", *noisy_split(0, strength=0.7, n_recordings=10))
    assert "0.penalty" in fitted("best").arrays
    assert "0.penalty" not in few.arrays


def test_best_keeps_the_evidence_in_very_sharp_posteriors():
    def sharp(posteriors, reference):
        odds = posteriors.astype(float) ** 6 * [1e4, 1, 1]
        return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32), reference

    best, mean = (score(fit(name, *sharp(*DEV)), *sharp(*TEST)) for name in ("best", "tuned-mean"))
    assert best > mean + 0.01


def test_rescaling_keeps_tiny_outputs_of_either_sign_apart():
    rng = np.random.default_rng(0)
    outputs = np.sort(rng.choice([-1, 1], 5000) * 10 ** rng.uniform(-14, 0, 5000))
    rescaling = fit_rescaling(outputs, np.float32(outputs > 1e-3), limit=1)
    rescaled = rescale(rescaling, np.array([-1, *outputs, 1])).astype(np.float32)
    assert rescaled[0] >= 0 and rescaled[-1] <= 1 and (np.diff(rescaled) >= 0).all()
    assert len(np.unique(rescaled)) > 0.99 * len(rescaled)


def test_masks_zero_far_lows_and_short_weak_islands():
    scores, starts = np.array([1, 1, 9, 1, 1, 3, 1, 1]) / 10, np.array([0, 8])
    masked = zero_far_lows(scores, starts, low=0.2, high=0.5, reach_frames=1)
    assert masked * 10 == pytest.approx([0, 1, 9, 1, 0, 3, 0, 0])
    assert zero_weak_islands(masked, starts, weak=0.5, short_frames=4) * 10 == pytest.approx(
        [0, 1, 9, 1, 0, 0, 0, 0]
    )
