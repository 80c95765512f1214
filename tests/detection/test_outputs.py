"""Scores in tiers, tiers added to EAF, subtitles, margins and near misses."""

import shutil
from pathlib import Path

import numpy as np
import pympi
import pytest
import soundfile

from tests.detection.files import put, read_events, rows
from vocevt.annotations import READERS, provenance
from vocevt.detection.decoding import Decoding, Rule
from vocevt.detection.detector import Detector
from vocevt.detection.near_misses import find_near_misses
from vocevt.store.receipts import read_receipt


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_scores_in_labels_read_back_and_the_file_stays_known_as_detections(detect, samples, suffix):
    detect(put("a.wav", samples), "--scores", "-f", "csv", "-f", suffix[1:])
    path = Path(shutil.copy(f"out/a{suffix}", f"a{suffix}"))
    annotation = READERS[suffix.lower()](path)
    due = [(row["label"], round(float(row["score"]), 4)) for row in rows("out/a.csv")]
    assert f"{due[0][0]} score={due[0][1]:.4f}" in path.read_text()
    assert [span[2:4] for span, _ in annotation.in_order()] == due
    assert provenance.recognise(path, annotation) == ((0, 1), True)
    detect("a.wav", "-f", suffix[1:], out=".")
    assert "score=" not in path.read_text()


@pytest.mark.parametrize("options", [(), ("--format", "eaf")])
def test_tiers_are_added_to_a_copy_of_an_eaf_file_which_is_then_kept(detect, samples, events, options):
    put("in/a.wav", samples)
    document = pympi.Eaf()
    document.add_annotation("default", 100, 900, "hello")
    document.to_file("in/a.eaf")
    before = Path("in/a.eaf").read_bytes()
    for _ in range(2):
        detect("in", "--add-tiers", *options)
    copy = pympi.Eaf("out/a.eaf")
    assert (list(copy.tiers), len(copy.annotations)) == (["default", "laughter", "filler"], 1 + len(events))
    assert "not replaced" in detect("in", "--add-tiers", *options, out="in", status=1).stderr
    assert Path("in/a.eaf").read_bytes() == before
    Path("in/a.eaf").unlink()
    assert "not replaced" in detect("in", "--format", "eaf", status=1).stderr
    assert "hello" in Path("out/a.eaf").read_text()


@pytest.mark.parametrize("key", ["srt", "vtt", "rttm"])
def test_an_unedited_output_is_replaced_and_a_corrected_or_foreign_one_is_not(detect, samples, key):
    detect(put("a.wav", samples), "-f", key)
    detect("a.wav", "-f", key, "--threshold", 0.1)
    path = Path(f"out/a.{key}")
    path.write_text(corrected := path.read_text().replace("filler", "um"))
    shutil.copy(path, f"a.{key}")
    for folder in ("out", "."):
        assert "not replaced" in detect("a.wav", "-f", key, out=folder, status=1).stderr
        assert Path(folder, path.name).read_text() == corrected


def test_a_margin_widens_each_clip_as_far_as_the_recording_reaches(detect, samples):
    detect(put("a.wav", samples), "--margin", 4)
    clips = sorted(Path("out/a.clips").iterdir())
    for (onset_s, offset_s, label), path in zip(read_events("out/a.csv"), clips, strict=True):
        assert path.name == f"{onset_s:08.2f}s_{label}.wav"
        due = samples[max(0, round(16_000 * (onset_s - 4))) : round(16_000 * (offset_s + 4))]
        assert soundfile.read(path)[0] == pytest.approx(due, abs=1e-4)


def test_near_misses_reach_half_the_threshold_and_lie_apart_from_events():
    rule = Rule(low_threshold=0.6, threshold=0.8, max_gap_s=0, min_duration_s=0)
    decoding, starts = Decoding({"laughter": rule, "filler": rule}, 0), np.array([0, 8, 10])
    laughter, filler = [0.5, 0.9, 0, 0, 0.3, 0, 0, 0.5, 0.5, 0], [0, 0.7, 0, 0.75, 0, 0, 0, 0, 0, 0]
    posteriors = np.array([np.zeros(10), laughter, filler]).T
    near_misses = find_near_misses(decoding, posteriors, starts, decoding.events_of_each(posteriors, starts))
    assert near_misses == [
        [(0.03, 0.04, "filler", 0.75), (0.07, 0.08, "laughter", 0.5)],
        [(0, 0.01, "laughter", 0.5)],
    ]


def test_the_receipt_has_the_near_misses_and_the_channel(detect, run, samples):
    audio = put("a.wav", np.stack([0 * samples, 0.02 * samples], axis=1))
    detect(audio, "--channel", 2, "--threshold", 1)
    due = Detector.load(run).overridden(threshold=1).detect(audio, channel=1).near_misses
    search = read_receipt(Path("out/a.csv")).search
    assert due and [event[:3] for event in search.near_misses] == [event[:3] for event in due]
    assert (search.channel, search.thresholds) == (2, {"laughter": 1, "filler": 1})
