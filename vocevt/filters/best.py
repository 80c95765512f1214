"""The filter that does best on dev speakers whom it was not fitted to.

Every candidate is a sum of FIR filters over some inputs: the class's own posteriors and those of its rivals,
each on three scales. Their responses to a small bank of shapes are found once; a candidate weighs them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays
from vocevt.filters.kernels import convolve, gather_windows, hat_basis
from vocevt.filters.logistic import fit_logistic
from vocevt.filters.per_class import ClassFilter, Signal, Track, weight_rows
from vocevt.filters.scales import fit_rescaling, log_odds, rescale
from vocevt.filters.windows import WIDTHS, flat_weights, triangular_weights
from vocevt.metrics.events import find_runs
from vocevt.metrics.frame import auc, auc_between
from vocevt.runtime.jit import kernel
from vocevt.store.tables import Row

_FLOORS = {"posterior": None, "soft log odds": 1e-3, "log odds": 1e-7}
_INPUTS = tuple(product(("own", "rivals'"), _FLOORS))
_LARGEST_INPUT = 17  # the log odds of 0 and 1 are ±16.1
_KNOTS = (0, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192)
_N_HATS = 2 * len(_KNOTS) - 1
_SAMPLE = 10_000, 30_000
_N_PAIRS = 24_000
_PENALTIES = (3e-1, 3e-2, 3e-3, 3e-4)
_LEAST_EVENTS = 30
"""With fewer, cross-validation is too noisy to catch free weights that overfit."""
_AMPLE_EVENTS = 100
"""With fewer, it chooses badly among inputs and against a plain mean, so all inputs and the mean are used."""
_NEEDED_GAIN = 0.02
"""A candidate displaces a simpler one if it has this share less of the area over the ROC curve."""


@dataclass(frozen=True)
class _Candidate:
    inputs: tuple[int, ...]
    """Places in _INPUTS."""
    penalty: float | None = None
    """Of the squared weights. None takes the best plain mean of one input."""
    with_mean: bool = False
    """Whether that mean is added, so that both parts vary as much."""


_MEAN = _Candidate((0, 1, 2))


class _Responses:
    """How a sample of dev responds to each shape, on each input. Event frames come first."""

    def __init__(self, dev: Track, frames: Array) -> None:
        shapes = _shapes().astype(np.float32)
        hats, means = np.empty((len(frames), len(_INPUTS), _N_HATS), np.float32), []
        for at in range(len(_INPUTS)):
            own = shapes if at in _MEAN.inputs else shapes[:_N_HATS]
            windows = gather_windows(_input(dev, at).astype(np.float32), dev.starts, frames, _KNOTS[-1])
            responses = np.hstack([own @ block.T for block in windows])
            hats[:, at] = responses[:_N_HATS].T
            means += [responses[_N_HATS:]] * (at in _MEAN.inputs)
        self.truth: Array = dev.truth[frames]
        self.scales: Array = hats[:, :, _N_HATS // 2].std(axis=0, dtype=np.float64)[:, None] + 1e-12
        self.hats: Array = hats / self.scales.astype(np.float32)
        """(n_frames, n_inputs, n_hats), over each input's scale."""
        self.means = np.array(means)
        """(n_own_inputs, n_means, n_frames)"""

    def weighed(self, weights: Array) -> Array:
        """The output of a filter whose `weights` are (n_inputs, n_shapes)."""
        of_hats = (weights[:, :_N_HATS] * self.scales).astype(np.float32)
        total = self.hats.reshape(len(self.hats), -1) @ of_hats.ravel()
        for at in zip(*weights[:, _N_HATS:].nonzero(), strict=True):
            total += np.float32(weights[:, _N_HATS:][at]) * self.means[at]
        return np.asarray(total)


