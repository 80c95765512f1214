"""The mel filterbank and the lifter of python_speech_features.

Importing that package loads much of scipy, which takes longer than detecting in ten minutes of audio. So what it
gives is kept beside the compiled kernels.
"""

from contextlib import suppress
from functools import cache

import numpy as np

from vocevt.arrays import Arrays
from vocevt.errors import VocevtError
from vocevt.features.fft import N_FFT, real_fft
from vocevt.frames import SAMPLE_RATE
from vocevt.runtime.jit import cache_folder
from vocevt.store.bundle import read_bundle, write_bundle

_LIFTER = 22
_VERSION = 1


@cache
def mel_tables(n_bands: int) -> Arrays:
    """`bands` is (n_bands, n_bins), and `lifter` has a factor for each of as many cepstral coefficients."""
    path = cache_folder(real_fft) / f"mel-{n_bands}-{N_FFT}-{SAMPLE_RATE}-{_LIFTER}.json"
    with suppress(VocevtError):
        return read_bundle(path, _VERSION)[1]
    from python_speech_features import get_filterbanks, lifter

    tables = {
        "bands": get_filterbanks(n_bands, N_FFT, SAMPLE_RATE),
        "lifter": lifter(np.ones((1, n_bands)), _LIFTER)[0],
    }
    with suppress(VocevtError):
        write_bundle(path, _VERSION, {}, tables)
    return tables
