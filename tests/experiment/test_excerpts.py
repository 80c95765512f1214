"""A long recording of which little is labelled, split by time and cut down to what is scored."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.corpus.making import annotate
from tests.experiment.conftest import invoke
from tests.filters.test_cross_fitting import Memoriser
from vocevt import audio
from vocevt.corpus.formats.svc import Svc
from vocevt.detection.decoding import load_decodings
from vocevt.detection.detector import Detector
from vocevt.experiment.config import load_config
from vocevt.experiment.extract import extract
from vocevt.experiment.plan import Experiment
from vocevt.experiment.tune import tune_filters
from vocevt.filters import FILTERS
from vocevt.report.mistakes import find_mistakes
from vocevt.store.tables import read_csv
from vocevt.synthesis.demo import write_demo_corpus

CONFIG = """
corpus: {format: folder, path: corpus, classes: [filler], garbage: [laughter]}
model: {type: online-forest, trees: 5, frames_per_split: 100}
filters: {fitted: {type: least-squares}}
"""
STARTS_S = (70, 330)
"""The first stretch crosses from one block of two minutes into the next."""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("excerpts")
    write_demo_corpus(folder / "demo", n_clips=12)
    clips = Svc(path=folder / "demo").load(folder / "demo-cache").recordings
    samples, spans = np.random.default_rng(0).normal(0, 0.01, 480 * 16000), []
    for start_s, some in zip(STARTS_S, (clips[:6], clips[6:]), strict=True):
        at = start_s * 16000
        for clip in some:
            samples[at : at + clip.n_samples] = audio.read(clip.source)
            spans += [((at + a) / 16000, (at + b) / 16000, label) for a, b, label in clip.events]
            at += clip.n_samples
        spans.append((start_s, at / 16000, "annotated"))
    (folder / "corpus").mkdir()
    soundfile.write(folder / "corpus/talk.wav", samples, 16000)
    annotate(folder / "corpus", "talk", "audacity", events=spans)
    (folder / "my.yaml").write_text(CONFIG)
    shutil.rmtree(folder / "demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        (folder / "printed.txt").write_text(invoke("run my.yaml --jobs 1").stdout, "utf-8")
    return folder


def test_only_scored_stretches_are_cached_once_and_as_in_the_whole_recording(here):
    assert len(list(Path().glob(".vocevt-cache/features/*/*.f32"))) == 2
    cut = Experiment(load_config(Path("my.yaml")))
    whole = Experiment(load_config(Path("my.yaml"), ["corpus.margin_s=null"]))
    extract(whole)
    assert {recording.excerpt for recording in cut.excerpts} == {range(5200, 15200), range(31600, 41200)}
    for split in ("train", "dev", "test"):
        cut_frames, whole_frames = (np.flatnonzero(e.references[split].labels >= 0) for e in (cut, whole))
        assert np.array_equal(
            cut.references[split].labels[cut_frames], whole.references[split].labels[whole_frames]
        )
        np.testing.assert_allclose(
            cut.frames(split).take(cut_frames), whole.frames(split).take(whole_frames), atol=1e-4
        )


def test_posteriors_and_mistakes_are_in_the_sources_names_and_times(here):
    rows = read_csv(Path("runs/my/posteriors/raw/test.csv"))
    experiment = Experiment(load_config(Path("my.yaml")))
    test, decodings = experiment.references["test"], load_decodings(Path("runs/my/filters"))
    frames = np.array([int(row["frame"]) for row in rows])[test.labels >= 0]
    assert {row["recording"] for row in rows} == {"talk"}
    posteriors = experiment.read_posteriors(decodings.detect_filter, "test")
    detected = Detector.load("runs/my").detect(Path("corpus/talk.wav")).posteriors
    np.testing.assert_allclose(posteriors[test.labels >= 0], detected[frames], atol=1e-5)

    finding_nothing = decodings.by_filter["raw"].overridden(min_duration_s=100)
    misses = find_mistakes(posteriors, test, finding_nothing, 100)
    labelled = [event.onset_sample / 16000 for event in experiment.corpus.split("test")[0].events]
    assert sorted(miss.event.onset_s for miss in misses) == pytest.approx(labelled)
    assert all(round(miss.event.onset_s * 100) in miss.frames for miss in misses)


def test_the_split_by_time_is_marked_beside_the_figures(here):
    assert "split by time" in Path("printed.txt").read_text("utf-8")
    assert {row["split_by_time"] for row in read_csv(Path("runs/my/reports/metrics.csv"))} == {"1"}
    invoke("report runs/my")
    assert "split by time" in Path("runs/my/report.html").read_text("utf-8")
    invoke("run my.yaml --jobs 1 --set seed=1 --set output=runs/other")
    assert "split by time" in invoke("compare runs/my runs/other").stdout


def test_pruning_keeps_the_excerpts_in_use(here):
    invoke("cache --prune 1")
    assert "extract: up to date" in invoke("extract my.yaml").stderr


def test_detect_gets_the_filter_that_is_best_out_of_sample(here, monkeypatch):
    monkeypatch.setitem(FILTERS, "memoriser", Memoriser)
    chosen = {}
    for tuning in ("cautious", "best-f1"):
        changes = {"filters": {"cheat": {"type": "memoriser"}}, "detect.tuning": tuning}
        tune_filters(Experiment(load_config(Path("my.yaml"), changes)))
        chosen[tuning] = load_decodings(Path("runs/my/filters")).detect_filter
    assert chosen == {"cautious": "raw", "best-f1": "cheat"}
