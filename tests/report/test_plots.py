from xml.etree import ElementTree

import numpy as np
import pytest

from tests.report.conftest import HOSTILE
from vocevt.detection.decoding import Decoding, Rule
from vocevt.report.figures import colour, filter_style, run_style
from vocevt.report.plots import draw_importance, draw_training
from vocevt.report.results import read_table
from vocevt.report.timeline import draw_timeline

RULE = Rule(low_threshold=0.5, threshold=0.5, max_gap_s=0, min_duration_s=0)


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_every_plot_is_a_png_and_an_svg_with_the_class_as_plain_text(prepared):
    plots = sorted(prepared.glob("runs/my/reports/plots/*.svg"))
    assert [path.stem for path in plots] == [
        *("filter-tuned", "importance-groups", "importance", "precision-recall-dev", "precision-recall-test"),
        *("roc-dev", "roc-test", "search-tuned"),
    ]
    assert all(HOSTILE in texts(path) for path in plots)
    assert all(path.with_suffix(".png").read_bytes().startswith(b"\x89PNG") for path in plots)


def test_a_legend_gives_the_area_and_marks_what_was_fitted_on_dev(prepared):
    for row in read_table(prepared / "runs/my/reports/metrics.csv"):
        star = "*" if (row["split"], row["filter"]) == ("dev", "tuned") else ""
        for plot, area in ("roc", "auc"), ("precision-recall", "ap"):
            shown = texts(prepared / f"runs/my/reports/plots/{plot}-{row['split']}.svg")
            assert f"{area.upper()} {row[f'{area}_filler']:.3f}{star}  {row['filter']}" in shown


def test_no_colour_stands_for_both_a_class_and_a_filter_or_a_run():
    classes = {colour(at) for at in range(30)}
    filters, runs = ({style(at)["color"] for at in range(30)} for style in (filter_style, run_style))
    assert len(classes | filters | runs) == len(classes) + len(filters) + len(runs)
    assert len({tuple(run_style(at).values()) for at in range(24)}) == 24


def test_importance_shows_the_top_fifteen_and_the_cut_off(tmp_path):
    rows = [
        {"class": "a", "feature": f"x{k}", "importance": 1 / k, "rank": k, "standard_error": None}
        for k in range(1, 20)
    ]
    draw_importance(rows, "feature", 4, [tmp_path / "plot.svg"])
    assert {"x15", "cut-off: top 4"} <= set(texts(tmp_path / "plot.svg"))
    assert "x16" not in texts(tmp_path / "plot.svg")


def test_a_logarithmic_axis_has_plain_numbers(tmp_path):
    draw_training([{"cost": cost, "dev_uaauc": 0.8} for cost in (0.001, 0.1)], [tmp_path / "plot.svg"])
    assert {"0.001", "0.1", "UAAUC on dev"} <= set(texts(tmp_path / "plot.svg"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n_frames", "n_events"), [(0, "0 events"), (1_080_000, "1 event")])
def test_a_timeline_of_any_length_and_name_stays_small(tmp_path, n_frames, n_events):
    posteriors, decoding = np.zeros((n_frames, 2), np.float32), Decoding({"笑い": RULE}, 0)
    posteriors[700:703, 1] = 1
    draw_timeline(
        tmp_path / "t.svg", "$a\x00\udcff$", posteriors, decoding.events(posteriors), decoding.rules
    )
    assert {"$a\ufffd\ufffd$", f"笑い: {n_events}"} <= set(texts(tmp_path / "t.svg"))
    assert (tmp_path / "t.svg").stat().st_size < 200_000


@pytest.mark.parametrize(
    ("duration_s", "marks"),
    [(11, {"2", "10"}), (456, {"0:00", "7:00"}), (3600, {"0:05:00", "1:00:00"}), (50_000, {"12:00:00"})],
)
def test_a_timeline_shows_times_as_a_player_does(tmp_path, duration_s, marks):
    draw_timeline(tmp_path / "t.svg", "a", np.zeros((100 * duration_s, 2), np.float32), [], {"laugh": RULE})
    assert marks <= set(texts(tmp_path / "t.svg"))