class _Fitter:
    """Fits candidates to some frames of the sample. Each fit starts from the one before."""

    def __init__(self, responses: _Responses, frames: Array, seed: int) -> None:
        self._responses, self._frames = responses, frames
        self._kinds = [frames[responses.truth[frames] == kind] for kind in (1, 0)]
        rng = np.random.default_rng(seed)
        pairs = np.array([rng.choice(own, min(_N_PAIRS, len(frames))) for own in self._kinds])
        # In order, they are quicker to read.
        self._events, self._others = pairs.take(pairs[1].argsort(kind="stable"), axis=1)
        self._last = np.zeros((len(_INPUTS), _N_HATS))

    def fit(self, candidate: _Candidate) -> Array:
        """Weights (n_inputs, n_shapes)."""
        if candidate.with_mean:
            parts = self.fit(replace(candidate, with_mean=False)), self.fit(_MEAN)
            return np.asarray(
                sum(own / (self._responses.weighed(own)[self._frames].std() + 1e-12) for own in parts)
            )
        weights = np.zeros((len(_INPUTS), len(_shapes())))
        if candidate.penalty is None:
            weights[:, _N_HATS:][self._best_mean] = 1
        else:
            weights[:, :_N_HATS] = self._fit_hats(list(candidate.inputs), candidate.penalty)
        return weights

    @cached_property
    def _best_mean(self) -> tuple[int, ...]:
        means = self._responses.means
        return max(
            np.ndindex(means.shape[:2]), key=lambda at: auc_between(*(means[at][own] for own in self._kinds))
        )

    def _fit_hats(self, inputs: list[int], penalty: float) -> Array:
        """The logistic loss of the margins in pairs of an event frame and another is a smooth, convex AUC."""
        signed = _differences(self._responses.hats, self._events, self._others, np.array(inputs))
        found = fit_logistic(signed, penalty * np.eye(signed.shape[1]), self._last[inputs].ravel())
        self._last = np.zeros_like(self._last)
        self._last[inputs] = found.reshape(-1, _N_HATS)
        return np.asarray(self._last / self._responses.scales)


@kernel
def _differences(hats: Array, events: Array, others: Array, inputs: Array) -> Array:
    """(n_pairs, n_inputs * n_hats)"""
    differences = np.empty((len(events), len(inputs), _N_HATS), np.float32)
    for pair in range(len(events)):
        for place in range(len(inputs)):
            event, other = hats[events[pair], inputs[place]], hats[others[pair], inputs[place]]
            for hat in range(_N_HATS):
                differences[pair, place, hat] = event[hat] - other[hat]
    return differences.reshape(len(events), -1)


def _choose(error: Callable[[_Candidate], float], n_events: int, has_rivals: bool) -> _Candidate:
    """First the inputs, then their penalty, and then whether all that beats a plain mean."""
    if n_events < _LEAST_EVENTS:
        return _MEAN

    def pick(chosen: _Candidate, *more_complex: _Candidate) -> _Candidate:
        for candidate in more_complex:
            if error(candidate) < error(chosen) * (1 - _NEEDED_GAIN):
                chosen = candidate
        return chosen

    sets = [(0,), (2,), (0, 1, 2), *([(0, 1, 3, 4), (0, 1, 2, 3, 4, 5)] if has_rivals else [])]
    if n_events < _AMPLE_EVENTS:
        return replace(pick(*(_Candidate(sets[-1], penalty) for penalty in _PENALTIES)), with_mean=True)
    inputs = pick(*(_Candidate(own, _PENALTIES[1]) for own in sets)).inputs
    return pick(_MEAN, pick(*(_Candidate(inputs, penalty) for penalty in _PENALTIES)))


