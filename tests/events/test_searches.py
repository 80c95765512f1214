"""`count` and `cut` follow what `detect` looked for, and what it listened to."""

from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import vocevt as api
from tests.editing.media import add_sound, vocevt
from vocevt.annotations import textgrid
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.detection.decoding import Detection, Rule
from vocevt.detection.detector import Findings
from vocevt.detection.outputs import Outputs

RATE = 8000
EVENTS = [Detection(1.0, 1.5, "filler", 0.9), Detection(2.0, 3.0, "laughter", 0.8)]


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def detect(name, *, channel=None, track=None, events=EVENTS, **options):
    """Write what `detect` would, for a stereo recording that is made if it is missing."""
    audio = Path(name).absolute()
    if not audio.exists():
        soundfile.write(audio, np.random.default_rng(0).uniform(-0.5, 0.5, (6 * RATE, 2)), RATE)
    rules = dict.fromkeys(
        ["laughter", "filler"], Rule(threshold=0.5, low_threshold=0.5, max_gap_s=0, min_duration_s=0)
    )
    findings = Findings(events, np.zeros((600, 3)), 6.0, channel, track, [])
    Outputs(Path("found").absolute(), **options).write(audio.stem, audio, rules, {None: findings})


def counted(*audio, events="found"):
    rows = api.count(list(audio), events=events)
    return [(row["recording"], row["label"], row["n_events"], row["per_minute"]) for row in rows]


@pytest.mark.parametrize("key", ["csv", "audacity", "json", "rttm", "textgrid", "eaf", "srt", "vtt"])
def test_class_that_was_left_out_is_not_counted_as_absent(key):
    detect("a.wav", labels=("filler",), formats=(key,))
    assert counted("a.wav") == [("a", "filler", 1, 10)]
    detect("b.wav", formats=(key,))
    assert counted("a.wav", "b.wav")[::2] == [("a", "laughter", 0, None), ("b", "laughter", 1, 10)]


@pytest.mark.parametrize("events", ["found", "found/a.reviewed.csv"])
def test_review_of_fillers_says_nothing_about_laughter(events):
    detect("a.wav", labels=("filler",))
    Path("found/a.reviewed.csv").write_text("file,onset,offset,label,decision\na.wav,1,1.5,filler,accepted\n")
    assert counted("a.wav", events=events) == [("a", "filler", 1, 10)]


def test_class_that_was_added_by_hand_is_counted_in_all_corrected_files():
    for name, label in (("a", "laughter"), ("b", "filler")):
        detect(f"{name}.wav", labels=("filler",))
        Path(f"found/{name}.csv").write_text(f"onset,offset,label\n2,3,{label}\n")
    assert counted("a.wav", "b.wav")[::2] == [("a", "laughter", 1, 10), ("b", "laughter", 0, 0)]


@pytest.mark.parametrize("words", [("cut", "--out", "clean"), ("count", "--label", "filler")])
def test_class_that_was_left_out_cannot_be_asked_for(words):
    detect("a.wav", labels=("laughter",))
    result = vocevt(*words, "a.wav", "--events", "found")
    assert (result.exit_code, "left out filler" in result.stderr) == (1, True)


def test_cut_keeps_the_channel_that_was_not_heard():
    detect("a.wav", channel=1)
    api.cut("a.wav", events="found", out="clean")
    before, after = soundfile.read("a.wav")[0], soundfile.read("clean/a.wav")[0]
    np.testing.assert_array_equal(after[:, 0], before[:, 0])
    assert not after[RATE : RATE * 3 // 2, 1].any()


def test_cut_and_count_take_the_track_that_was_heard():
    with av.open("a.mka", "w") as container:
        for mux in [add_sound(container, "flac", rate) for rate in (8000, 16_000)]:
            mux()
    detect("a.mka", track=2)
    assert "its default" not in vocevt("count", "a.mka", "--events", "found").stderr
    api.cut("a.mka", events="found", out="clean")
    with av.open("clean/a.mka") as container:
        assert [track.codec_context.sample_rate for track in container.streams.audio] == [16_000]


@pytest.mark.parametrize("key", ["srt", "vtt"])
def test_subtitles_are_detections_until_they_are_corrected(key):
    detect("a.wav", formats=(key,))
    assert [(row["total_s"], row["status"]) for row in api.count("a.wav", events="found")] == [
        (1.0, "detections"),
        (0.5, "detections"),
    ]
    path = Path(f"found/a.{key}")
    path.write_text(path.read_text().replace("[laughter]", "[filler ch2]"))
    [row] = api.count("a.wav", events="found", labels="filler")
    assert (row["total_s"], row["status"]) == (1.5, "checked")


def test_subtitles_of_speech_are_no_events():
    detect("a.wav")
    Path("found/a.srt").write_text("1\n00:00:01,000 --> 00:00:04,000\nUm, hello. [laughter]\n")
    assert counted("a.wav") == [("a", "laughter", 1, 10), ("a", "filler", 1, 10)]
    result = vocevt("count", "a.wav", "--events", "found/a.srt")
    assert (result.exit_code, "line 2: this is no cue" in result.stderr) == (1, True)


def test_added_detections_that_give_way_to_a_tier_of_words_are_named():
    textgrid.write(Path("a.TextGrid"), Annotation([Tier("words", [Span(4, 4.5, "um")])], 6))
    detect("a.wav", formats=("textgrid",), add_tiers=True)
    result = vocevt("count", "a.wav", "--events", "found")
    assert 'comes first: "filler" (1)' in result.stderr
