"""What `vocevt review` puts on the page."""

import base64
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import vocevt
from tests.detection.files import put
from tests.review.making import ONSETS_BY_DOUBT, detect, held_by_page, review, shown
from vocevt.report.excerpts import as_mp3


@pytest.mark.parametrize("form", ["csv", "textgrid", "eaf", "audacity", "json", "rttm"])
def test_the_most_doubtful_come_first_with_near_misses_whatever_the_format(form):
    detect("other.wav", form=form)
    assert "4 events and 2 near misses" in review("other.wav", "--events", "found")
    assert [event["onset"] for event in shown()] == ONSETS_BY_DOUBT
    assert [event["onset"] for event in shown() if event["isNearMiss"]] == [11, 17]


def test_a_limit_is_said_and_what_it_leaves_out_is_carried_without_sound():
    note = "Left out by --limit 2: 3 events and 1 near miss"
    assert note in review("talk.wav", "--events", "found", "--limit", 2)
    assert note in Path("review.html").read_text(encoding="utf-8")
    assert (len(shown()), len(held_by_page()["events"])) == (2, 6)


def test_a_label_shows_only_its_class():
    review("talk.wav", "--events", "found", "--label", "laughter")
    assert [event["onset"] for event in shown()] == [14, 2]
    assert "fillr" in review("talk.wav", "-e", "found", "-l", "fillr", status=2)


def test_detections_that_were_copied_away_lack_near_misses_and_say_so():
    shutil.copy("found/talk.csv", "talk.csv")
    assert "no near misses for talk.wav" in review("talk.wav")
    assert [event["onset"] for event in shown()] == [5, 14, 8, 2]


def test_a_persons_labels_come_in_order_of_time_with_the_context_that_there_is():
    Path("talk.txt").write_text("19.5\t20\t<laugh>\n0\t0.4\tum\n3\t3\tuh\n")
    review("talk.wav")
    assert [(event["label"], event["excerpt"]["start"], event["excerpt"]["stop"]) for event in shown()] == [
        ("filler", 0, 1.4),
        ("filler", 2, 4),
        ("laughter", 18.5, 20),
    ]


def test_each_event_has_the_sound_of_its_channel():
    detect("call.wav", [(5, 5.3, "filler", 0.9)], [], channels=(0, 1))
    times_s = np.arange(320_000) / 16_000
    put("call.wav", 0.5 * np.sin(2 * np.pi * np.outer(times_s, [300, 900])))
    review("call.wav", "--events", "found/call.csv")
    pitches = {}
    for event in shown():
        samples, rate = soundfile.read(io.BytesIO(base64.b64decode(event["excerpt"]["sound"])))
        pitches[event["channel"]] = round(np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples))
    assert pitches == {1: 300, 2: 900}


@pytest.mark.parametrize("n_samples", [160, 576, 1199, 1152, 40_001])
def test_an_excerpt_decodes_without_any_shift(n_samples):
    times_s = np.arange(n_samples) / 16_000
    chirp = (0.7 * np.sin(2 * np.pi * (300 + 400 * times_s) * times_s)).astype(np.float32)
    decoded, _ = soundfile.read(io.BytesIO(as_mp3(chirp)))
    assert len(decoded) == n_samples and np.corrcoef(decoded, chirp)[0, 1] > 0.98


def test_recordings_that_fail_are_named_and_the_rest_are_on_the_page():
    detect("short.wav", [(5, 6, "filler", 0.9), (25, 26, "filler", 0.9)], [])
    put("bare.wav", np.zeros(16_000))
    output = review("talk.wav", "short.wav", "bare.wav", "gone.wav", "--events", "found", status=1)
    for message in ("lies outside", "bare.wav has no file of events", "gone.wav"):
        assert message in output
    assert {event["recording"] for event in held_by_page()["events"]} == {0}


def test_only_a_review_page_is_replaced():
    for _ in range(2):
        review("talk.wav", "--events", "found")
    Path("mine.html").write_text("<p>Show notes")
    assert "not replaced" in review("talk.wav", "--events", "found", "--out", "mine.html", status=1)
    assert ".html" in review("talk.wav", "--events", "found", "--out", "talk.wav", status=2)
    assert Path("mine.html").read_text() == "<p>Show notes"


def test_a_recording_reviewed_alone_keeps_the_folder_that_tells_it_from_its_namesake():
    for speaker in ("anna", "bob"):
        detect(f"talks/{speaker}/1.wav", name=f"{speaker}/1")
    assert "anna-1.reviewed.csv" in review("talks/anna/1.wav", "--events", "found")
    assert held_by_page()["recordings"][0]["file"] == "anna/1.wav"


def test_python_writes_the_same_page():
    review("talk.wav", "--events", "found", "--limit", 3)
    page = vocevt.review("talk.wav", "found", out="python.html", limit=3)
    assert page.read_bytes() == Path("review.html").read_bytes()
    with pytest.raises(vocevt.InputError, match="gone"):
        vocevt.review(["talk.wav", "gone.wav"], "found")
