"""Whatever the order of commands, a run's folder holds only what its `config.yaml` gives."""

import os
import shutil
from pathlib import Path

import pytest

import vocevt
from scripts.bench.harness import digests
from tests.experiment.conftest import invoke
from tests.experiment.test_stages import RUN, edit_labels, swap_classes
from vocevt.experiment import importance
from vocevt.importance import any_model
from vocevt.learners.stored import load_model
from vocevt.store.scratch import Scratch
from vocevt.synthesis.demo import write_demo_corpus


@pytest.mark.parametrize("command", ["train", "importance"])
@pytest.mark.parametrize("change", ["filters.mean13.frames=5", "detect.filter=raw"])
def test_figures_do_not_outlive_their_config(here, command, change):
    invoke(f"{command} my.yaml --set {change}")
    assert not (RUN / "reports/metrics.csv").exists()
    assert "vocevt evaluate" in invoke("compare runs/my", status=1).stderr
    invoke("detect corpus/data/S0001.wav --model runs/my --out found", status=1)
    assert (RUN / "posteriors/fitted/test.csv").exists()


def test_figures_do_not_outlive_their_labels(here):
    edit_labels("test", swap_classes)
    invoke("train my.yaml")
    invoke("compare runs/my", status=1)


def test_importance_outlives_its_settings_but_not_the_dev_labels(here):
    invoke("importance my.yaml --set importance.groups.pitch=[f0*]")
    invoke("run my.yaml")
    assert "pitch" in (RUN / "reports/importance_groups.csv").read_text()
    edit_labels("devel", swap_classes)
    invoke("run my.yaml")
    assert not list(RUN.rglob("importance*"))


def test_the_selected_runs_figures_go_with_the_selection(here):
    invoke("run my.yaml --set select.top=2")
    invoke("run my.yaml")
    invoke("compare runs/my/selected")
    invoke("train my.yaml --set model.trees=2 --force")
    invoke("compare runs/my/selected", status=1)


def test_a_run_copied_without_its_records_keeps_nothing_of_a_replaced_model(here):
    shutil.rmtree(RUN / ".stages")
    (RUN / "reports/training.csv").write_text("epoch\n1\n")
    invoke("train my.yaml --set model.trees=2 --force")
    assert not [path for path in digests(RUN) if path.startswith(("filters", "reports", "posteriors/mean13"))]


@pytest.mark.parametrize("name", ["model.safetensors", "model.json"])
def test_replacing_a_damaged_model_by_another_takes_force(here, name):
    os.truncate(RUN / "model" / name, 100)
    before = digests(RUN)
    assert "--force" in invoke("run my.yaml --set model.trees=2", status=2).stderr
    assert digests(RUN) == before
    invoke("train my.yaml --set model.trees=2 --force")
    assert load_model(RUN / "model").model.n_trees == 2


def test_a_users_own_config_in_the_output_folder_is_not_overwritten(here):
    text = Path("my.yaml").read_text() + "output: .  # here\n"
    Path("config.yaml").write_text(text)
    assert "Rename it" in invoke("run config.yaml", status=2).stderr
    assert Path("config.yaml").read_text() == text


def test_a_run_killed_while_permuting_carries_on(here, monkeypatch):
    changes = {"model": {"type": "linear-svm", "costs": [1]}, "columns": ["mfcc1", "f0"], "filters": {}}
    changes |= {"importance": {}, "output": "svm"}

    def rank_and_die(*arguments, rank=importance.rank_features):
        rank(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(importance, "rank_features", rank_and_die)
        vocevt.run("my.yaml", changes)
    monkeypatch.delattr(any_model, "read_inputs")
    assert len(vocevt.run("my.yaml", changes)[0].tables["importance"]) == 4
    assert not Path("svm/.scratch").exists()


def test_a_continued_forest_is_not_scored_on_what_it_was_trained_on(here):
    line = "run my.yaml --set continue_from=runs/my --set output=more --set corpus.folds=3"
    assert "now in dev or test: S0" in invoke(line, status=1).stderr


def test_a_continued_forest_is_not_scored_on_speakers_that_it_knows(here):
    shutil.rmtree("corpus")
    write_demo_corpus(Path("corpus"), n_clips=20, seed=5)  # its speakers have the same names
    line = (
        "run my.yaml --set continue_from=runs/my --set output=more --set corpus.folds=3 --set corpus.fold=0"
    )
    assert "speakers who are now in dev or test: voice0" in invoke(line, status=1).stderr
    assert not Path("more/model").exists()
    invoke(f"{line} --set speakers_are_new=true")


def test_a_continued_run_gets_its_report_without_the_earlier_one(here):
    invoke("run my.yaml --set continue_from=runs/my --set output=more --set filters={}")
    shutil.rmtree(RUN)
    message = invoke("report more").stderr
    assert "no mistakes are shown" in message and "path is relative" not in message


def test_a_report_from_another_folder_says_where_to_call_it(here, monkeypatch):
    monkeypatch.chdir("runs")
    assert "from the folder in which the config was run" in invoke("report my").stderr


def test_pruning_keeps_each_channel_of_a_corpus_that_is_in_use(here):
    shutil.rmtree(".vocevt-cache")
    invoke("extract my.yaml")
    invoke("extract my.yaml --set corpus.channel=1")
    assert "of 0 recordings" in invoke("cache --prune 1").stdout


def test_wrong_calls_from_python_get_a_message(here):
    assert vocevt.compare("runs/my", filters="raw") == vocevt.compare([RUN], filters=["raw"])
    with pytest.raises(vocevt.ConfigError, match="at least one run"):
        vocevt.compare([])
    with pytest.raises(vocevt.ConfigError, match="Choose from: extract"):
        vocevt.run("my.yaml", command="fit")


def named_as_removed(message):
    lines = [line.strip().rpartition(": ") for line in message.splitlines() if line.startswith("  ")]
    return {folder + name for folder, _, names in lines for name in names.split(", ")}


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("evaluate my.yaml --set filters={}", "config.yaml in filters.mean13, filters.fitted"),
        ("train my.yaml --set filters.mean13.frames=5 --quiet", "config.yaml in filters.mean13.frames"),
        ("train my.yaml --set model.trees=2 --force", "config.yaml in model.trees"),
    ],
)
def test_every_removed_file_is_named_with_the_reason(here, line, why):
    invoke("importance my.yaml")
    before = set(digests(RUN))
    message = invoke(line).stderr
    gone = {path for path in before - set(digests(RUN)) if not path.startswith(".")}
    assert gone <= named_as_removed(message) <= before
    assert "reports/metrics.csv" in named_as_removed(message) and why in message
    assert "Removed" not in invoke(line).stderr


def test_removal_for_changed_data_or_damage_says_so(here):
    edit_labels("test", swap_classes)
    assert "from runs/my, since the data" in invoke("run my.yaml").stderr
    os.truncate(RUN / "posteriors/raw/test.csv", 10)
    assert "since posteriors/raw/test.csv was damaged" in invoke("train my.yaml").stderr


def test_only_the_removal_of_an_unfinished_jobs_checkpoints_is_reported(here):
    Scratch(RUN / ".scratch/other").save("trees", {})
    assert "unfinished job" in invoke("train my.yaml").stderr
    assert "Removed" not in invoke("train my.yaml --set output=new").stderr
