"""What is said beside the figures: which of them dev shaped, and who the speakers are."""

import html
import re
import shutil
from pathlib import Path

import pytest

import vocevt
from tests.experiment.conftest import invoke
from tests.stored.make import FOLDER
from vocevt.report.results import read_table


def marks(rows):
    return {(row["split"], row["filter"]) for row in rows if row["fitted_on_dev"]}


@pytest.mark.parametrize(("costs", "expected"), [([0.1, 1], {("dev", "raw")}), ([1], set())])
def test_a_model_chosen_on_dev_is_marked(here, costs, expected):
    changes = {"model": {"type": "linear-svm", "costs": costs}, "columns": ["f0"], "filters": {}}
    vocevt.run("my.yaml", changes | {"output": "svm"})
    assert marks(read_table(Path("svm/reports/metrics.csv"))) == expected


def test_selected_features_and_thresholds_are_marked_on_dev_alone(here):
    shown = invoke("run my.yaml --set select.top=1").stdout
    assert re.search(r"^dev +raw( +0\.\d+){4} +[01]\.\d+\*$", shown, re.M)
    assert re.search(r"^selected .* dev +raw\* ", shown, re.M) and re.search(
        r"^all .* dev +raw ", shown, re.M
    )
    assert not re.search(r" test .*\*|^test .*\*", shown, re.M)
    assert len(marks(vocevt.compare("runs/my/selected"))) == 3


def test_a_run_of_the_last_release_gets_the_marks_without_being_scored_again():
    run = FOLDER / "0.2.0" / "adaboost-mh"
    assert not marks(read_table(run / "reports/metrics.csv"))
    assert marks(vocevt.compare(run)) == {("dev", "raw")}


def test_the_speakers_head_the_table_and_the_report_also_without_the_corpus(here):
    [outcome] = vocevt.run("my.yaml")
    assert re.match(r"\d+ speakers", outcome.speakers)
    assert invoke("evaluate my.yaml").stdout.splitlines()[1].strip() == outcome.speakers
    shutil.rmtree("corpus")
    assert outcome.speakers in " ".join(invoke("compare runs/my").stdout.split())
    assert outcome.speakers in html.unescape(vocevt.write_report("runs/my").read_text())
