import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import recall_score, roc_auc_score

import vocevt
from scripts.bench.harness import digests
from tests.experiment.conftest import invoke
from vocevt.learners.stored import load_model

RUN = Path("runs/my")


def stamps():
    return {
        path: path.stat().st_mtime_ns
        for name in ("model", "filters", "posteriors", "reports")
        for path in (RUN / name).rglob("*.*")
    }


def edit_labels(split, change):
    names = Path(f"corpus/lab/{split}.lst").read_text().split()
    lines = Path("corpus/labels.txt").read_text().splitlines()
    Path("corpus/labels.txt").write_text(
        "\n".join(change(line) if line.split(",")[0] in names else line for line in lines)
    )


def swap_classes(line):
    return line.replace("laughter", "?").replace("filler", "laughter").replace("?", "filler")


def test_an_outside_scorer_gets_the_reported_figures_from_the_written_files(here):
    events = {
        line.split(",")[0]: line.split(",")[4:] for line in Path("corpus/labels.txt").read_text().splitlines()
    }
    metrics = pd.read_csv(RUN / "reports/metrics.csv")
    assert list(metrics)[:6] == ["split", "filter", "auc_laughter", "auc_filler", "uaauc", "uar"]
    assert len(metrics) == 6
    for row in metrics.itertuples():
        table = pd.read_csv(RUN / "posteriors" / row.filter / f"{row.split}.csv")
        assert list(table) == ["recording", "frame", "garbage", "laughter", "filler"]
        labels, centres = pd.Series("garbage", table.index), table.frame * 160 + 80
        for name in table.recording.unique():
            for label, onset, offset in np.reshape(events[name], (-1, 3)):
                inside = (centres >= round(float(onset) * 16000)) & (centres < round(float(offset) * 16000))
                labels[inside & (table.recording == name)] = label
        aucs = [roc_auc_score(labels == name, table[name]) for name in ("laughter", "filler")]
        uar = recall_score(labels, table.iloc[:, 2:].idxmax(axis=1), average="macro")
        assert [row.auc_laughter, row.auc_filler, row.uaauc, row.uar] == pytest.approx(
            [*aucs, np.mean(aucs), uar]
        )
        assert row.uaauc > 0.7


def test_single_commands_on_two_jobs_give_the_files_of_a_run_on_one(here):
    for command in ("extract", "train", "tune-filter", "smooth", "evaluate"):
        result = invoke(f"{command} my.yaml --jobs 2 --set output=steps --set cache=another")
    assert digests(Path("steps")) == digests(RUN)
    assert "corpus (synthetic)" in result.stdout and "UAAUC" in result.stdout


def test_a_run_with_nothing_to_do_changes_nothing_wherever_its_inputs_moved(here):
    before = stamps()
    Path("corpus").rename("moved")
    result = invoke("run my.yaml --set corpus.path=moved")
    assert stamps() == before
    assert "extract: up to date" in result.stderr and "mean13" in result.stdout


def test_the_saved_config_runs_as_it_is(here):
    before = stamps()
    invoke("run runs/my/config.yaml")
    assert stamps() == before


def test_a_changed_filter_redoes_only_itself_and_the_reports(here):
    before = stamps()
    invoke("run my.yaml --set filters.mean13.frames=5")
    changed = {path.as_posix() for path, time in stamps().items() if before.get(path) != time}
    assert "runs/my/posteriors/mean13/test.csv" in changed and "runs/my/reports/metrics.csv" in changed
    assert not [path for path in changed if "model" in path or "raw" in path or "fitted" in path]


@pytest.mark.parametrize(
    ("line", "first"),
    [
        ("train my.yaml --set output=new --set cache=empty", "extract"),
        ("smooth my.yaml --set output=new", "train"),
        ("evaluate my.yaml --set seed=1", "train"),
        ("importance my.yaml --set model.trees=3", "train"),
        ("smooth my.yaml --set filters.other={type:\x20median,\x20frames:\x20null}", "tune-filter"),
        ("select my.yaml", "importance"),
    ],
)
def test_a_stage_whose_input_is_missing_or_stale_names_the_command(here, line, first):
    result = invoke(line.split(" ", 3) if "{" in line else line, status=1)
    assert f"Run `vocevt {first}` first" in result.stderr
    assert not result.stdout


def test_a_fixed_filter_needs_no_tuning_step(here):
    for command in ("train", "smooth", "evaluate"):
        invoke(
            [
                command,
                "my.yaml",
                "--set",
                "output=new",
                "--set",
                "filters={m: {type: moving-average, frames: 13}}",
            ]
        )
    assert Path("new/posteriors/m/dev.csv").read_bytes() == (RUN / "posteriors/mean13/dev.csv").read_bytes()


def test_replacing_a_model_takes_force_and_removes_what_came_of_the_old_one(here):
    before = digests(RUN)
    assert "--force" in invoke("run my.yaml --set model.trees=3", status=2).stderr
    assert digests(RUN) == before
    invoke("train my.yaml --set model.trees=3 --force")
    assert load_model(RUN / "model").model.n_trees == 3
    assert not [path for path in digests(RUN) if path.startswith(("filters", "reports", "posteriors/mean13"))]


def test_changed_audio_is_noticed(here):
    name = Path("corpus/lab/test.lst").read_text().split()[0]
    samples, rate = soundfile.read(f"corpus/data/{name}.wav")
    soundfile.write(f"corpus/data/{name}.wav", samples[::-1], rate)
    before = digests(RUN)
    invoke("evaluate my.yaml", status=1)
    assert "extract: 1 of 20" in invoke("run my.yaml").stderr
    after = digests(RUN)
    assert [
        after[f"posteriors/raw/{s}.csv"] == before[f"posteriors/raw/{s}.csv"] for s in ("dev", "test")
    ] == [1, 0]


