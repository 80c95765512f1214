from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.report.simulation import CASE, OneFigure, Study
from tests.report.test_compare import make_run
from vocevt.report.compare import compare_runs
from vocevt.report.comparison_table import ComparisonTable


@pytest.mark.parametrize(
    "study",
    [Study((3, 3), (0.02, 0.02)), Study((3, 1), (0.02, 0.02)), Study((3, 3), (0, 0), n_speakers=3)],
    ids=["seeds matter most", "one side has one seed", "few speakers"],
)
def test_intervals_are_wrong_about_one_time_in_twenty(study):
    assert all(0.01 < rate < 0.085 for rate in study.rates(200))


def test_a_real_gain_is_still_found():
    assert Study((3, 3), (0.005, 0.005), gain=0.03).rates(50)[0] > 0.9


def test_where_speakers_do_not_differ_a_mean_has_students_interval():
    runs = Study((4, 1), (0.02, 0)).sides(np.random.default_rng(0))[0].runs
    values = [run.metrics[CASE]["uaauc"] for run in runs]
    for run, value in zip(runs, values, strict=True):
        run.counts[CASE].totals["wins"][:] = value
    row = OneFigure("", CASE, runs, runs).row
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (row["ci_low_uaauc"], row["ci_high_uaauc"]) == pytest.approx(expected, abs=2e-4)


def test_two_runs_that_differ_only_in_seed_are_not_tested():
    runs = [
        make_run(f"s{seed}", strength=1.5 + seed / 10, settings="same", variant=(seed, None))
        for seed in (0, 1)
    ]
    rows = compare_runs(runs, ["dev"])
    assert rows[1]["diff_uaauc"] > 0.01
    assert rows[1]["diff_low_uaauc"] is rows[1]["p_uaauc"] is None
    assert "(seed only)" in ComparisonTable(rows).markdown()
    assert (
        rows[2]["ci_low_uaauc"] < rows[0]["ci_low_uaauc"]
        and rows[1]["ci_high_uaauc"] < rows[2]["ci_high_uaauc"]
    )


def test_single_runs_use_the_variance_of_their_repeats_or_say_that_they_have_none():
    first, second = make_run("a"), make_run("b", strength=1.52)
    alone = compare_runs([first, second], ["dev"])
    assert alone[1]["p_uaauc"] < 0.01 and not alone[1]["covers_seeds"]
    assert "† One seed each" in ComparisonTable(alone).markdown()
    repeat = make_run("a1", strength=1.55, settings="a", variant=(1, None))
    beside = compare_runs([first, second, repeat], ["dev"])[1]
    assert beside["p_uaauc"] > 0.3 and beside["covers_seeds"]


def test_what_a_seed_does_to_both_of_two_filters_cancels_out():
    runs = []
    for seed, strength in enumerate((1.2, 1.5, 1.8)):
        run = make_run(f"s{seed}", strength=strength, settings="same", variant=(seed, None))
        better = make_run("", strength=strength + 0.05)
        row = {**better.metrics["dev", "raw"], "filter": "mean"}
        metrics, counts = {("dev", "mean"): row}, {("dev", "mean"): better.counts["dev", "raw"]}
        runs.append(
            replace(run, filter_keys={"mean": "k"}, metrics=run.metrics | metrics, counts=run.counts | counts)
        )
    mean = compare_runs(runs, ["dev"])[-1]
    assert (mean["n_runs"], mean["filter"], mean["covers_seeds"]) == (3, "mean", 1)
    assert 0 < mean["diff_low_uaauc"] < mean["diff_uaauc"] < mean["sd_uaauc"]
