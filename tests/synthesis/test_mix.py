import shutil

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import signal

from vocevt.corpus.formats.mix import Mix
from vocevt.corpus.sounds import list_sounds
from vocevt.errors import InputError
from vocevt.runtime.parallel import workers
from vocevt.synthesis.pitch import Voice, levels
from vocevt.synthesis.scene import make_scene
from vocevt.synthesis.talk import Talker

UH, EE = (570, 1320, 2500), (280, 2300, 3000)


def vowel(seconds, period=128, formants=UH, syllables_hz=0):
    at = np.arange(int(seconds * 16_000))
    samples = signal.lfilter([1], [1, -0.95], np.diff(at % period == 0, prepend=0) + (at % period == 0) / 9)
    samples = signal.lfilter([1], [1, -0.95], samples - samples.mean())
    for hz in formants:
        samples = signal.lfilter(
            [1], np.poly(0.98 * np.exp(np.array([2j, -2j]) * np.pi * hz / 16_000)), samples
        )
    samples *= np.cos(np.pi * syllables_hz * at / 16_000) ** 2
    return (samples / np.abs(samples).max() / 2).astype(np.float32)


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, 16_000)


def listed(path, cache):
    return list_sounds(path, cache, {"train": 1.0}, 0, [])


def write_sounds(folder):
    for index, speaker in enumerate("abcd"):
        write(folder / "speech" / speaker / "1.wav", vowel(3, 100 + 9 * index, syllables_hz=4))
        write(folder / "Laughter" / speaker / "1.flac", vowel(1, 50 + index, syllables_hz=5))
        write(folder / "filler" / f"{speaker}.wav", vowel(0.6, 90 + index))
        write(folder / "cough" / f"{speaker}.wav", vowel(0.3, 200 + index))


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    write_sounds(folder)
    return folder


def small(path, **more):
    return Mix(path=path, hours=0.01, test_share=0, dev_share=0.4, **more)