def test_test_labels_change_no_model_filter_ranking_or_selection(here):
    settings = ["--set", "select.top=4", "--set", "filters.best.type=best"]
    settings += ["--set", "filters.genetic={type: genetic, population: 8, generations: 3}"]
    invoke(["run", "my.yaml", *settings])
    edit_labels("test", swap_classes)
    invoke(["run", "my.yaml", *settings, "--set", "output=swapped"])
    before, after = digests(RUN), digests(Path("swapped"))
    differing = {path for path in before if before[path] != after[path] and ".stages" not in path}
    assert {Path(path).stem for path in differing} == {
        "metrics",
        "confusion",
        "speakers",
        "curves",
        "tallies",
    }
    assert {"reports/importance.csv", "selected/model/model.json", "filters/best.json"} <= before.keys()


def test_selection_retrains_on_the_union_of_each_classs_top(here):
    invoke("run my.yaml --set select.top=3 --set model.features_per_split=47 --force")
    ranking, selection = (pd.read_csv(RUN / f"reports/{name}.csv") for name in ("importance", "selection"))
    chosen = set(ranking.feature[ranking["rank"] <= 3])
    assert list(ranking)[:4] == ["class", "feature", "importance", "rank"] and len(ranking) == 2 * 141
    assert len(pd.read_csv(RUN / "reports/importance_groups.csv")) == 2 * 17
    assert set(load_model(RUN / "selected/model").feature_names) == chosen
    assert list(selection)[:4] == ["features", "n_features", "split", "filter"]
    assert dict(zip(selection.features, selection.n_features, strict=True)) == {
        "all": 141,
        "selected": len(chosen),
    }
    assert (selection.train_s > 0).all()


def test_imported_posteriors_need_no_audio_and_give_the_same_figures(here):
    shutil.rmtree("corpus/data")
    model = "model={type: imported, posteriors: [runs/my/posteriors/raw/dev.csv, runs/my/posteriors/raw/test.csv]}"
    invoke(["run", "my.yaml", "--set", model, "--set", "output=imported"])
    assert Path("imported/reports/metrics.csv").read_bytes() == (RUN / "reports/metrics.csv").read_bytes()


def test_a_sweep_is_one_run_for_each_combination_and_one_can_be_picked(here):
    Path("grid.yaml").write_text(Path("my.yaml").read_text() + "sweep: {model.trees: [2, 3], seed: [0, 1]}")
    folders = [line.split("\t")[1] for line in invoke("sweep grid.yaml").stdout.splitlines()]
    assert folders[1] == "runs/grid/sweep/model.trees-2+seed-1" and len(folders) == 4
    invoke("run grid.yaml --index 2")
    assert [str(path) for path in Path("runs/grid/sweep").iterdir()] == [folders[2]]
    assert load_model(Path(folders[2], "model")).model.n_trees == 3
    assert "0 to 3" in invoke("run grid.yaml --index 4", status=2).stderr


def test_folds_test_every_recording_once(here):
    outcomes = vocevt.run("my.yaml", {"corpus.folds": 3, "output": "folded", "filters": {}})
    assert [outcome.folder for outcome in outcomes] == [Path(f"folded/folds/{k}") for k in range(3)]
    tested = [
        name
        for outcome in outcomes
        for name in pd.read_csv(outcome.folder / "posteriors/raw/test.csv").recording.unique()
    ]
    assert sorted(tested) == sorted(path.stem for path in Path("corpus/data").iterdir())


def test_a_forest_goes_on_learning_without_its_old_audio(here):
    from vocevt.synthesis.demo import write_demo_corpus

    shutil.rmtree("corpus"), shutil.rmtree(".vocevt-cache")
    write_demo_corpus(Path("corpus"), n_clips=6, seed=5)
    invoke("run my.yaml --set continue_from=runs/my --set output=more")
    old, new = (load_model(Path(run, "model")).arrays for run in (RUN, "more"))
    assert np.array_equal(old["edges"], new["edges"])
    assert (new["class_totals"] > old["class_totals"]).all() and len(new["left"]) > len(old["left"])
    wrong = invoke(
        "run my.yaml --set continue_from=runs/my --set output=x --set features.energy=absolute", status=2
    )
    assert "features must be as in runs/my" in wrong.stderr


def test_the_cache_can_be_listed_and_pruned(here):
    invoke("extract my.yaml --set features.type=log-mel")
    listing = invoke("cache").stdout
    assert "log-mel" in listing and "compare2013" in listing and " 20 " in listing
    assert "of 0 recordings" in invoke("cache --prune 1").stdout
    assert "of 40 recordings" in invoke("cache --prune 0").stdout
    assert "holds no features" in invoke("cache").stdout


def test_a_selection_that_would_change_the_network_is_refused_before_training(here):
    changes = ["features=log-mel", "model={type: sequence}", "select={}", "output=bands"]
    result = invoke(["run", "my.yaml", *(f"--set={change}" for change in changes)], status=2)
    assert "convolve_bands" in result.stderr
    assert not (here / "bands/model").exists()


@pytest.mark.parametrize("command", ["check", "extract", "train"])
def test_a_command_that_shows_no_results_does_not_import_pandas(here, command):
    line = [sys.executable, "-X", "importtime", "-m", "vocevt", command, "my.yaml"]
    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports and "pandas" not in imports
