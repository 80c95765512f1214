import subprocess
import sys
import time

import numba
import pytest
from numba.core import event

from vocevt.experiment import timing
from vocevt.experiment.timing import timing_training, training_seconds


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only when told to, for vocevt and for numba's timer."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(event, "timer", lambda: now[0])
    return now


def test_compiling_is_no_part_of_training(tmp_path, clock):
    class SlowCompiler(event.Listener):
        def on_start(self, _):
            clock[0] += 40

        def on_end(self, _):
            pass

    with event.install_listener("numba:compile", SlowCompiler()), timing_training(tmp_path, is_resumed=False):
        numba.njit(lambda: 0)()
        clock[0] += 2
    assert clock[0] >= 42 and training_seconds(tmp_path) == 2


def test_a_time_that_is_not_that_of_training_alone_and_whole_is_unknown(tmp_path):
    with timing_training(tmp_path, is_resumed=True):
        pass
    assert training_seconds(tmp_path) is None
    (tmp_path / timing._FILE).write_text('{"format_version": 1, "train_s": 40.0}')
    assert training_seconds(tmp_path) is None


def test_the_svms_libraries_are_imported_before_the_clock_starts(here):
    script = (
        "import sys, vocevt; from vocevt.learners.svm import LinearSvm\n"
        "LinearSvm.fit = lambda *_: sys.exit(0 if 'sklearn.svm' in sys.modules else 3)\n"
        "vocevt.run('my.yaml', {'model': 'linear-svm', 'output': 'svm'}, command='train'); sys.exit(4)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
