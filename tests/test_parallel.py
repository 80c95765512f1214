import logging
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError

import pytest

from vocevt.errors import ConfigError, InputError
from vocevt.runtime import parallel, progress
from vocevt.runtime.parallel import ahead, allowed_cpus, at_most, n_jobs, parallel_map, workers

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
def test_an_interrupt_stops_long_tasks_at_their_next_step_and_waits_for_them(two_cpus, local):
    meeting, ended = threading.Barrier(2, timeout=30), []

    def work(number):
        meeting.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        try:
            list(parallel_map(time.sleep, [0.01] * 3000))
        except CancelledError:
            ended.append("early")

    with workers(2):
        with pytest.raises(KeyboardInterrupt):
            list(parallel_map(work, range(2), local=local))
        assert ended == ["early"]


@either_way
@pytest.mark.parametrize("n_good", [0, 1, 20])
def test_an_error_in_drawing_tasks_reaches_the_caller(two_cpus, local, n_good):
    def tasks():
        yield from range(n_good)
        raise InputError("cut short")

    with workers(2), pytest.raises(InputError, match="cut short"):
        list(parallel_map(abs, ahead(tasks(), 3) if local else tasks(), local=local))


@either_way
@pytest.mark.parametrize("jobs", [1, 2, 3])
def test_n_jobs_are_n_threads_with_the_callers_and_end_with_the_block(monkeypatch, local, jobs):
    monkeypatch.setattr(parallel, "allowed_cpus", lambda: 3)
    before, n_threads = set(threading.enumerate()), []

    def count(number):
        n_threads.append(1 + len(set(threading.enumerate()) - before))
        return number

    with workers(jobs):
        for first in parallel_map(count, range(10), local=local):
            with workers(), at_most(8):
                assert list(parallel_map(count, ahead(iter(range(first)), 4), local=True)) == list(
                    range(first)
                )
    assert max(n_threads) == jobs and set(threading.enumerate()) <= before


def test_items_are_drawn_ahead_only_so_far_and_not_after_the_reader_has_left(two_cpus):
    drawn, is_full = [], threading.Event()

    def items():
        for number in range(100):
            drawn.append(number)
            if number == 3:
                is_full.set()
            yield number

    with workers(2):
        reader = ahead(items(), 4)
        assert next(reader) == 0 and is_full.wait(30)
        reader.close()
        n_drawn = len(drawn)
        assert list(parallel_map(abs, range(20), local=True)) == list(range(20))
    assert len(drawn) == n_drawn <= 5


def test_a_bar_on_a_terminal_counts_without_a_thread(monkeypatch, caplog, capsys):
    monkeypatch.setattr(progress, "_BAR_EVERY_S", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    before = set(threading.enumerate())
    with caplog.at_level(logging.INFO, "vocevt"):
        assert all(set(threading.enumerate()) <= before for _ in progress.track(range(4), "Working", 4))
    assert "75%" in capsys.readouterr().err


def test_progress_without_a_terminal_is_plain_lines(monkeypatch, caplog):
    monkeypatch.setattr(progress, "_LINE_EVERY_S", -1)
    with caplog.at_level(logging.INFO, "vocevt"):
        assert list(parallel_map(abs, [-1, -2], "Working")) == [1, 2]
    assert caplog.messages == ["Working: 1 of 2", "Working: 2 of 2"]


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
    print({own["num_threads"] for own in threadpoolctl.threadpool_info()})
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "{1}\n"