class Best(ClassFilter):
    """Means and filters that maximise a smooth AUC, chosen by cross-validation over dev speakers."""

    type: Literal["best"] = "best"
    folds: int = Field(5, ge=2, le=20)
    """Parts into which the dev speakers are divided."""

    @property
    def learns_from_dev(self) -> bool:
        return True

    def fit_class(self, dev: Track, rng: np.random.Generator) -> Arrays:
        frames, seed = dev.sample(*_SAMPLE), int(rng.integers(1 << 32))
        responses = _Responses(dev, frames)
        folds = [
            (_Fitter(responses, np.flatnonzero(~held_out), seed), held_out)
            for held_out in _held_out(dev, frames, self.folds)
        ]

        @cache
        def error(candidate: _Candidate) -> float:
            aucs = [
                auc(responses.weighed(fitter.fit(candidate))[held_out], responses.truth[held_out])
                for fitter, held_out in folds
            ]
            return 1 - float(np.mean(aucs)) if aucs else 0.5

        n_events = len(find_runs(dev.truth == 1, dev.starts)[0])
        chosen = _choose(error, n_events, has_rivals=dev.posteriors.shape[1] > 2)
        bank = _Fitter(responses, np.arange(len(frames)), seed).fit(chosen) @ _shapes()
        rescaling = fit_rescaling(_smooth(bank, dev), dev.scores, _LARGEST_INPUT * np.abs(bank).sum())
        penalty = {} if chosen.penalty is None else {"penalty": np.array(chosen.penalty)}
        return {"bank": bank, "cross_validated_auc": np.array(1 - error(chosen)), **penalty, **rescaling}

    def apply_class(self, fitted: Arrays, raw: Signal) -> Array:
        return rescale(fitted, _smooth(fitted["bank"], raw))

    def class_tables(self, fitted: Arrays) -> dict[str, list[Row]]:
        weights: list[Row] = [
            {**row, "input": " ".join(_INPUTS[at])}
            for at, own in _in_use(fitted["bank"])
            for row in weight_rows(own)
        ]
        return super().class_tables(fitted) | {"weights": weights}


@cache
def _shapes() -> Array:
    """(n_shapes, n_weights): the hats, then the flat and the triangular means. Each sums to one."""
    hats = hat_basis(_KNOTS)
    kinds = (*map(flat_weights, WIDTHS), *map(triangular_weights, WIDTHS[1:-2]))
    means = [np.pad(weights, _KNOTS[-1] - len(weights) // 2) for weights in kinds]
    return np.vstack([hats / hats.sum(axis=1, keepdims=True), means])


def _input(raw: Signal, at: int) -> Array:
    whose, scale = _INPUTS[at]
    scores = raw.scores
    if whose != "own":
        rivals = (column for row, column in enumerate(raw.posteriors.T[1:]) if row != raw.row)
        scores = sum(rivals, np.zeros_like(scores)).clip(max=1)
    floor = _FLOORS[scale]
    return scores if floor is None else log_odds(scores, floor)


def _in_use(bank: Array) -> Iterator[tuple[int, Array]]:
    """Each input that counts, and its weights without the zeros at both ends."""
    for at, weights in enumerate(bank):
        if weights.any():
            n_side = np.abs(np.flatnonzero(weights) - _KNOTS[-1]).max()
            yield at, weights[_KNOTS[-1] - n_side : _KNOTS[-1] + n_side + 1]


def _smooth(bank: Array, raw: Signal) -> Array:
    total = np.zeros(len(raw.scores))
    for at, weights in _in_use(bank):
        total += convolve(_input(raw, at), raw.starts, weights)
    return total


def _held_out(dev: Track, frames: Array, n_folds: int) -> Iterator[Array]:
    """Masks over `frames`. Speakers are dealt out, most events first; a lone one is cut up by time."""
    truth = dev.truth[frames]
    speakers = np.unique(dev.speakers, return_inverse=True)[1][dev.starts.searchsorted(frames, "right") - 1]
    n_positives = np.bincount(speakers, truth)
    n_speakers = int(np.count_nonzero(n_positives))
    if n_speakers > 1:
        folds = np.argsort(np.argsort(-n_positives, kind="stable"))[speakers] % min(n_folds, n_speakers)
    else:
        folds = np.concatenate([np.arange(n) * n_folds // n for n in np.bincount(truth)[::-1]])
    for fold in range(n_folds):
        if all(len(np.unique(truth[side])) == 2 for side in (folds == fold, folds != fold)):
            yield folds == fold
