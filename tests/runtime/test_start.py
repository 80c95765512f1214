"""What a command's process loads and starts."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.audio.files import bursts, encode

STORED = Path(__file__).parents[1] / "stored" / "0.2.0"
COMMAND = """
import atexit, sys
from vocevt.cli import main
slow = {"matplotlib", "pandas", "scipy.signal", "sklearn", "torch"}
atexit.register(lambda: print(sorted(slow & set(sys.modules))))
main()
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


def test_a_warm_detect_of_a_clip_imports_nothing_slow(tmp_path):
    command = detect(STORED / "clip.flac", "online-forest", tmp_path)
    printed = [subprocess.check_output(command, text=True) for _ in range(2)]
    assert printed[1].endswith("\n[]\n")


@pytest.mark.parametrize("model", ["online-forest", "sequence"])
def test_with_one_job_no_library_works_on_another_thread(tmp_path, model):
    encode(tmp_path / "a.mp3", bursts([1], 150, 8000), 8000, "libmp3lame")
    command = detect(tmp_path / "a.mp3", model, tmp_path, "--posteriors", "--jobs", "1")
    job, working = psutil.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "8"}), set()
    while job.poll() is None:
        working |= {thread.id for thread in job.threads() if thread.user_time > 0.01}
        time.sleep(0.002)
    assert (job.returncode, working) == (0, {job.pid})
