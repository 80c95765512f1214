"""Blocks of samples, as decoders and users give them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocevt.arrays import Array

Block: TypeAlias = NDArray[np.float32]
"""(n_samples, n_channels) before resampling."""

_BLOCK_VALUES = 1 << 18


def block_length(n_channels: int) -> int:
    return max(1, _BLOCK_VALUES // n_channels)


def to_floats(samples: Array) -> NDArray[np.float32]:
    """Convert to float32, scaling the range of an integer type to -1 to 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    floats: NDArray[np.float32] = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32)
    return floats - 1 if samples.dtype.kind == "u" else floats
