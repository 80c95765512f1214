"""What macOS and Windows refuse, emulated over whole runs."""

import errno
import gc
import mmap
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import vocevt
from scripts.bench.harness import digests
from tests.experiment.conftest import invoke
from vocevt.features.cache import FeatureCache
from vocevt.learners import LEARNERS
from vocevt.store.scratch import Scratch

SMALL = {
    "online-forest": {"trees": 2},
    "linear-svm": {"costs": [1]},
    "adaboost-mh": {"iterations": 4, "context_frames": 1},
    "dnn": {"epochs": 1, "context_frames": 1, "units": 4, "epoch_frames": 2000},
    "sequence": {"epochs": 1, "channels": 8, "layers": 1, "epoch_frames": 2000},
    "blend": {"epochs": 1, "channels": 8, "layers": 1, "epoch_frames": 2000},
    "probe": {"units": 8, "penalty": 0.01},
}


def files_in_use():
    """List the files that this process has open or mapped."""
    opened = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return {
        *opened,
        *(line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()),
    }


@pytest.fixture
def windows(monkeypatch):
    """Refuse, as Windows does, to remove, rename or replace a file in use. Garbage is collected only on request."""
    if sys.platform != "linux":
        pytest.skip("the emulation reads /proc")

    def refusing(function):
        def call(*paths, **options):
            folder = f"/proc/self/fd/{options['dir_fd']}" if options.get("dir_fd") else ""
            if busy := {os.path.realpath(Path(folder, path)) for path in paths} & files_in_use():
                raise PermissionError(errno.EACCES, "The file is being used by another process", busy.pop())
            return function(*paths, **options)

        return call

    for name in ("unlink", "remove", "rename", "replace"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("learner", SMALL)
def test_a_whole_run_touches_no_file_that_is_in_use(here, windows, learner):
    assert set(SMALL) >= {name for name, kind in LEARNERS.items() if kind.__module__.startswith("vocevt.")}
    changes = {"model": {"type": learner, **SMALL[learner]}, "columns": ["mfcc1", "f0"], "select.top": 1}
    for command in ("train", "run"):
        [outcome] = vocevt.run("my.yaml", changes | {"filters": {}}, command=command, jobs=2, force=True)
        assert not list(outcome.folder.rglob(".scratch"))
    assert set(outcome.tables) == {"metrics", "importance", "selection"}


def test_a_job_that_was_interrupted_resumes_in_the_same_process(here, windows, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Scratch, "save", interrupt)
        invoke("train my.yaml --set output=again --jobs 2", status=1)
    invoke("train my.yaml --set output=again --jobs 2")
    assert digests(Path("again/model")) == digests(Path("runs/my/model"))


def test_damaged_features_are_replaced_although_they_were_mapped(here, windows):
    for entry in here.glob(".vocevt-cache/features/*/*.f32"):
        entry.write_bytes(bytes(entry.stat().st_size))
    invoke("train my.yaml --set output=again --jobs 2")
    assert digests(Path("again/model")) == digests(Path("runs/my/model"))


def test_an_entry_that_another_job_made_and_reads_is_left_to_it(here, windows, monkeypatch):
    entry = next(here.glob(".vocevt-cache/features/*/*.f32"))
    content, held = entry.read_bytes(), []
    entry.unlink()

    def write_late(cache, *arguments, write=FeatureCache._write):
        entry.write_bytes(content)
        held.append(entry.open("rb"))
        write(cache, *arguments)

    monkeypatch.setattr(FeatureCache, "_write", write_late)
    invoke("extract my.yaml")
    pruned = invoke("cache --prune 0")
    held[0].close()
    assert "of 19 recordings" in pruned.stdout and f"{entry.name}: The file is being used" in pruned.stderr


def test_a_table_that_is_open_in_a_spreadsheet_is_named(here, windows):
    with Path("runs/my/reports/metrics.csv").open("rb"):
        message = invoke("evaluate my.yaml --set filters={}", status=1).stderr
    assert "metrics.csv: The file is being used" in message and "close any program" in message
    invoke("evaluate my.yaml --set filters={}")


@pytest.mark.parametrize("learner", ["online-forest", "linear-svm"])
def test_many_clips_train_within_256_open_files(tmp_path, learner):
    resource = pytest.importorskip("resource")
    rng = np.random.default_rng(0)
    rows = ["audio,speaker,onset_s,offset_s,label"]
    for clip in range(700):
        soundfile.write(tmp_path / f"{clip}.wav", rng.normal(0, 0.1, 8000), 16000)
        rows.append(f"{clip}.wav,person{clip % 20},0.1,0.3,laughter")
    (tmp_path / "events.csv").write_text("\n".join(rows))
    config = tmp_path / "my.yaml"
    config.write_text(
        f"corpus: {{format: table, path: '{tmp_path}/events.csv', classes: [laughter]}}\nfeatures: log-mel\n"
        f"model: { ({'type': learner} | SMALL[learner]) }\noutput: '{tmp_path}/run'\ncache: '{tmp_path}/cache'"
    )
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        [outcome] = vocevt.run(config, jobs=2)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(outcome.metrics) == 2


def test_a_limit_on_open_files_is_not_blamed_on_the_cache(here, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(mmap, "mmap", refuse)
    message = invoke("train my.yaml --set output=new", status=1).stderr
    assert "Too many open files. Raise the limit" in message and "made again" not in message


@pytest.mark.parametrize("name", ["model.safetensors", "metrics.json", "test.csv"])
def test_a_file_that_the_system_refuses_is_not_taken_for_damaged(here, monkeypatch, name):
    def refusing(path, *arguments, open_file=Path.open, **options):
        if path.name == name:
            raise OSError(errno.EIO, "Input/output error", str(path))
        return open_file(path, *arguments, **options)

    before = digests(Path("runs/my"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refusing)
        assert f"{name}: Input/output error" in invoke("run my.yaml", status=1).stderr
    assert digests(Path("runs/my")) == before


def test_redirected_output_is_utf8_whatever_the_code_page(here):
    Path("runs/my").rename("笑é")
    line = [sys.executable, "-m", "vocevt", "compare", "笑é", "--format", "csv"]
    written = subprocess.check_output(line, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "\n笑é,".encode() in written
