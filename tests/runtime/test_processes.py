"""Children are forked only from a process without PyTorch and foreign threads, so each test starts its own."""

import subprocess
import sys
import textwrap

import numpy as np
import psutil
import pytest
import soundfile

from tests.stored.make import FOLDER
from vocevt.runtime.batches import in_batches
from vocevt.synthesis.demo import write_demo_corpus

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, threads do the work")

PRELUDE = """
import logging, os, signal, sys, threading, time
import vocevt
from vocevt.runtime import parallel
from vocevt.runtime.batches import map_batches
from vocevt.runtime.processes import meanwhile
from vocevt.runtime.progress import say_once
parallel.allowed_cpus = lambda: 2
logging.basicConfig(format="%(message)s", stream=sys.stdout)
BATCHES = [list(range(first, first + 10)) for first in range(0, 200, 10)]
def n_processes():
    return len(set(map_batches(lambda batch: [time.sleep(0.002) or os.getpid() for _ in batch], BATCHES)))
with parallel.workers(2):
"""


def command(code):
    return [sys.executable, "-c", PRELUDE + textwrap.indent(textwrap.dedent(code), "    ")]


def printed(code, **options):
    return subprocess.check_output(command(code), text=True, timeout=200, **options).splitlines()


def test_batches_keep_their_order_and_a_large_file_ends_its_batch():
    assert in_batches([1, 1, 1, 9, 2, 2], int, 4) == [[1, 1, 1, 9], [2, 2]]


@only_linux
def test_children_take_many_short_files_and_the_results_keep_their_order():
    code = """
    print(list(map_batches(lambda batch: [-number for number in batch], BATCHES)) == list(range(0, -200, -1)))
    with meanwhile(lambda: print("meanwhile")):
        print(n_processes())
    """
    assert printed(code) == ["True", "meanwhile", "3"]


@pytest.mark.parametrize(
    "danger",
    [
        "threading.Thread(target=time.sleep, args=[60], daemon=True).start()",
        "sys.modules['onnxruntime'] = sys",
        "sys.platform = 'darwin'",
    ],
)
def test_nothing_is_forked_where_that_is_unsafe(danger):
    assert printed(f"import joblib; {danger}; print(n_processes())") == ["1"]


def test_a_childs_warning_is_shown_once_and_its_error_reaches_the_caller():
    code = """
    def work(batch):
        if 150 in batch:
            raise vocevt.InputError(["one", "two"])
        if batch[0] < 100:
            say_once("odd file")
        return batch
    try:
        list(map_batches(work, BATCHES))
    except vocevt.InputError as error:
        print(error.problems)
    """
    assert printed(code) == ["odd file", "['one', 'two']"]


@only_linux
@pytest.mark.parametrize(("name", "before"), [("SIGKILL", []), ("SIGTERM", ["cleaned up"])])
def test_a_killed_child_gives_a_message_and_cleans_up_if_it_can(name, before):
    code = f"""
    def work(batch):
        if 50 in batch:
            try:
                signal.raise_signal(signal.{name})
            finally:
                print("cleaned up", flush=True)
        return batch
    try:
        list(map_batches(work, BATCHES))
    except vocevt.VocevtError as error:
        print(str(error)[:19])
    """
    assert printed(code) == [*before, "A worker was killed"]


@only_linux
def test_children_end_when_their_parent_is_killed():
    code = """
    results = map_batches(lambda batch: batch if len(batch) == 1 else time.sleep(600), BATCHES)
    print("started", flush=True)
    list(results)
    """
    with psutil.Popen(command(code), stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        n_children = len(parent.children())
        parent.kill()
        assert (n_children, parent.communicate(timeout=60)[0]) == (
            2,
            b"",
        )  # the pipe closes with the last one


def test_many_short_files_give_the_same_features_and_events_with_one_job_and_two(tmp_path):
    write_demo_corpus(tmp_path / "demo", 10)
    speech = np.concatenate([soundfile.read(path)[0] for path in sorted((tmp_path / "demo/data").iterdir())])
    (tmp_path / "audio").mkdir()
    rows = ["file,onset,offset,label,speaker"]
    for number, second in enumerate(speech.reshape(-1, 16_000)):
        soundfile.write(tmp_path / f"audio/{number}.wav", second, 16_000)
        rows.append(f"{number}.wav,0.2,0.5,filler,voice{number // 11}")
    (tmp_path / "audio/events.csv").write_text("\n".join(rows))
    (tmp_path / "my.yaml").write_text("corpus: {format: table, path: audio, classes: [filler]}")
    (tmp_path / "broken.wav").write_text("not audio")
    code = f"""
    detector = vocevt.Detector.load({str(FOLDER / "0.2.0/online-forest")!r})
    for jobs in (1, 2):
        vocevt.run("my.yaml", {{"cache": f"cache{{jobs}}"}}, command="extract", jobs=jobs)
        try:
            vocevt.detect(["audio", "broken.wav"], model=detector, out=f"found{{jobs}}", jobs=jobs)
        except vocevt.InputError as error:
            print(len(error.problems), "broken.wav" in error.problems[0], os.times().children_user > 0)
    """
    assert printed(code, cwd=tmp_path) == ["1 True False", f"1 True {sys.platform == 'linux'}"]
    for pattern in ("cache{}/features/*/*.f32", "found{}/*.csv"):
        one, two = (
            {path.name: path.read_bytes() for path in tmp_path.glob(pattern.format(jobs))} for jobs in (1, 2)
        )
        assert len(one) == 110 and one == two
