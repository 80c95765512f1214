import asyncio
import gc
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError

import joblib
import numpy as np
import pytest

import vocevt
from tests.audio.files import bursts, encode
from tests.stored.make import FOLDER
from vocevt.errors import ConfigError, InputError
from vocevt.runtime import parallel, progress
from vocevt.runtime.parallel import (
    allowed_cpus,
    gather,
    in_background,
    n_jobs,
    parallel_map,
    read_ahead,
    workers,
)

either_way = pytest.mark.parametrize("local", [False, True])


@pytest.fixture
def two_cpus(monkeypatch):
    monkeypatch.setattr(parallel, "allowed_cpus", lambda: 2)


def test_a_slurm_allocation_caps_the_jobs(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    with workers(64):
        assert (allowed_cpus(), n_jobs()) == (1, 1)


def test_two_jobs_work_at_once_and_results_keep_their_order(two_cpus):
    meeting = threading.Barrier(2, timeout=30)

    def square(number):
        meeting.wait()
        return number**2, n_jobs()

    with workers(2):
        assert list(parallel_map(square, range(4))) == [(0, 1), (1, 1), (4, 1), (9, 1)]
        assert list(parallel_map(square, range(4), local=True)) == [(0, 1), (1, 1), (4, 1), (9, 1)]


@either_way
def test_the_first_tasks_error_reaches_the_caller_even_if_another_fails_sooner(two_cpus, local):
    has_failed = threading.Event()

    def fail(number):
        if number == 0:
            has_failed.wait(30)
        has_failed.set()
        raise InputError([f"file {number}", "another"])

    with workers(2), pytest.raises(InputError, match="2 problems:\n  file 0"):
        list(parallel_map(fail, range(3), local=local))


@either_way
@pytest.mark.parametrize("n_good", [0, 1, 20])
def test_an_error_in_drawing_tasks_reaches_the_caller(two_cpus, local, n_good):
    def tasks():
        yield from range(n_good)
        raise InputError("cut short")

    with workers(2), pytest.raises(InputError, match="cut short"):
        list(parallel_map(abs, tasks(), local=local))


@either_way
def test_an_interrupt_stops_long_tasks_at_their_next_step_and_waits_for_them(two_cpus, local):
    meeting, ended = threading.Barrier(2, timeout=30), []

    def work(number):
        meeting.wait()
        try:
            for step, _ in enumerate(parallel_map(time.sleep, [0.01] * 3000)):
                if (number, step) == (0, 5):
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        except CancelledError:
            time.sleep(0.05)
            ended.append("early")

    with workers(2):
        with pytest.raises(KeyboardInterrupt):
            list(parallel_map(work, range(2), local=local))
        assert ended == ["early", "early"]


@either_way
@pytest.mark.parametrize("jobs", [1, 2, 3])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_n_jobs_keep_n_threads_busy_with_the_drawing_of_tasks(monkeypatch, local, jobs, is_streamed):
    monkeypatch.setattr(parallel, "allowed_cpus", lambda: 3)
    busy, n_busy = set(), []

    def work(number):
        busy.add(threading.get_ident())
        time.sleep(0.01)
        n_busy.append(len(busy))
        busy.remove(threading.get_ident())
        return number

    tasks = map(work, range(12)) if is_streamed else range(12)
    with workers(jobs), workers():
        assert list(parallel_map(work, tasks, local=local)) == list(range(12))
    assert min(jobs, 2) <= max(n_busy) <= jobs


def test_streamed_tasks_are_drawn_only_a_few_ahead_and_not_after_the_reader_has_left(two_cpus):
    drawn = []
    with workers(2):
        reader = parallel_map(abs, (drawn.append(number) or number for number in range(100)))
        assert next(reader) == 0
        reader.close()
    assert len(drawn) <= 5


@pytest.mark.parametrize("jobs", [1, 2])
def test_reading_ahead_keeps_the_order_within_tasks_that_fill_the_pool(two_cpus, jobs):
    with workers(jobs):
        assert list(parallel_map(abs, read_ahead(iter(range(1000)), 7))) == list(range(1000))


def test_items_are_read_one_batch_ahead_and_not_after_the_reader_has_left(two_cpus):
    drawn, is_full = [], threading.Event()

    def items():
        for number in range(100):
            drawn.append(number)
            if number == 7:
                is_full.set()
            yield number

    with workers(2):
        reader = read_ahead(items(), 4)
        assert next(reader) == 0 and is_full.wait(30)
        reader.close()
    assert len(drawn) == 8


@pytest.mark.parametrize(("n_tasks", "n_each"), [(1, 8), (2, 4), (3, 2), (5, 1)])
def test_a_few_long_tasks_share_out_the_threads(monkeypatch, n_tasks, n_each):
    monkeypatch.setattr(parallel, "allowed_cpus", lambda: 8)
    meeting = threading.Barrier(n_tasks * n_each, timeout=30)
    with workers():
        results = parallel_map(lambda _: gather(lambda _: meeting.wait(), range(n_jobs())), range(n_tasks))
        assert list(map(len, results)) == [n_each] * n_tasks


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_call_in_the_background_ends_with_its_block_and_its_error_is_raised(two_cpus, jobs):
    done = []
    with workers(jobs):
        with pytest.raises(KeyError), in_background(lambda: time.sleep(0.05) or done.append(1)):
            raise KeyError
        assert done == [1]
        with pytest.raises(ZeroDivisionError), in_background(lambda: 1 / 0):
            pass


def test_long_tasks_run_through_joblib(two_cpus):
    def nesting_level(_):
        return joblib.parallel.get_active_backend()[0].nesting_level

    with workers(2):
        assert list(parallel_map(nesting_level, range(2))) == [1, 1]


def test_callers_that_share_a_block_of_workers_all_finish(two_cpus, tmp_path):
    """asyncio.to_thread hands the block's workers to each thread."""
    encode(tmp_path / "long.mp3", bursts([1], 30, 8000), 8000, "libmp3lame")
    detector = vocevt.Detector.load(FOLDER / "0.2.0" / "online-forest")
    expected = detector.detect(tmp_path / "long.mp3").posteriors

    async def detect_thrice():
        calls = (
            asyncio.to_thread(detector.detect, tmp_path / "long.mp3", block_frames=500) for _ in range(3)
        )
        return await asyncio.gather(*calls)

    def forty_rounds():
        with workers(2):
            for _ in range(40):
                found.extend(asyncio.run(detect_thrice()))

    found, rounds = [], threading.Thread(target=forty_rounds, daemon=True)
    rounds.start()
    rounds.join(200)
    assert len(found) == 120 and all(np.array_equal(findings.posteriors, expected) for findings in found)


def test_a_terminal_gets_a_bar(monkeypatch, caplog, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with caplog.at_level(logging.INFO, "vocevt"):
        assert list(progress.track(iter(range(3)), "Working [red]", 4)) == [0, 1, 2]
    shown = capsys.readouterr().err
    assert "Working [red]" in shown and "75%" in shown


def test_progress_without_a_terminal_is_plain_lines(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_LINE_EVERY_S", -1)
    with caplog.at_level(logging.INFO, "vocevt"):
        assert list(parallel_map(abs, [-1, -2], "Working")) == [1, 2]
    assert caplog.messages == ["Working: 1 of 2", "Working: 2 of 2"]


def test_an_idle_thread_helps_a_task_that_gathers(two_cpus):
    both = threading.Barrier(2, timeout=20)

    def meet(number):
        both.wait()
        return number

    with workers(2):
        assert gather(lambda n: gather(meet, range(n)), [0, 2]) == [[], [0, 1]]


def test_gathering_within_busy_threads_keeps_the_order_at_any_depth(two_cpus):
    def spell(word):
        return word if len(word) == 4 else gather(spell, [word + letter for letter in "abc"])

    alone = spell("")
    with workers(2):
        assert spell("") == alone


def test_an_inner_error_is_raised_once_its_helper_has_ended(two_cpus):
    both, ended = threading.Barrier(2, timeout=20), []

    def inner(number):
        both.wait()
        if number:
            raise InputError("the last task")
        time.sleep(0.05)
        ended.append(number)

    def outer(n_tasks):
        with pytest.raises(InputError, match="the last task"):
            gather(inner, range(n_tasks))
        return ended.copy()

    with workers(2):
        assert gather(lambda n: n and outer(n), [0, 2]) == [0, [0]]


@pytest.mark.parametrize(("own", "within"), [(700, 500_000), (0, 0), (10**6, 10**6)])
def test_garbage_is_collected_rarely_within_the_block_alone(own, within):
    before = gc.get_threshold()
    gc.set_threshold(own)
    with workers(1):
        found = [gc.get_threshold()[0]]
    found.append(gc.get_threshold()[0])
    gc.set_threshold(*before)
    assert found == [within, own]


def test_an_inner_block_keeps_the_outer_ones_limit(two_cpus):
    with workers(1), workers():
        assert n_jobs() == 1
    with workers():
        assert n_jobs() == 2
    with pytest.raises(ConfigError, match="1 or more"), workers(-1):
        pass


def test_libraries_that_load_within_the_block_are_limited_too():
    code = """
import threadpoolctl, vocevt
with vocevt.workers():
    import numpy, scipy.linalg
    print({library["num_threads"] for library in threadpoolctl.threadpool_info()})
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "{1}\n"
