import numba
import numpy as np
import pytest
import python_speech_features as psf
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from vocevt.features import Compare2013, LogMel
from vocevt.features.analysis import _mel_bands
from vocevt.features.fft import real_fft
from vocevt.frames import Excerpt, cut_excerpts
from vocevt.runtime.simd import N_LANES
from vocevt.settings import STORED

ABSOLUTE = Compare2013(energy="absolute")
PLAIN = Compare2013(energy="absolute", remove_offset=False, zcr="strict")


def voice(seconds, seed=0):
    """Noise and a gliding tone, each fading in and out."""
    t = np.arange(int(seconds * 16000)) / 16000
    noise = np.random.default_rng(seed).normal(size=len(t)) * (1.05 + np.sin(2.1 * t))
    tone = sum(np.sin(2 * np.pi * k * (260 * t + 20 * np.sin(t))) for k in range(1, 6)) * (1 + np.sin(3 * t))
    return (0.01 * noise + 0.05 * tone).astype(np.float32)


def extract(samples, extractor=ABSOLUTE):
    features = extractor.extract(Excerpt.whole(samples))
    return dict(zip(extractor.names, features.T, strict=True)), features


def columns(named, suffix=""):
    return np.column_stack([named[f"mfcc{k}{suffix}"] for k in range(1, 13)])


