import base64
import html
import io
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from tests.builders import make_reference
from tests.experiment.conftest import invoke
from tests.report.conftest import HOSTILE
from vocevt.detection.decoding import Decoding, Rule
from vocevt.report.mistakes import find_mistakes
from vocevt.report.page import Page

PROBE = """<script>
addEventListener("load", () => {
  const buttons = [...document.querySelectorAll("button")];
  buttons[0].click();
  buttons[1].click();
  document.body.textContent = JSON.stringify({
    title: document.title,
    text: document.body.innerText,
    widths: [...document.images].map(image => image.naturalWidth),
    playing: [...document.querySelectorAll("audio")].map(sound => !sound.paused),
    overflow: document.documentElement.scrollWidth - innerWidth,
  });
});
</script>"""


def page(folder):
    return (folder / "runs/my/report.html").read_text()


def test_the_page_opens_in_chromium_and_users_text_stays_text(prepared, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium")
    (tmp_path / "page.html").write_text(page(prepared) + PROBE)
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--mute-audio",
    ]
    options += [f"--user-data-dir={tmp_path / 'profile'}", "--autoplay-policy=no-user-gesture-required"]
    command = [chromium, *options, "--dump-dom", (tmp_path / "page.html").as_uri()]
    dumped = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dumped, re.S)[1]))
    assert seen["title"] == "runs/my · vocevt"
    assert f"{HOSTILE}: " in seen["text"]
    assert len(seen["widths"]) >= 8 and all(seen["widths"])
    assert [at for at, is_playing in enumerate(seen["playing"]) if is_playing] == [1]
    assert seen["overflow"] <= 0


def test_the_page_needs_nothing_else_and_says_what_was_fitted_on_dev(prepared):
    text = page(prepared)
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)', text))
    assert "This corpus is synthetic" in text
    assert text.count("<small>fitted on dev</small>") == 2  # one filter, in dev's two tables
    assert "<img src=x" not in text


def test_a_button_plays_the_stretch_that_its_figure_shows(prepared):
    figure = re.search(r"<figure>.*?</figure>", page(prepared), re.S)[0]
    name, encoded = re.search(r"<b>(.*?)</b>.*audio/flac;base64,([^\"]*)", figure, re.S).groups()
    first, stop = (
        round(16000 * float(seconds)) for seconds in re.findall(r"<span>([\d.]+) s</span>", figure)
    )
    played = soundfile.read(io.BytesIO(base64.b64decode(encoded)))[0]
    original = soundfile.read(next(prepared.glob(f"corpus/data/{name}.*")))[0][first:stop]
    assert np.corrcoef(played, original)[0, 1] > 0.9999


def test_a_page_without_audio_has_no_spectrograms_either(here):
    invoke("report runs/my --no-audio")
    assert "<figure>" in page(here)
    assert not re.search("data:audio|data:image/png|<button", page(here))


def test_a_run_away_from_its_corpus_gets_the_rest_of_the_page(here):
    shutil.rmtree("corpus")
    assert "corpus cannot be read" in invoke("report runs/my").stderr
    assert "<figure>" not in page(here)
    assert "This corpus is synthetic" in page(here)


def test_changed_labels_are_not_reported_with_old_figures(here):
    labels = here / "corpus/labels.txt"
    labels.write_text("filler".join(labels.read_text().rsplit("laughter", 1)))
    assert "out of date" in invoke("report runs/my", status=1).stderr


def test_the_page_and_its_plots_go_when_their_figures_do(here):
    invoke(["tune-filter", "my.yaml", "--set", "filters.tuned={type: median, frames: 3}"])
    left = {path.stem for path in here.glob("runs/my/reports/plots/*")}
    assert left == {"importance", "importance-groups"}
    assert not (here / "runs/my/report.html").exists()
    assert "vocevt evaluate" in invoke("report runs/my", status=1).stderr


def test_a_lost_plot_is_drawn_again_with_the_same_bytes(here):
    before = {path: path.read_bytes() for path in here.glob("runs/my/reports/plots/*-tuned.*")}
    for path in before:
        path.unlink()
    assert "tune-filter: up to date" in invoke("tune-filter my.yaml").stderr
    assert len(before) == 4
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("metric", "values", "bold"),
    [
        ("uar", [0.5, 0.5001], []),
        ("uar", [0.7, 0.5, 0.7001], [0, 2]),
        ("false_alarms_per_hour", [10, 9], [1]),
    ],
)
def test_the_best_figure_as_shown_is_bold_unless_all_tie(metric, values, bold):
    rows = [{metric: value} for value in values]
    assert [at for at, row in enumerate(rows) if Page.is_best(row, rows, metric)] == bold


def test_the_worst_mistakes_come_first():
    # reference  |..####....####..........|..####..................|
    # posterior  |..2222....1111....66....|..7777777777777777....9.|
    def frames(drawing):
        return np.repeat([0 if mark == "." else int(mark) for mark in drawing], 10)

    reference = make_reference(
        [frames("..1111....1111.........."), frames("..1111..................")], ["a"]
    )
    scores = frames("..2222....1111....66......7777777777777777....9.") / 10
    rule = Rule(low_threshold=0.5, threshold=0.5, max_gap_s=0, min_duration_s=0)
    found = find_mistakes(np.float32([1 - scores, scores]).T, reference, Decoding({"a": rule}, 0), 2)
    assert [(mistake.is_miss, mistake.recording.name, mistake.event.onset_s) for mistake in found] == [
        (True, "dev0", 1.0),
        (True, "dev0", 0.2),
        (False, "dev1", 2.2),
        (False, "dev0", 1.8),
    ]
    assert (found[2].reference, found[2].detected) == ([[(20, 60)]], [[(20, 180), (220, 230)]])
