import csv
import io
import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest

from tests.experiment.conftest import invoke
from tests.metrics.signals import noisy_split
from tests.metrics.test_scoring import score
from vocevt.metrics.bootstrap import with_intervals
from vocevt.report.compare import compare_runs
from vocevt.report.comparison_table import ComparisonTable
from vocevt.report.estimates import Run
from vocevt.report.results import dev_marks


def make_run(name, *, data=0, strength=1.5, settings=None, variant=(0, None)):
    scores = score(*noisy_split(data, strength=strength, n_speakers=12))
    row = {"split": "dev", "filter": "raw", **scores.metrics, **dev_marks("dev", False)}
    case = ("dev", "raw")
    return Run(name, "corpus", "", settings or name, {}, *variant, {case: row}, {case: scores.counts})


def test_pairing_shows_a_gain_that_separate_intervals_hide():
    first, second, same = compare_runs([make_run("a"), make_run("b", strength=1.52), make_run("c")], ["dev"])
    assert "diff_uaauc" not in first
    assert second["ci_low_uaauc"] < first["uaauc"]
    assert second["diff_uaauc"] == pytest.approx(second["uaauc"] - first["uaauc"])
    assert 0 < second["diff_low_uaauc"] < second["diff_uaauc"] < second["diff_high_uaauc"]
    assert same["diff_low_uaauc"] == same["diff_high_uaauc"] == 0


def test_average_precision_is_paired_too():
    _, second = compare_runs([make_run("a"), make_run("b", strength=1.55)], ["dev"])
    assert 0 < second["diff_low_ap"] < second["diff_ap"] < second["diff_high_ap"]


def test_a_name_that_is_not_unicode_or_looks_like_a_number_stays_text():
    runs = [make_run(name) for name in ("a\udcff", "007", "NaN", "{0}")]
    names = ComparisonTable(compare_runs(runs, ["dev"])).cells["run"].tolist()
    assert names[0].startswith("a\\") and names[1:] == ["007", "NaN", "{0}"]


def test_runs_on_other_frames_are_not_paired():
    assert "diff_uaauc" not in compare_runs([make_run("a"), make_run("b", data=1)], ["dev"])[1]


def test_folds_get_a_mean_and_spread_and_their_means_are_paired():
    runs = [
        make_run(f"{name}/folds/{k}", data=k, strength=strength, settings=name, variant=(0, k))
        for name, strength in (("a", 1.5), ("b", 1.52))
        for k in range(3)
    ]
    *singles, first, second = compare_runs(runs, ["dev"])
    values = [row["uaauc"] for row in singles[:3]]
    assert (first["run"], first["n_runs"], second["against_run"]) == ("a/folds/*", 3, "a/folds/*")
    assert (first["uaauc"], first["sd_uaauc"]) == pytest.approx((np.mean(values), np.std(values, ddof=1)))
    assert 0 < second["diff_low_uaauc"] < second["diff_uaauc"] < second["diff_high_uaauc"]


def test_a_runs_name_stays_text_in_markdown_and_latex():
    table = ComparisonTable(compare_runs([make_run("[a]|<b>\n\\input{c}_5%")], ["dev"]))
    assert table.markdown().splitlines()[2].startswith(r"| \[a\]\|\<b\> \\input{c}\_5% | dev |")
    assert (
        r"{[}a{]}\textbar{}\textless{}b\textgreater{} \textbackslash{}input\{c\}\_5\% & dev" in table.latex()
    )


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="LaTeX is not installed"
)
@pytest.mark.parametrize("packages", ["", r"\usepackage{graphicx}"])
def test_latex_compiles_and_shows_names_as_they_are(tmp_path, packages):
    names = ["a--b", "[x]<&#%{}", "\\input{c}", "!`e\u0301\x01"]
    runs = [make_run(name, strength=1.5 - at / 10) for at, name in enumerate(names)]
    table = ComparisonTable(compare_runs(runs, ["dev"])).latex()
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}{packages}\begin{{document}}{table}\end{{document}}"
    )
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path)
    shown = subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=tmp_path).decode()
    assert all(text in shown for text in (*names[:3], "\\x01", "\u22120.0"))
    assert not packages or b"Overfull" not in log


