"""What a command's process loads and starts."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numba
import numpy as np
import psutil
import pytest
import python_speech_features

from tests.audio.files import bursts, encode
from vocevt.features import filterbank
from vocevt.runtime import jit

STORED = Path(__file__).with_name("stored") / "0.2.0"
COMMAND = """
import atexit, sys
from vocevt.cli import main
slow = {"joblib", "matplotlib", "pandas", "scipy.fft", "scipy.linalg", "sklearn", "torch"}
atexit.register(lambda: print(sorted(slow & set(sys.modules))))
main()
"""
KERNEL = """
import numpy
from vocevt.features.contours import deltas
print(deltas(numpy.float32([[0], [10]])).sum(), len(deltas.stats.cache_hits))
"""


def detect(source, model, out, *options):
    return [
        sys.executable,
        "-c",
        COMMAND,
        "detect",
        source,
        "--model",
        STORED / model,
        "--out",
        out,
        *options,
    ]


@pytest.mark.skipif(
    numba.version_info.short > jit._LAST_TRIED_NUMBA,
    reason="This numba loads kernels its own way. Run all tests with jit._LAST_TRIED_NUMBA raised to it.",
)
def test_a_warm_detect_of_a_clip_imports_nothing_slow(tmp_path):
    command = detect(STORED / "clip.flac", "online-forest", tmp_path)
    printed = [subprocess.check_output(command, text=True) for _ in range(2)]
    assert printed[1].endswith("\n[]\n")


@pytest.mark.parametrize(("model", "jobs"), [("online-forest", 1), ("online-forest", 2), ("sequence", 1)])
def test_no_library_starts_a_thread_beyond_the_jobs(tmp_path, model, jobs):
    encode(tmp_path / "a.mp3", bursts([1], 150, 8000), 8000, "libmp3lame")
    command = detect(tmp_path / "a.mp3", model, tmp_path, "--posteriors", "--jobs", str(jobs))
    job, n_threads = psutil.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "8"}), 0
    while job.poll() is None:
        n_threads = max(n_threads, job.num_threads())
        time.sleep(0.002)
    assert job.returncode == 0 and n_threads <= jobs


@pytest.mark.parametrize(("suffix", "damage"), [("nbi", b""), ("nbc", bytes(500))], ids=["cut", "zeroed"])
def test_a_damaged_compiled_kernel_is_compiled_again(tmp_path, suffix, damage):
    def call():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", KERNEL], env=environment, text=True)

    call()
    next(tmp_path.rglob(f"*.{suffix}")).write_bytes(damage)
    assert [call(), call()] == ["6.0 0\n", "6.0 1\n"]


def test_the_kept_filterbank_is_the_librarys_even_after_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(filterbank, "cache_folder", lambda _: tmp_path)
    made, kept = (filterbank.mel_tables.__wrapped__(20) for _ in range(2))
    [path] = tmp_path.glob("*.safetensors")
    path.write_bytes(path.read_bytes()[:-8] + b"damaged!")
    for tables in (made, kept, filterbank.mel_tables.__wrapped__(20)):
        np.testing.assert_array_equal(tables["bands"], python_speech_features.get_filterbanks(20))
        np.testing.assert_array_equal(tables["lifter"], python_speech_features.lifter(np.ones((1, 20)))[0])
