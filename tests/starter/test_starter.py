import csv

import numpy as np
import pytest

from vocevt import audio
from vocevt.detection.detector import STARTER, Detector
from vocevt.errors import VocevtError
from vocevt.experiment.config import load_config
from vocevt.features.whisper import Whisper
from vocevt.features.whisper_weights import WEIGHTS_VARIABLE
from vocevt.learners.stored import load_model

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def starter():
    try:
        Whisper().identity()
    except VocevtError as error:
        pytest.skip(str(error))
    return Detector.load()


def test_the_starter_is_small_and_was_trained_as_its_config_says():
    assert sum(path.stat().st_size for path in STARTER.rglob("*")) < 5_000_000
    config, trained = (
        load_config(STARTER.parents[1] / "configs" / "starter.yaml"),
        load_model(STARTER / "model"),
    )
    assert (trained.learner, trained.extractor) == (config.model, config.features)


def test_other_weights_are_noticed(tmp_path, monkeypatch):
    from tests.starter.test_whisper import write_weights

    write_weights(tmp_path / "whisper-base", n_layers=4)
    monkeypatch.setenv(WEIGHTS_VARIABLE, str(tmp_path))
    with pytest.raises(VocevtError, match="weights"):
        Detector.load()


@pytest.mark.parametrize(
    "samples",
    [np.zeros(48_000), np.random.default_rng(0).normal(size=48_000) / 9, np.sin(np.arange(48_000) / 9) / 3],
    ids=["silence", "noise", "tone"],
)
def test_no_voice_means_no_events(starter, samples):
    assert starter.detect(samples, 16_000).events == []


@pytest.mark.parametrize(("detail", "label"), [("amusement", "laughter"), ("uh", "filler")])
def test_most_events_are_found_between_sentences_and_none_within(starter, shared, detail, label):
    folder = shared / "data" / "sounds"
    with (folder / "sounds.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]

    def clips(wanted):
        chosen = [row for row in rows if row["detail"] == wanted][::7][:10]
        return [samples / samples.std() / 20 for samples in (audio.read(folder / r["file"]) for r in chosen)]

    n_found = n_false = 0
    for speech, event in zip(clips("read"), clips(detail), strict=True):
        samples = np.concatenate([speech[:32_000], np.zeros(1600), event, np.zeros(1600), speech[:32_000]])
        found = starter.detect(samples, 16_000).events
        inside = [
            detection
            for detection in found
            if detection.offset_s > 2 and detection.onset_s < 2.2 + len(event) / 16_000
        ]
        n_found += any(detection.label == label for detection in inside)
        n_false += len(found) - len(inside)
    assert n_found >= 7 and n_false <= 1
