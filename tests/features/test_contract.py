"""What every registered extractor must do."""

import pickle

import numpy as np
import pytest

from tests.features.test_whisper import sound, write_weights
from vocevt.features import EXTRACTORS
from vocevt.frames import HOP_SAMPLES, Excerpt, cut_excerpts
from vocevt.settings import STORED
from vocevt.store.keys import key_of

N_FRAMES = 2500
SAMPLES = sound(N_FRAMES * HOP_SAMPLES + 77)


@pytest.fixture(scope="module", params=EXTRACTORS)
def extractor(request, tmp_path_factory):
    kind = EXTRACTORS[request.param]
    if "weights" not in kind.model_fields:
        return kind()
    folder = tmp_path_factory.mktemp("weights")
    write_weights(folder)
    return kind(weights=str(folder), layer=2)


@pytest.fixture(scope="module")
def features(extractor):
    return extractor.extract(Excerpt.whole(SAMPLES))


def test_there_is_a_finite_value_for_each_frame_and_name(extractor, features):
    assert features.shape == (N_FRAMES, len(set(extractor.names))) == (N_FRAMES, len(extractor.groups))
    assert features.dtype == np.float32 and features.flags.c_contiguous and np.isfinite(features).all()
    assert np.ptp(features, axis=0).min() > 0


@pytest.mark.parametrize("n_samples", [0, 159, 160, 5000])
@pytest.mark.parametrize("level", [0, 1, 1e9])
def test_short_and_constant_audio_gives_finite_features(extractor, n_samples, level):
    features = extractor.extract(Excerpt.whole(np.full(n_samples, level, np.float32)))
    assert features.shape == (n_samples // HOP_SAMPLES, len(extractor.names)) and np.isfinite(features).all()


@pytest.mark.parametrize("offset", [0.002, -0.03, 0.25])
def test_a_constant_offset_changes_next_to_nothing(extractor, offset):
    """On 16-bit audio that is loud, then faint, then digitally silent, and loud again to its end."""
    gains = np.repeat([1, 0.001, 0, 1], 16_000)
    clean = (np.round(SAMPLES[: len(gains)] * gains * 32768) / 32768).astype(np.float32)
    expected, found = (extractor.extract(Excerpt.whole(clean + np.float32(by))) for by in (0, offset))
    errors = np.abs(found - expected) / expected.std(axis=0)
    # The sum's last bit is enough to tip some of Whisper's 8-bit roundings.
    assert errors.mean(axis=1).max() < (0.04 if extractor.type == "whisper" else 0.02)


def test_cutting_the_audio_changes_no_value(extractor, features):
    excerpts = cut_excerpts(np.array_split(SAMPLES, 7), extractor.context_frames, block_frames=533)
    assert np.array_equal(np.concatenate(list(map(extractor.extract, excerpts))), features)


@pytest.mark.parametrize("frames", [slice(None), slice(700, 1300), np.array([0, 1, 900, N_FRAMES - 1])])
def test_the_cached_columns_give_all_columns_back(extractor, features, frames):
    cached = extractor.extract_cached(Excerpt.whole(SAMPLES))
    assert cached.shape[1] == extractor.n_cached_columns
    assert np.array_equal(extractor.complete(cached, frames), features[frames])


def test_it_is_the_same_after_being_stored_or_sent_to_a_worker(extractor):
    stored = EXTRACTORS[extractor.type].model_validate(extractor.model_dump(mode="json"), context=STORED)
    for copy in (stored, pickle.loads(pickle.dumps(extractor))):
        assert copy == extractor and key_of(copy.identity()) == key_of(extractor.identity())
