"""The arrays that modules pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]

Samples: TypeAlias = NDArray[np.float32]
"""(n_samples,): mono, 16 kHz, full scale at 1."""

Features: TypeAlias = NDArray[np.float32]
"""(n_frames, n_features), C-contiguous."""

Posteriors: TypeAlias = NDArray[np.float32]
"""(n_frames, 1 + n_event_classes) in [0, 1]; column 0 is garbage."""

Starts: TypeAlias = NDArray[np.int64]
"""(n_recordings + 1,): with recordings laid end to end, recording i has frames starts[i]:starts[i + 1]."""


def read_only(array: Array) -> Array:
    """Return a read-only view, so that numba compiles a kernel once for arrays in memory and mapped ones."""
    view = array.view()
    view.flags.writeable = False
    return view
