"""Floors: the CPU seconds, on one core, of the decoding, FFTs and arithmetic that a job cannot do without."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile

from scripts.bench.harness import run_process, timed
from vocevt.arrays import read_only
from vocevt.features.fft import N_FFT
from vocevt.features.frameset import FrameSet
from vocevt.frames import BLOCK_FRAMES, count_frames
from vocevt.learners.base import Model

_ONE_KERNEL = "import numpy, pydantic.main, vocevt.features.contours as c; c.deltas(numpy.eye(2, dtype='f'))"


@cache
def start_up_s() -> float:
    """What a process takes to import numba and pydantic, and to load one compiled kernel."""
    return min(run_process([sys.executable, "-c", _ONE_KERNEL]).wall_s for _ in range(5))


def predicting_s(model: Model, frames: FrameSet) -> float:
    """For one frame."""
    block = read_only(frames.take(np.arange(min(BLOCK_FRAMES, frames.reference.n_frames))))
    return min(timed(model.predict, block)[1].cpu_s for _ in range(3)) / len(block)


def from_audio_s(paths: list[Path], predicting_s: float = 0) -> float:
    """A frame takes two FFTs: for its spectrum, and for its autocorrelation."""
    windows = np.ones((256, N_FFT), np.float32)
    fft_s = 2 * min(timed(scipy.fft.rfft, windows)[1].wall_s for _ in range(20)) / len(windows)
    readings = [
        timed(lambda: [len(soundfile.read(path, dtype="int16")[0]) for path in paths]) for _ in range(3)
    ]
    n_frames = sum(map(count_frames, readings[0][0]))
    return min(cost.cpu_s for _, cost in readings) + (fft_s + predicting_s) * n_frames
