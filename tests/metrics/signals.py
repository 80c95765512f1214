"""Posteriors that behave like a model's, for tests of what comes after the model."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from tests.builders import make_reference


def noisy_split(seed=0, *, n_recordings=24, n_frames=600, n_speakers=6, strength=1.5, split="dev", **options):
    """Each recording has a long event of the first class and a short one of the second."""
    rng = np.random.default_rng(seed)
    labels = np.zeros((n_recordings, n_frames), int)
    for frames in labels:
        first, second = rng.permutation([rng.integers(5, 80), n_frames // 2 + rng.integers(80)])
        frames[first : first + rng.integers(60, 120)] = 1
        frames[second : second + rng.integers(15, 40)] = 2
    logits = rng.normal(size=(labels.size, 3)) + 2 * uniform_filter1d(
        rng.normal(size=(labels.size, 3)), 15, 0
    )
    odds = np.exp(logits + strength * np.eye(3)[labels.ravel()])
    speakers = [f"{split}-speaker{index % n_speakers}" for index in range(n_recordings)]
    reference = make_reference(labels, speakers=speakers, split=split, **options)
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32), reference
