"""The 512-point FFT of N_LANES real signals at once."""

from typing import Any

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import inline, subroutine
from vocevt.runtime.simd import N_LANES, load, store

N_FFT = 512
N_BINS = N_FFT // 2 + 1

_HALF = N_FFT // 2
_ANGLES = 2 * np.pi * np.arange(N_FFT) / N_FFT
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
# Four radix-4 passes leave bin k at the position whose base-4 digits are k's in reverse.
_POSITION = np.arange(_HALF).reshape(4, 4, 4, 4).T.ravel()


@subroutine
def real_fft(signal: Array, spectrum: Array) -> None:
    """Transform `signal`, (N_FFT, N_LANES) and overwritten, into `spectrum`, (N_BINS * 2 parts, N_LANES)."""
    span = _HALF
    while span > 1:
        for offset in range(span // 4):
            for first in range(offset, _HALF, span):
                _butterfly(signal, first, span // 4, offset * (N_FFT // span))
        span //= 4
    # Even and odd samples were the two parts of one complex signal; its bins k and -k give real bin k.
    for k in range(_HALF // 2 + 1):
        a_re, a_im = _get(signal, _POSITION[k])
        b_re, b_im = _get(signal, _POSITION[-k % _HALF])
        even_re, even_im = (a_re + b_re) * 0.5, (a_im - b_im) * 0.5
        odd_re, odd_im = _twiddle((a_im + b_im) * 0.5, (b_re - a_re) * 0.5, k)
        _put(spectrum, k, (even_re + odd_re, even_im + odd_im))
        _put(spectrum, _HALF - k, (even_re - odd_re, odd_im - even_im))


@inline
def _butterfly(values: Array, first: int, step: int, angle: int) -> None:
    a_re, a_im = _get(values, first)
    b_re, b_im = _get(values, first + step)
    c_re, c_im = _get(values, first + 2 * step)
    d_re, d_im = _get(values, first + 3 * step)
    p_re, p_im, q_re, q_im = a_re + c_re, a_im + c_im, a_re - c_re, a_im - c_im
    r_re, r_im, s_re, s_im = b_re + d_re, b_im + d_im, b_re - d_re, b_im - d_im
    _put(values, first, (p_re + r_re, p_im + r_im))
    _put(values, first + step, _twiddle(q_re + s_im, q_im - s_re, angle))
    _put(values, first + 2 * step, _twiddle(p_re - r_re, p_im - r_im, 2 * angle))
    _put(values, first + 3 * step, _twiddle(q_re - s_im, q_im + s_re, 3 * angle))


@inline
def _twiddle(real: Any, imaginary: Any, angle: int) -> tuple[Any, Any]:
    """Multiply by exp(-2 pi i angle / N_FFT)."""
    cos, sin = _COS[np.uint64(angle)], _SIN[np.uint64(angle)]
    return real * cos + imaginary * sin, imaginary * cos - real * sin


@inline
def _get(values: Array, index: int) -> tuple[Any, Any]:
    return load(values, 2 * index * N_LANES), load(values, (2 * index + 1) * N_LANES)


@inline
def _put(values: Array, index: int, number: tuple[Any, Any]) -> None:
    store(values, 2 * index * N_LANES, number[0])
    store(values, (2 * index + 1) * N_LANES, number[1])
