import csv
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import vocevt
from tests.experiment.conftest import invoke, prepare
from tests.report.test_plots import texts
from vocevt.report.results import read_table
from vocevt.synthesis.demo import SYNTHETIC_MARK

CONFIG = """
corpus: {format: svc, path: corpus}
model: {type: online-forest, frames_per_split: 300}
filters: {mean: {type: moving-average, frames: 13}}
sweep: {model.trees: [1, 3], seed: [0, 1]}
"""
SMALL, LARGE = (f"runs/my/sweep/model.trees-{trees}+seed-*" for trees in (1, 3))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    single = "run my.yaml --set sweep={} --set model.trees=2 --set output=single"
    return prepare(tmp_path_factory.mktemp("swept"), CONFIG, "run my.yaml", single)


def compare(line):
    return list(csv.DictReader(io.StringIO(invoke(f"compare {line} --split test --format csv").stdout)))


def gains(rows):
    return [(row["run"], row["filter"], row["against_run"], row["against_filter"]) for row in rows]


def test_means_alone_keep_a_run_without_repeats_and_take_labels(here):
    rows = compare("runs/my single --means --label Swept --label One --baseline One --filter mean")
    assert gains(rows) == [
        ("Swept, model.trees=1", "mean", "One", "mean"),
        ("Swept, model.trees=3", "mean", "One", "mean"),
        ("One", "mean", "One", "raw"),
    ]
    assert [row["n_runs"] for row in rows] == ["2", "2", "1"]
    assert float(rows[0]["diff_uar"]) == pytest.approx(float(rows[0]["uar"]) - float(rows[2]["uar"]))


@pytest.mark.parametrize("baseline", [LARGE, "./" + LARGE.replace("*", "1")])
def test_a_baseline_is_named_by_its_row_or_folder_and_takes_a_filter(here, baseline):
    assert gains(compare(f"runs/my --means --baseline {baseline} --baseline-filter mean")) == [
        (SMALL, "raw", LARGE, "mean"),
        (SMALL, "mean", LARGE, "mean"),
        (LARGE, "raw", LARGE, "mean"),
        (LARGE, "mean", "", ""),
    ]


def test_a_baseline_that_is_not_among_the_runs_joins_them(here):
    rows = compare("runs/my --baseline single --filter raw")
    assert [row["against_run"] for row in rows] == ["", *["single"] * 6]


def test_python_takes_the_commands_options(here):
    options = {"labels": ["A", "B"], "baseline": Path("single"), "baseline_filter": "raw", "columns": "uar"}
    rows = vocevt.compare(["runs/my", "single"], split="test", filters="mean", means=True, **options)
    assert [(row["against_run"], row["against_filter"]) for row in rows] == [("B", "raw")] * 3
    assert "p_uar" in rows[0] and "uaauc" not in rows[0]


def test_only_the_chosen_columns_are_shown(here):
    row = compare("single --columns ap,f1_overlap50_filler")[1]
    assert {"run", "ap", "p_ap", "ci_low_f1_overlap50_filler"} <= set(row)
    assert not [name for name in row if "auc" in name or "laughter" in name]
    heading = invoke("compare single --columns ap,f1_overlap50_filler -f markdown").stdout.splitlines()[0]
    assert heading.startswith("| run | split | filter | AP | event F1 filler | AP gain")


def test_a_sweep_prints_each_note_and_each_kind_of_table_once(here):
    Path("corpus", SYNTHETIC_MARK).unlink()  # it then has a note that its counts are not those of SVC
    result = invoke(
        ["run", "my.yaml", "--set=sweep={seed: [0, 1]}", "--set=model.trees=1", "--set=select.top=1"]
    )
    notes = [line for line in result.stderr.splitlines() if line.startswith("Note: ")]
    assert notes and len(notes) == len(set(notes))
    for text in ("Comparison", "Selection", "Importance on dev", "UAAUC: the", "* Optimistic"):
        assert result.stdout.count(text) == 1


def test_plots_across_runs_have_mean_areas_and_the_swept_setting(here):
    invoke("compare runs/my --filter mean --metric uar --plots plots")
    stems = ("precision-recall-test-mean", "roc-test-mean", "uar-test-by-model.trees", "uar-test")
    assert sorted(path.name for path in here.glob("plots/*")) == [
        f"{stem}.{suffix}" for stem in stems for suffix in ("pdf", "png", "svg")
    ]
    assert Path("plots/roc-test-mean.pdf").read_bytes().startswith(b"%PDF")
    aucs = [read_table(path)[-1]["auc_filler"] for path in Path().glob(f"{LARGE}/reports/metrics.csv")]
    assert f"AUC {np.mean(aucs):.3f}  model.trees-3+seed-*" in texts("plots/roc-test-mean.svg")
    assert {"1", "3", "model.trees", "UAR", "mean"} <= set(texts("plots/uar-test-by-model.trees.svg"))


def test_a_setting_is_plotted_only_where_nothing_else_varies(here):
    invoke(
        [
            "run",
            "my.yaml",
            "--set=sweep={}",
            "--set=model={type: linear-svm, costs: [1]}",
            "--set=output=svm",
            "--set=columns=[f0]",
        ]
    )
    invoke("compare runs/my svm --filter raw --plots plots")
    assert {path.stem for path in here.glob("plots/uaauc*.svg")} == {
        "uaauc-test",
        "uaauc-test-by-model.trees",
    }


def test_a_sweeps_report_goes_when_one_of_its_runs_changes(here):
    invoke("report runs/my")
    page = Path("runs/my/report.html")
    assert page.read_text().count("data:image/svg+xml") == 6 and "model.trees-3+seed-*" in page.read_text()
    assert all(
        target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)', page.read_text())
    )
    invoke("run my.yaml --index 1")
    assert page.exists()
    message = invoke("run my.yaml --index 1 --set filters.mean.frames=5").stderr
    assert "since the figures of runs/my/sweep/model.trees-1+seed-1 have changed" in message
    assert not page.exists() and not list(here.glob("runs/my/reports/comparison/*"))


def test_folds_get_a_report_in_which_names_stay_text(here):
    invoke(
        "run my.yaml --set sweep={} --set model.trees=1 --set filters={} --set corpus.folds=3 --set output=f"
    )
    shutil.rmtree("corpus")
    Path("f").rename("a&b")
    page = Path(invoke("report a&b/folds").stdout.strip()).read_text()
    assert "3 runs on corpus (synthetic)" in page and "a&amp;b" in page and "a&b" not in page