@pytest.fixture(scope="module")
def mixed(sounds, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return small(sounds).load(cache), cache


def test_splits_share_no_talker_and_have_both_classes(mixed):
    train, dev = map(mixed[0].split, ("train", "dev"))
    assert not {recording.speaker for recording in train} & {recording.speaker for recording in dev}
    assert mixed[0].is_synthetic
    for split in (train, dev):
        assert {event.label for recording in split for event in recording.events} == {"laughter", "filler"}


def test_scenes_depend_on_neither_paths_nor_jobs(sounds, mixed, tmp_path):
    with workers(2):
        again = small(shutil.copytree(sounds, tmp_path / "moved")).load(tmp_path / "cache")
    assert [(r.digest, r.events) for r in again.recordings] == [
        (r.digest, r.events) for r in mixed[0].recordings
    ]


def test_only_missing_scenes_are_made_again(sounds, mixed):
    corpus, cache = mixed
    lost, kept = corpus.recordings[:2]
    written_ns = kept.source.stat().st_mtime_ns
    lost.source.unlink()
    for decoded in cache.glob("mixes/sounds/*.f32"):
        decoded.unlink()
    assert small(sounds).load(cache) == corpus
    assert kept.source.stat().st_mtime_ns == written_ns


@pytest.mark.parametrize("pattern", ["*.wav", "*.labels"])
def test_damaged_scenes_and_decoded_sounds_are_made_again(sounds, mixed, pattern):
    corpus, cache = mixed
    for path in (min(corpus.recordings[0].source.parent.glob(pattern)), *cache.glob("mixes/sounds/*.f32")):
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
    assert small(sounds).load(cache) == corpus


def test_a_preview_tells_what_many_hours_will_hold(sounds, tmp_path):
    rows = Mix(path=sounds, hours=100, dev_share=0.5, test_share=0).preview(tmp_path).rows
    assert [round(row["hours"]) for row in rows] == [50, 50]
    assert sum(row["sounds_laughter"] for row in rows) == sum(row["speakers"] for row in rows) == 4


def test_a_missing_kind_is_named(sounds, tmp_path):
    with pytest.raises(InputError, match='no sounds of the kind "sneeze" for the train split'):
        small(sounds, classes=("sneeze",)).load(tmp_path)


def test_all_of_a_tables_problems_are_listed(sounds, tmp_path):
    clip = sounds / "filler" / "a.wav"
    rows = ["My sounds", "File;Kind;Split;Label;Onset;Offset", "gone.wav;speech", f"{clip};speech;later"]
    (tmp_path / "sounds.csv").write_text("\n".join([*rows, f"{clip};speech;train;filler;200;450"]))
    with pytest.raises(InputError) as raised:
        small(tmp_path).load(tmp_path / "cache")
    for words, problem in zip(("line 4", "gone.wav", "in seconds"), raised.value.problems, strict=True):
        assert words in problem


def test_folds_are_refused_since_they_would_share_sounds(sounds):
    with pytest.raises(ValidationError, match="no folds"):
        Mix(path=sounds, folds=5)


@pytest.mark.parametrize("period", [50, 110, 200])
def test_pitch_and_pace_change_apart(period):
    voice = Voice(vowel(0.3, period))
    assert voice.period == pytest.approx(period, abs=2)
    made = Voice(voice.remake(np.linspace(2, 27, 60), np.full(60, 130), 0.0, np.random.default_rng(0)))
    assert len(made.samples) == 60 * 160
    assert made.period == pytest.approx(130, abs=2)


def test_only_a_central_vowel_is_held_as_a_filler(tmp_path):
    write(tmp_path / "in" / "speech" / "ee.wav", vowel(3, formants=EE, syllables_hz=4))
    write(tmp_path / "in" / "speech" / "uh.wav", vowel(3, formants=UH, syllables_hz=4))
    ee, uh = (Talker([sound], np.random.default_rng(0), 1.0) for sound in listed(tmp_path / "in", tmp_path))
    assert ee.hesitate() is None and ee.hum() is not None
    held = [Voice(uh.hesitate()) for _ in range(9)]
    assert 128 * 0.9 < np.median([voice.period or 0 for voice in held]) < 128 * 1.4


def test_an_event_inside_speech_keeps_its_place(tmp_path):
    samples = vowel(6, syllables_hz=4) / 5
    samples[40_000:46_400] = vowel(0.4)
    write(tmp_path / "talk.wav", samples)
    (tmp_path / "sounds.csv").write_text("file,kind,label,onset,offset\ntalk.wav,speech,filler,2.5,2.9\n")
    talker, n_checked = Talker(listed(tmp_path, tmp_path), np.random.default_rng(0), 1.12), 0
    for phrase, events in (talker.phrase() for _ in range(20)):
        for onset_s, offset_s, _ in (event for event in events if event[1] - event[0] > 0.2):
            loud = np.flatnonzero(levels(phrase) > levels(phrase).max() / 2.5) / 100
            assert (loud[0], loud[-1]) == pytest.approx((onset_s, offset_s), abs=0.04)
            n_checked += 1
    assert n_checked > 10


@pytest.fixture(scope="module", params=[{}, {"noise": ["hum"]}], ids=["usual", "noisy"])
def odd_pool(request, tmp_path_factory):
    """Sounds that are barely long enough, have no pitch, or are nearly all digital silence."""
    folder, noise = tmp_path_factory.mktemp("odd"), np.random.default_rng(0).normal(size=20_000) / 9
    for kind in ("speech", "laughter", "filler", "word", "other", "hum"):
        for index, samples in enumerate([vowel(0.1), noise, np.pad([0.5], 40_000), np.full(3000, 0.3)]):
            write(folder / "in" / kind / f"{index}.wav", samples)
    return Mix(path=folder, **request.param)._pool(listed(folder / "in", folder))


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32))
def test_any_sounds_give_a_sound_scene(odd_pool, seed):
    samples, _, events = make_scene(odd_pool, np.random.default_rng(seed))
    assert np.abs(samples).max() <= 1
    assert all(0 <= onset_s < offset_s <= len(samples) / 16_000 for onset_s, offset_s, _ in events)


def test_recorded_noise_is_heard_in_scenes_and_never_labelled(tmp_path):
    write(tmp_path / "in" / "speech" / "a.wav", vowel(3, syllables_hz=4))
    write(tmp_path / "in" / "Whistle" / "a.wav", np.sin(2 * np.pi * 5000 * np.arange(160_000) / 16_000) / 2)

    def n_whistling(**settings):
        sounds = [sound for sound in listed(tmp_path / "in", tmp_path) if settings or sound.kind == "speech"]
        pool, count = Mix(path=tmp_path, **settings)._pool(sounds), 0
        assert not pool.bursts
        for seed in range(12):
            samples, _, events = make_scene(pool, np.random.default_rng(seed))
            assert {label for _, _, label in events} <= {"filler"}
            hz, power = signal.welch(samples, 16_000, nperseg=2048)
            band = power[(hz > 4100) & (hz < 6300)]
            count += band.max() > 300 * np.median(band)
        return count

    assert n_whistling(noise=["whistle"]) >= 4 > n_whistling()


def test_noise_that_is_missing_or_has_another_use_is_named(sounds, tmp_path):
    with pytest.raises(InputError, match='no sounds of the kind "traffic"'):
        small(sounds, noise=["traffic"]).load(tmp_path)
    with pytest.raises(ValidationError, match='noise names "laughter"'):
        small(sounds, noise=["Laughter"])
