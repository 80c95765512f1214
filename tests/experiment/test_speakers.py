"""Speakers across runs: they stay in their splits, and no model is scored on one that it learnt from."""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.corpus.making import EVENTS, add_recordings
from tests.experiment.conftest import invoke
from vocevt.store.tables import read_csv

CONFIG = "corpus: {format: folder, path: corpus}\nmodel: {type: online-forest, trees: 2}\n"
STORED_FOREST = Path(__file__).parents[1] / "stored" / "0.2.0" / "online-forest"


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.yaml").write_text(CONFIG)
    return Path("corpus")


def scored(run):
    return {row["speaker"]: row["split"] for row in read_csv(Path(run, "reports/speakers.csv"))}


def test_splits_outlast_new_speakers_and_the_cache(corpus):
    add_recordings(corpus, ["anna", "ben", "carl"])
    invoke("run my.yaml --jobs 1 --set output=first")
    add_recordings(corpus, ["dora", "emil", "fay", "gus", "hana", "ivo"])
    invoke("run my.yaml --jobs 1")
    assert scored("runs/my").items() > scored("first").items()
    shutil.rmtree(".vocevt-cache")
    assert "train: up to date" in invoke("run my.yaml --jobs 1").stderr


def test_a_continued_forest_refuses_the_last_of_many_joined_people(corpus):
    for name, people in {"train/x": "al bo cy di ed", "dev/y": "fay"}.items():
        add_recordings(corpus, [name], "eaf", **{f"events@{person}": EVENTS for person in people.split()})
    invoke("run my.yaml --jobs 1")
    for name, person in {"train/v": "gus", "dev/w": "ed"}.items():
        add_recordings(Path("more"), [name], "eaf", **{f"events@{person}": EVENTS})
    line = "run my.yaml --jobs 1 --set corpus.path=more --set continue_from=runs/my --set output=runs/more"
    assert "speakers who are now in dev or test: ed." in invoke(line, status=1).stderr


def test_an_old_forest_says_which_features_continue_it(corpus):
    add_recordings(corpus, ["anna", "ben", "carl"])
    trees = yaml.safe_load((STORED_FOREST / "model/model.json").read_text())["model"]["trees"]
    line = [
        "run",
        "my.yaml",
        "--jobs=1",
        f"--set=continue_from={STORED_FOREST}",
        f"--set=model.trees={trees}",
    ]
    settings = invoke(line, status=2).stderr.rpartition("Set ")[2].strip(".\n").split(", ")
    assert "features.remove_offset=false" in settings
    invoke([*line, *(f"--set={setting}" for setting in settings)])


def test_a_run_whose_speakers_were_guessed_keeps_its_report_and_is_never_rescored(corpus):
    add_recordings(corpus, [f"{name}_{take}" for name in ("anna", "ben", "carl") for take in "12"])
    invoke("run my.yaml --jobs 1 --set corpus.speaker=1 --set corpus.balance=events")
    saved = Path("runs/my/config.yaml")
    config = yaml.safe_load(saved.read_text())
    config["corpus"]["speaker"] = "auto"
    del config["corpus"]["balance"]
    saved.write_text(yaml.safe_dump(config))
    assert "no mistakes" not in invoke("report runs/my").stderr
    assert "do not tell who the speakers are" in invoke(f"run {saved}", status=1).stderr
    assert "up to date" in invoke(f"run {saved} --set corpus.speaker=1").stderr
    assert "--force" in invoke("run my.yaml --set corpus.speaker=file", status=2).stderr
    add_recordings(corpus, ["anna_1", "ben_1", "carl_1"], events=[*EVENTS, (3, 4, "filler")])
    assert "out of date" in invoke("report runs/my", status=1).stderr
