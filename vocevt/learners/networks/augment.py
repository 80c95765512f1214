"""Random changes to training chunks that leave their labels true. Amounts are for a strength of 1.

Features are standardised, so levels are in standard deviations.
"""

import numpy as np
import torch
from torch import Tensor

from vocevt.arrays import Array

_STRONGEST = 2
"""The cap on strength, past which labels would turn false. Column offsets have none: they act as ridge."""

_LOG_SPEED = 0.15

_COLUMN_OFFSET = 0.2
_BLANK_COLUMN_SHARE = 0.1

_SHIFT_SHARE = 0.04
_WARP = 0.06
_LOG_CONTRAST = 0.15
_COLOUR = 0.2
_BLANK_BAND_SHARE = 0.15
_BLANK_FRAMES = 10
_N_BLANK_STRETCHES = 3
_QUIETEST_NOISE = -2.5
_NOISE_RANGE = 2.3
_NOISE_RIPPLE = 0.5


def draw_speeds(n_chunks: int, strength: float, rng: np.random.Generator) -> Array:
    """How fast each chunk moves through its recording."""
    return np.exp(rng.uniform(-_LOG_SPEED, _LOG_SPEED, n_chunks) * min(strength, _STRONGEST))


def vary_columns(features: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    """Add a random offset to each column of a chunk, and mask some columns."""
    shape, share = (len(features), 1, features.shape[2]), _BLANK_COLUMN_SHARE * min(strength, _STRONGEST)
    gains = (rng.random(shape, np.float32) >= share) / np.float32(1 - share)
    offsets = _COLUMN_OFFSET * strength * rng.standard_normal(shape, np.float32)
    return torch.addcmul(_like(offsets, features), features, _like(gains, features))


def vary_spectrum(features: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    """Imitate another voice, room and microphone for each chunk, and mask a few bands and frames."""
    n_chunks, n_frames, n_bands = features.shape
    bands = np.arange(n_bands)

    def within(limit: float) -> Array:
        return rng.uniform(-limit, limit, (n_chunks, 1, 1)) * min(strength, _STRONGEST)

    def curve() -> Array:
        cosines = [within(_COLOUR) * np.cos(np.pi * order * bands / n_bands) for order in range(4)]
        return np.asarray(sum(cosines))

    def outside_a_gap(places: Array, widest: float) -> Array:
        """A mask that is false in one random gap, for half of the chunks."""
        centres = rng.uniform(0, places.size, (n_chunks, 1, 1))
        return np.asarray(np.abs(places - centres) >= within(widest / 2))

    # On a log scale, a sum of sounds is close to the louder of them.
    noise = _QUIETEST_NOISE + np.abs(within(_NOISE_RANGE)).clip(max=_NOISE_RANGE) + curve()
    ripple = _NOISE_RIPPLE * (rng.random((n_frames, n_bands), np.float32) - 0.5)
    features = torch.maximum(features, _like(noise, features) + _like(ripple, features))
    sources = (bands * (1 + within(_WARP)) + within(_SHIFT_SHARE * n_bands)).clip(0, n_bands - 1)
    mixing = np.maximum(1 - np.abs(bands[:, None] - sources), 0) * np.exp(within(_LOG_CONTRAST))
    mixing *= outside_a_gap(bands, _BLANK_BAND_SHARE * n_bands)
    features = torch.baddbmm(_like(curve(), features), features, _like(mixing, features))
    gaps = [outside_a_gap(np.arange(n_frames)[:, None], _BLANK_FRAMES) for _ in range(_N_BLANK_STRETCHES)]
    return features * _like(np.all(gaps, axis=0), features)


def _like(values: Array, features: Tensor) -> Tensor:
    return torch.from_numpy(values).to(features)