def oracle_mfccs(samples):
    padded = np.pad(samples.astype(float), 120)
    emphasised = psf.sigproc.preemphasis(padded, 0.97)
    return psf.mfcc(emphasised, preemph=0, winfunc=np.hamming, appendEnergy=False)[: len(samples) // 160, 1:]


def windows(samples):
    """Each frame's 400 samples, after the one before them."""
    return sliding_window_view(np.pad(samples.astype(float), (121, 120)), 401)[::160][: len(samples) // 160]


def test_there_are_141_distinct_names_in_17_groups():
    assert len(set(ABSOLUTE.names)) == len(ABSOLUTE.groups) == 141
    assert len(set(ABSOLUTE.groups)) == 17
    assert ABSOLUTE.groups[ABSOLUTE.names.index("mfcc1_delta2_std")] == "mfcc1"


_fft_kernel = numba.njit(lambda signal, spectrum: real_fft(signal, spectrum))


@given(st.integers(0, 1000))
def test_the_fft_equals_numpys(seed):
    signals = np.random.default_rng(seed).normal(size=(512, N_LANES)).astype(np.float32)
    spectrum = np.empty((2 * 257, N_LANES), np.float32)
    _fft_kernel(signals.copy(), spectrum)
    np.testing.assert_allclose(spectrum[::2] + 1j * spectrum[1::2], np.fft.rfft(signals, axis=0), atol=1e-4)


def test_mfccs_and_deltas_agree_with_python_speech_features():
    samples = voice(11)
    named, _ = extract(samples, PLAIN)
    mfccs = oracle_mfccs(samples)
    np.testing.assert_allclose(columns(named), mfccs - mfccs.mean(axis=0), atol=2e-3)
    np.testing.assert_allclose(columns(named, "_delta"), psf.delta(mfccs, 2), atol=2e-3)
    np.testing.assert_allclose(columns(named, "_delta2"), psf.delta(psf.delta(mfccs, 2), 2), atol=2e-3)


@pytest.mark.parametrize("n_bands", range(8, 49))
def test_the_filterbank_is_exactly_that_of_python_speech_features(n_bands):
    expected = (psf.get_filterbanks(n_bands, 512, 16000) / 512).astype(np.float32)
    np.testing.assert_array_equal(_mel_bands(n_bands)[0], expected)


def test_a_long_recording_loses_its_mean_over_eleven_seconds():
    samples = voice(25)
    named, mfccs = extract(samples, PLAIN)[0], oracle_mfccs(samples)
    for frame, first in [(0, 0), (549, 0), (551, 1), (1200, 650), (1960, 1400), (2499, 1400)]:
        expected = mfccs[frame] - mfccs[first : first + 1100].mean(axis=0)
        np.testing.assert_allclose(columns(named)[frame], expected, atol=2e-3)


def test_energy_crossings_and_pitch_agree_with_their_definitions():
    samples = voice(3)
    named, plain = extract(samples, PLAIN)[0], windows(samples)
    np.testing.assert_allclose(named["log_energy"], np.log((plain[:, 1:] ** 2).mean(axis=1)), atol=1e-4)
    np.testing.assert_allclose(named["zcr"], (plain[:, 1:] * plain[:, :-1] < 0).mean(axis=1), atol=1e-6)
    shaped = (plain[:, 1:] - 0.97 * plain[:, :-1]) * np.hamming(400)
    acf = np.fft.irfft(np.abs(np.fft.rfft(shaped, 512)) ** 2)
    peaks = np.where(acf[:, 32:256] >= acf[:, 31:255], acf[:, 32:256], 0).clip(min=0)
    voicing = peaks.max(axis=1) / acf[:, 0]
    assert (voicing > 0.6).any() and (voicing < 0.5).any()
    np.testing.assert_allclose(named["voicing"], voicing, atol=1e-4)
    np.testing.assert_allclose(named["hnr"], 10 * np.log10(voicing / (1 - voicing)), atol=1e-2)
    np.testing.assert_allclose(
        named["f0"], (voicing >= 0.55) * 16000 / (32 + peaks.argmax(axis=1)), rtol=1e-5
    )
    np.testing.assert_allclose(named["f0_delta"], psf.delta(named["f0"][:, None], 2)[:, 0], atol=1e-3)


def opensmile_rate(plain):
    before, at, after = plain[:, 1:-2], plain[:, 2:-1], plain[:, 3:]
    return ((before * at < 0) | ((at == 0) & (before * after <= 0))).sum(axis=1) / 400


@pytest.mark.parametrize("pattern", [[0], [1, -1], [1, 0, -1, 0], [2, 0, 2, -4], None], ids=str)
@pytest.mark.parametrize("offset", [0, 0.03])
def test_crossings_through_a_zero_count_as_in_opensmile(pattern, offset):
    steps = np.tile(pattern, 8000) if pattern else np.random.default_rng(0).normal(size=16000).round()
    found = extract((steps / 32768 + offset).astype(np.float32))[0]["zcr"]
    np.testing.assert_allclose(found[1:-1], opensmile_rate(windows(steps))[1:-1], atol=1e-6)


def test_audio_without_an_offset_keeps_its_features():
    found, plain = extract(voice(3))[0], extract(voice(3), PLAIN)[0]
    for name in ("mfcc1", "mfcc7", "log_energy", "voicing"):
        assert np.corrcoef(found[name][2:-2], plain[name][2:-2])[0, 1] > 0.9999


def test_settings_stored_without_the_offset_and_the_rule_mean_neither():
    stored = {"type": "compare2013", "energy": "absolute"}
    assert Compare2013.model_validate(stored, context=STORED) == PLAIN
    assert PLAIN.identity() == {**stored, "version": 1} != ABSOLUTE.identity()
    assert not LogMel.model_validate({"type": "log-mel", "bands": 8}, context=STORED).remove_offset


def test_a_tones_pitch_is_found():
    tone = np.sin(2 * np.pi * 250 * np.arange(16000) / 16000).astype(np.float32)
    assert np.median(extract(tone)[0]["f0"]) == pytest.approx(250, rel=0.02)


def test_statistics_are_over_nine_frames():
    features = extract(voice(2))[1]
    around = sliding_window_view(np.pad(features[:, :47].astype(float), ((4, 4), (0, 0)), "edge"), 9, axis=0)
    np.testing.assert_allclose(features[:, 47:94], around.mean(axis=2), atol=1e-3)
    np.testing.assert_allclose(features[:, 94:], around.std(axis=2), atol=1e-3)


def test_log_mel_agrees_with_python_speech_features():
    samples = voice(2)
    bands = np.log(psf.fbank(np.pad(samples.astype(float), 120), nfilt=40, winfunc=np.hamming)[0][:200])
    np.testing.assert_allclose(
        extract(samples, LogMel(remove_offset=False))[1], bands - bands.mean(axis=0), atol=2e-3
    )


def test_gain_changes_only_absolute_energy():
    loud, soft = voice(2), voice(2) / 8
    np.testing.assert_allclose(extract(loud, Compare2013())[1], extract(soft, Compare2013())[1], atol=1e-3)
    assert extract(loud)[0]["log_energy"] - extract(soft)[0]["log_energy"] == pytest.approx(
        np.log(64), abs=1e-4
    )


@pytest.mark.parametrize("extractor", [ABSOLUTE, Compare2013(), LogMel()], ids=repr)
@pytest.mark.parametrize("block_frames", [333, 1700])
def test_cutting_a_recording_changes_no_bit(extractor, block_frames):
    samples = voice(36.007)
    excerpts = cut_excerpts(np.array_split(samples, 9), extractor.context_frames, block_frames)
    assert np.array_equal(
        np.concatenate(list(map(extractor.extract, excerpts))), extract(samples, extractor)[1]
    )


@pytest.mark.parametrize("extractor", [Compare2013(), LogMel()], ids=repr)
@given(n_samples=st.integers(0, 1500), level=st.sampled_from([0, 1e-30, 1, 3e38]), period=st.integers(1, 99))
def test_silence_clipping_and_short_clips_give_finite_features(extractor, n_samples, level, period):
    square = (level * (-1.0) ** (np.arange(n_samples) // period)).astype(np.float32)
    features = extract(square, extractor)[1]
    assert features.shape == (n_samples // 160, len(extractor.names))
    assert np.isfinite(features).all()


@given(st.lists(st.integers(0, 99), max_size=120), st.slices(100))
def test_any_frames_are_completed_from_the_cached_columns_bit_for_bit(rows, stretch):
    excerpt = Excerpt.whole(voice(1))
    cached, whole = ABSOLUTE.extract_cached(excerpt), ABSOLUTE.extract(excerpt)
    assert cached.shape == (100, ABSOLUTE.n_cached_columns) == (100, 47)
    for frames in (np.array(rows, np.int64), stretch):
        np.testing.assert_array_equal(ABSOLUTE.complete(cached, frames), whole[frames])