def test_a_sweep_over_seeds_ends_with_its_mean_and_compares_by_its_folder(here):
    shown = invoke("run my.yaml --jobs 1 --set output=many --set filters={} --set sweep.seed=[10,2]").stdout
    assert "mean of 2: many/sweep/seed-*" in shown
    assert "corpus (synthetic)" in shown.partition("Comparison")[2]
    rows = list(csv.DictReader(io.StringIO(invoke("compare runs/my many --split test --format csv").stdout)))
    assert [(row["run"], row["filter"], row["against_run"]) for row in rows] == [
        ("runs/my", "raw", ""),
        ("runs/my", "tuned", "runs/my"),
        ("many/sweep/seed-2", "raw", "runs/my"),
        ("many/sweep/seed-10", "raw", "runs/my"),
        ("many/sweep/seed-*", "raw", ""),
    ]
    assert shown.count("UAAUC: the") == shown.count("Comparison") == 1
    assert max(map(len, shown.splitlines())) <= 80


def test_each_row_is_compared_with_the_first_run_on_its_speakers():
    runs = [make_run(name, data=data) for name, data in (("a", 0), ("b", 1), ("c", 0), ("d", 1))]
    assert [row.get("against_run") for row in compare_runs(runs, ["dev"])] == [None, None, "a", "b"]


@pytest.mark.parametrize("strength", [1.49, 1.5, 1.501, 1.52])
def test_a_p_value_agrees_with_its_interval(strength):
    row = compare_runs([make_run("a"), make_run("b", strength=strength)], ["dev"])[1]
    for name in with_intervals(("laughter", "filler")):
        assert (row[f"p_{name}"] < 0.05) == (not row[f"diff_low_{name}"] <= 0 <= row[f"diff_high_{name}"])


@pytest.mark.parametrize("width", [60, 80])
@pytest.mark.parametrize("columns", [(), with_intervals(("laughter", "filler"))])
def test_the_table_fits_the_terminal_and_loses_no_figure(monkeypatch, width, columns):
    monkeypatch.setenv("COLUMNS", str(width))
    runs = [
        make_run(
            f"{'long/' * 20}{name}/seed={seed}",
            strength=strength + seed / 9,
            settings=name,
            variant=(seed, None),
        )
        for name, strength in (("a", 1.5), ("b", 2))
        for seed in range(2)
    ]
    table = ComparisonTable(compare_runs(runs, ["dev"]), None, columns)
    assert max(map(len, table.text().splitlines())) <= width
    shown, expected = (Counter(re.findall(r"\d+\.\d+", text)) for text in (table.text(), table.markdown()))
    assert shown == expected


def test_the_files_name_chooses_the_format(here):
    invoke("compare runs/my --filter tuned --metric f1_overlap50 --out table.tex")
    assert "event F1 gain" in (here / "table.tex").read_text()
    assert "runs/my & dev & tuned{*} &" in (here / "table.tex").read_text()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("corpus", 1, "vocevt evaluate"),
        ("runs/my --filter tunde", 2, "they have: raw, tuned"),
        ("runs/my --metric speed", 2, "Choose one of: uaauc, uar"),
        ("runs/my --columns uar,sped", 2, 'no metric "sped"'),
        ("runs/my --baseline old", 2, "nor one of: runs/my"),
        ("runs/my --baseline-filter mean", 2, "they have: raw, tuned"),
        ("runs/my --label a --label b", 2, "each of the 1 folders"),
        ("runs/my --out table.doc", 2, ".csv, .md, .tex"),
    ],
)
def test_a_wrong_call_says_what_would_work(prepared, monkeypatch, line, status, message):
    monkeypatch.chdir(prepared)
    assert message in invoke(f"compare {line}", status=status).stderr
