"""Random numbers inside kernels (SplitMix64): a few instructions each, and the same in every numpy."""

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import inline


def new_stream(rng: np.random.Generator) -> Array:
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inline
def below(stream: Array, bound: int) -> int:
    """Draw an integer in [0, bound), for a bound under 2**32."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (stream[0] ^ (stream[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(((mixed >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)))


@inline
def shuffle_first(stream: Array, values: Array, n_first: int) -> None:
    """Bring a random `n_first` of the values to the front, in random order."""
    for at in range(n_first):
        other = np.uint64(at + below(stream, len(values) - at))
        values[at], values[other] = values[other], values[at]
