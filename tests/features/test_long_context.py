import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from tests.features.test_compare2013 import voice
from vocevt.features import Compare2013, LongContext
from vocevt.features.harmonics import HARMONICS, measure_harmonics
from vocevt.features.tracing import CONTOURS, trace_contours
from vocevt.features.windows import Window, Windows
from vocevt.frames import Excerpt


def buzz(pitch_hz, seconds=2.0):
    """Harmonics of a pitch, which may be a function of time."""
    t = np.arange(int(seconds * 16000)) / 16000
    phase = 2 * np.pi * np.cumsum(pitch_hz(t) if callable(pitch_hz) else np.full(len(t), pitch_hz)) / 16000
    return sum(0.05 * np.sin(k * phase) / k for k in range(1, 12)).astype(np.float32)


def middle(samples):
    """Each contour's median away from the ends."""
    return dict(zip(CONTOURS, np.median(trace_contours(samples)[30:-30], axis=0), strict=True))


def slow_window(table, window, frame):
    rows = table[np.arange(frame + window.first, frame + window.last + 1).clip(0, len(table) - 1)].astype(
        float
    )
    values, weights = rows[:, "xyw".index(window.contour)], rows[:, 2] if window.weight else None
    mean = np.average(values, weights=weights)
    deviation = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    return {"mean": mean, "std": deviation, "max": values.max(), "min": values.min()}[window.statistic]


@st.composite
def windows(draw):
    first, statistic = draw(st.integers(-40, 40)), draw(st.sampled_from(["mean", "std", "max", "min"]))
    weight = draw(st.sampled_from([None, "w"]))
    return Window(draw(st.sampled_from("xy")), statistic, first, first + draw(st.integers(0, 70)), weight)


@given(st.lists(windows(), min_size=1, max_size=5), st.sampled_from([1, 7, 1500]), st.integers(0, 99))
def test_windows_agree_with_taking_each_one_out(chosen, n_frames, seed):
    rng = np.random.default_rng(seed)
    table = np.column_stack([rng.normal(5, 30, (n_frames, 2)), rng.uniform(0.01, 9, n_frames)]).astype(
        np.float32
    )
    frames = np.r_[np.sort(rng.integers(n_frames, size=12)), n_frames - 1, 0]
    expected = [[slow_window(table, window, frame) for window in chosen] for frame in frames]
    np.testing.assert_allclose(Windows("xyw", chosen).measure(table, frames), expected, rtol=1e-5, atol=5e-3)


def test_names_say_what_is_measured_and_where():
    assert Window("mfcc1", "mean", -12, 12).name == "mfcc1_mean_250ms"
    assert Window("energy", "max", 0, 10).name == "energy_max_next_100ms"
    assert Window("energy", "min", -25, 0).name == "energy_min_last_250ms"
    assert Window("zcr", "std", -50, -21, "loud").name == "zcr_loud_std_210_to_500ms_before"
    extractor = LongContext()
    assert all(map(str.startswith, extractor.names, extractor.groups))


def test_the_cache_is_no_larger_than_that_of_the_short_features():
    assert LongContext().n_cached_columns <= Compare2013().n_cached_columns < len(LongContext().names)


def test_harmonics_agree_with_their_definitions():
    samples, n_frames = voice(1.234), 123
    taps = np.sinc((np.arange(40) - 19.5) / 4) * np.kaiser(40, 5)
    low = np.convolve(np.pad(samples.astype(float), (338, 900), "edge"), taps / taps.sum(), "valid")[::4]
    frames = sliding_window_view(low, 200)[::40][:n_frames]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(202)[1:-1]
    roots = np.abs(np.fft.rfft(frames, 256)) ** 0.5
    envelope = uniform_filter1d(uniform_filter1d(roots, 15, mode="nearest"), 15, mode="nearest")
    ripples = (roots - envelope)[:, 4:116]
    lengths = np.linalg.norm(ripples, axis=1)
    ripples /= lengths[:, None]
    bins_hz, pitches_hz = np.arange(4, 116) * 4000 / 256, np.geomspace(60, 700, 96)
    combs = np.cos(2 * np.pi * bins_hz / pitches_hz[:, None]) / np.sqrt(1 + bins_hz / 500)
    matches = ripples @ combs.T / np.linalg.norm(combs, axis=1)

    found = dict(zip(HARMONICS, measure_harmonics(samples), strict=True))
    np.testing.assert_allclose(found["periodicity"], matches.max(axis=1), atol=1e-3)
    np.testing.assert_allclose(60 * 2 ** found["pitch"], pitches_hz[matches.argmax(axis=1)], rtol=0.014)
    np.testing.assert_allclose(found["ripple"], lengths / np.linalg.norm(roots[:, 4:116], axis=1), atol=1e-3)
    for lag in (1, 3, 6):
        expected = (ripples[2 * lag :] * ripples[: -2 * lag]).sum(axis=1)
        np.testing.assert_allclose(found[f"steadiness{20 * lag}"][lag:-lag], expected, atol=1e-3)


@pytest.mark.parametrize("pitch_hz", [85, 120, 220, 400])
def test_the_pitch_of_low_and_high_voices_is_found(pitch_hz):
    found = middle(buzz(pitch_hz))
    assert 60 * 2 ** found["pitch"] == pytest.approx(pitch_hz, rel=0.02)
    assert found["relative_pitch"] == pytest.approx(0, abs=0.02)


def test_a_held_note_is_steady_and_a_glide_and_noise_are_not():
    held, glide = middle(buzz(150)), middle(buzz(lambda t: 110 * 2**t))
    noise = middle(np.random.default_rng(0).normal(0, 0.1, 32000).astype(np.float32))
    assert held["steadiness120"] > 0.95 > 0.5 > max(glide["steadiness120"], noise["steadiness120"])
    assert glide["pitch_slope"] == pytest.approx(0.02, rel=0.2)
    assert held["pitch_change"] < 0.002 and held["flux60"] < noise["flux60"] / 2
    assert held["voiced"] > 20 * noise["voiced"]


def test_pulses_at_the_rate_of_laughter_show_in_their_modulation_band():
    def pulsed(rate_hz):
        return middle(
            buzz(200) * np.exp(np.sin(2 * np.pi * rate_hz * np.arange(32000) / 16000, dtype=np.float32))
        )

    assert pulsed(5)["energy_pulse"] > 3 * max(pulsed(0.7)["energy_pulse"], pulsed(14)["energy_pulse"])


def test_gain_changes_no_feature():
    loud, soft = (LongContext().extract(Excerpt.whole(voice(3) * gain)) for gain in (1, 1 / 8))
    np.testing.assert_allclose(loud, soft, atol=2e-3)


def test_the_loudest_floats_give_finite_features():
    square = (3e38 * (-1.0) ** (np.arange(9000) // 37)).astype(np.float32)
    assert np.isfinite(LongContext().extract(Excerpt.whole(np.r_[square, 0 * square]))).all()
