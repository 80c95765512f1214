"""Scores to posteriors that sum to one."""

import numpy as np

from vocevt.arrays import Array, Posteriors


def softmax(logits: Array) -> Posteriors:
    """Turn logits into posteriors; both are (n_frames, n_classes)."""
    # Reductions run many times faster along the long axis, so the classes are rows meanwhile.
    odds = np.array(logits.T, np.float32, order="C")
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return np.ascontiguousarray(odds.T)
