import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scripts.build_starter import CONFIG, RECIPES
from scripts.starter.material import write_table
from tests.stored.make import CLIP, FOLDER
from vocevt import audio
from vocevt.detection.decoding import load_decodings
from vocevt.detection.detector import STARTER, Detector
from vocevt.errors import VocevtError
from vocevt.experiment.config import load_config
from vocevt.features.whisper import Whisper
from vocevt.features.whisper_weights import WEIGHTS_VARIABLE
from vocevt.learners.stored import load_model
from vocevt.store.tables import read_csv, write_csv


@pytest.fixture(scope="module")
def starter():
    try:
        Whisper().identity()
    except VocevtError as error:
        pytest.skip(str(error))
    return Detector.load()


@pytest.mark.usefixtures("starter")
def test_the_command_needs_no_pytorch(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from vocevt.cli import main; main()"
    clip = FOLDER / "0.2.0" / CLIP
    subprocess.run([sys.executable, "-c", code, "detect", clip, "--out", tmp_path], check=True)
    assert (tmp_path / clip.with_suffix(".csv").name).read_text().startswith("onset,offset,label")


def test_large_names_the_second_starter_unless_a_folder_has_that_name(tmp_path, monkeypatch):
    """Weights that are not there show which model was asked for, without a download."""
    monkeypatch.setenv(WEIGHTS_VARIABLE, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(VocevtError, match="whisper-small"):
        Detector.load("large")
    shutil.copytree(FOLDER / "0.2.0" / "linear-svm", "large")
    assert Detector.load("large").run == tmp_path / "large"


def test_no_held_out_distractor_is_in_the_table_of_sounds(shared, tmp_path):
    data = shared / "data"
    write_csv(tmp_path / "made" / "made.csv", [{"file": "a.flac", "kind": "reply", "split": "train"}])
    used = {Path(row["file"]) for row in read_csv(write_table(data, tmp_path))}
    unused = set((data / "distractors").resolve().glob("*/*.opus")) - used
    assert sum(path.parent.name == "music" for path in unused) == 5
    assert {path for path in unused if path.parent.name != "music"} == set(
        (data / "distractors").resolve().glob("*/3-*.opus")
    )


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_the_starters_are_small_and_were_trained_as_their_recipes_say(recipe):
    assert sum(path.stat().st_size for path in STARTER.rglob("*")) < 5_000_000
    config, trained = load_config(CONFIG, recipe.changes), load_model(recipe.folder / "model")
    decodings = load_decodings(recipe.folder / "filters")
    assert decodings.by_filter[decodings.detect_filter].rules["filler"].threshold == recipe.filler_threshold
    assert (trained.learner, trained.extractor) == (config.model, config.features)


def test_other_weights_are_noticed(tmp_path, monkeypatch):
    from tests.features.test_whisper import write_weights

    write_weights(tmp_path / "whisper-base", n_layers=6)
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
