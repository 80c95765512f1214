import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.experiment.conftest import invoke
from vocevt.experiment.config import load_config
from vocevt.store import lock

MAKEFILE = Path(__file__).parents[2] / "scripts" / "experiment.mk"
TARGETS = {
    "train": "model/model.json",
    "tune-filter": "filters/decoding/rules.json",
    "smooth": "posteriors/fitted/test.csv",
    "evaluate": "reports/metrics.csv",
}
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


def make(*words):
    done = subprocess.run(
        ["make", "-f", MAKEFILE, f"VOCEVT={sys.executable} -m vocevt", "CONFIG=small.yaml", *words],
        capture_output=True,
        text=True,
        env={name: value for name, value in os.environ.items() if not name.startswith("MAKE")},
    )
    assert done.returncode == 0, done.stdout + done.stderr


def write_small_config(more=""):
    Path("small.yaml").write_text(
        "corpus: {format: svc, path: corpus}\nmodel: {trees: 2, frames_per_split: 100}\n"
        f"filters: {{mean13: {{type: moving-average}}}}\n{more}"
    )


@needs_make
def test_the_example_makefile_makes_every_stage_in_parallel(here):
    write_small_config()
    make("-j", "4", "report", "select")
    assert "Retrained on the top features" in Path("runs/small/report.html").read_text()
    make("--question", "report", "select")


@needs_make
def test_the_example_makefile_makes_a_sweeps_runs(here):
    write_small_config("sweep: {seed: [4, 5]}")
    make("-j", "2", "sweep")
    assert "runs/small/sweep/seed-*" in Path("runs/small/table.csv").read_text()
    make("--question", "sweep")


@pytest.mark.parametrize("changed", ["my.yaml", "corpus/labels.txt"])
@pytest.mark.parametrize("commands", [list(TARGETS), ["run"]])
def test_stages_that_are_up_to_date_end_no_older_than_their_inputs(here, changed, commands):
    Path(changed).touch()
    for command in commands:
        assert "Removed" not in invoke(f"{command} my.yaml -j 1").stderr
    paths = [Path(changed), *(Path("runs/my", target) for target in TARGETS.values())]
    times = [path.stat().st_mtime_ns for path in paths]
    assert times == sorted(times)


def test_a_score_that_is_up_to_date_ends_no_older_than_its_model(here):
    for _ in range(2):
        (model := Path("runs/my/model/model.json")).touch()
        invoke("score my.yaml --model runs/my --split test --out out -j 1")
    assert Path("out/reports/metrics.csv").stat().st_mtime_ns >= model.stat().st_mtime_ns


def test_a_job_waits_for_the_lock_only_when_asked_to(here, monkeypatch):
    is_held, is_awaited = threading.Event(), threading.Event()
    monkeypatch.setattr(lock.random, "uniform", lambda *_: is_awaited.set() or 0.1)

    def hold():
        with lock.locked(Path("runs/my")):
            is_held.set()
            is_awaited.wait(60)

    threading.Thread(target=hold, daemon=True).start()
    is_held.wait()
    assert "--wait" in invoke("train my.yaml", 1).stderr
    assert invoke("train my.yaml --wait").stderr.count("Waiting for the job") == 1


def test_sweep_folders_are_plain_words_unless_an_earlier_release_made_them(here):
    def folders():
        options = ["--set", "sweep.seed=[0, 1]", "--set", "sweep.corpus.classes=[[laughter, filler]]"]
        return [line.split("\t")[1] for line in invoke(["sweep", "my.yaml", *options]).stdout.splitlines()]

    assert not set("".join(folders())) & set("=,:;%#$*?[]() \\'\"")
    shutil.copytree("runs/my", "old/sweep/model.trees=11,seed=0")
    options = "--set sweep.model.trees=[11] --set sweep.seed=[0,1] --set output=old"
    listed = invoke(f"sweep my.yaml {options}").stdout.split()[1::2]
    assert listed == ["old/sweep/model.trees=11,seed=0", "old/sweep/model.trees-11+seed-1"]
    assert "train: up to date" in invoke(f"train my.yaml {options} --index 0").stderr


def test_another_type_drops_the_old_types_keys_and_names_them(here):
    told = invoke("sweep my.yaml --set model.type=linear-svm --set filters.mean13.type=exponential").stderr
    assert "dropped model.trees, model.frames_per_split, which linear-svm does not take" in told
    assert "dropped filters.mean13.frames" in told
    assert load_config(Path("my.yaml"), ["filters.mean13.type=median"]).filters["mean13"].frames == 13
    swept = invoke("sweep my.yaml --set sweep.model.type=[online-forest,linear-svm] --set sweep.seed=[0,1]")
    assert swept.stderr.count("dropped model.trees") == 1 and len(swept.stdout.splitlines()) == 4


@pytest.mark.parametrize(
    ("before", "after"),
    [("", "--set model.cots=[1]"), ("", "--set model.trees=3"), ("--set model.trees=3", "")],
)
def test_a_key_that_is_mistyped_or_set_for_the_wrong_type_is_still_an_error(here, before, after):
    assert "unknown key" in invoke(f"sweep my.yaml {before} --set model.type=linear-svm {after}", 2).stderr
    Path("my.yaml").write_text(Path("my.yaml").read_text().replace("trees", "tres"))
    assert "unknown key model.tres" in invoke("sweep my.yaml --set model.type=linear-svm", 2).stderr
