from xml.etree import ElementTree

import numpy as np
import pytest

from tests.report.conftest import HOSTILE
from vocevt.detection.decoding import Decoding, Rule
from vocevt.report.plots import draw_importance, draw_training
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
