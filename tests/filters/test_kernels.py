import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from vocevt.filters.kernels import convolve, gather_windows, hat_basis, running_median, smooth_exponential

LENGTHS = st.lists(st.sampled_from([0, 1, 2, 7, 40, 1025]), min_size=1, max_size=4).filter(any)


def recordings(lengths):
    scores, starts = np.random.default_rng(0).random(sum(lengths), np.float32), np.cumsum([0, *lengths])
    return scores, starts, [part.astype(float) for part in np.split(scores, starts[1:-1]) if len(part)]


@given(LENGTHS, st.integers(1, 30))
def test_convolution_equals_scipys_in_each_recording(lengths, n_weights):
    scores, starts, parts = recordings(lengths)
    weights = np.random.default_rng(1).normal(size=n_weights)
    expected = np.concatenate([ndimage.correlate1d(part, weights, mode="nearest") for part in parts])
    np.testing.assert_allclose(convolve(scores, starts, weights), expected, atol=1e-12)


@given(LENGTHS, st.integers(0, 12))
def test_windows_and_medians_repeat_each_recordings_ends(lengths, n_side):
    scores, starts, parts = recordings(lengths)
    offsets = np.arange(-n_side, n_side + 1)
    expected = np.vstack(
        [part[(np.arange(len(part))[:, None] + offsets).clip(0, len(part) - 1)] for part in parts]
    )
    windows = gather_windows(scores, starts, np.arange(len(scores)), n_side)
    np.testing.assert_array_equal(np.vstack(list(windows)), expected)
    np.testing.assert_array_equal(running_median(scores, starts, len(offsets)), np.median(expected, axis=1))


def test_exponential_smoothing_starts_afresh_in_each_recording():
    smoothed = smooth_exponential(np.float32([1, 0, 0, 0, 1]), np.array([0, 3, 5]), 0.25)
    assert smoothed == pytest.approx([1, 0.75, 0.5625, 0, 0.25])


def test_weights_are_linear_between_genes():
    assert np.array([4, 0, 8]) @ hat_basis([0, 4]) == pytest.approx([4, 3, 2, 1, 0, 2, 4, 6, 8])
