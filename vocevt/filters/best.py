"""The filter that does best on dev speakers whom it was not fitted to.

Every candidate is a sum of FIR filters over some inputs: the class's posteriors and its rivals' (the other
event classes'), each on three scales. Their responses to a few filter shapes are found once, and then weighted.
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
from vocevt.filters.per_class import ClassFilter, LabelledSignal, Signal, weight_rows
from vocevt.filters.scales import fit_rescaling, log_odds, rescale
from vocevt.filters.windows import WIDTHS, flat_weights, triangular_weights
from vocevt.metrics.events import find_runs
from vocevt.metrics.frame import auc, auc_between
from vocevt.runtime.parallel import gather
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
"""A candidate replaces a simpler one if it lowers 1 - AUC by this share."""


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

    def __init__(self, dev: LabelledSignal, frames: Array) -> None:
        shapes = _shapes().astype(np.float32)
        hats = np.empty((len(frames), len(_INPUTS), _N_HATS), np.float32)

        def respond(at: int) -> Array:
            in_use = shapes if at in _MEAN.inputs else shapes[:_N_HATS]
            windows = gather_windows(_input(dev, at).astype(np.float32), dev.starts, frames, _KNOTS[-1])
            responses = np.hstack([in_use @ block.T for block in windows])
            hats[:, at] = responses[:_N_HATS].T
            return responses[_N_HATS:]

        means = gather(respond, range(len(_INPUTS)))
        self.truth: Array = dev.truth[frames]
        self.scales: Array = hats[:, :, _N_HATS // 2].std(axis=0, dtype=np.float64)[:, None] + 1e-12
        self.hats: Array = hats / self.scales.astype(np.float32)
        """(n_frames, n_inputs, n_hats), over each input's scale."""
        self.means = np.array([means[at] for at in _MEAN.inputs])
        """(n_mean_inputs, n_means, n_frames)"""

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
        pairs = np.array([rng.choice(group, min(_N_PAIRS, len(frames))) for group in self._kinds])
        # In order, they are quicker to read.
        self._events, self._others = pairs.take(pairs[1].argsort(kind="stable"), axis=1)
        self._last = np.zeros((len(_INPUTS), _N_HATS))

    def fit(self, candidate: _Candidate) -> Array:
        """Fit the candidate's weights, (n_inputs, n_shapes)."""
        if candidate.with_mean:
            parts = self.fit(replace(candidate, with_mean=False)), self.fit(_MEAN)
            scaled = [part / (self._responses.weighed(part)[self._frames].std() + 1e-12) for part in parts]
            return np.asarray(sum(scaled))
        weights = np.zeros((len(_INPUTS), len(_shapes())))
        if candidate.penalty is None:
            weights[:, _N_HATS:][self._best_mean] = 1
        else:
            weights[:, :_N_HATS] = self._fit_hats(list(candidate.inputs), candidate.penalty)
        return weights

    @cached_property
    def _best_mean(self) -> tuple[int, ...]:
        means = self._responses.means
        events, others = self._kinds
        return max(
            np.ndindex(means.shape[:2]), key=lambda at: auc_between(means[at][events], means[at][others])
        )

    @cached_property
    def _differences(self) -> Array:
        return np.asarray(self._responses.hats[self._events] - self._responses.hats[self._others])

    def _fit_hats(self, inputs: list[int], penalty: float) -> Array:
        """Minimise the logistic loss over pairs of an event frame and another: a smooth, convex form of AUC."""
        signed = self._differences.take(inputs, axis=1).reshape(len(self._events), -1)
        found = fit_logistic(signed, penalty * np.eye(signed.shape[1]), self._last[inputs].ravel())
        self._last = np.zeros_like(self._last)
        self._last[inputs] = found.reshape(-1, _N_HATS)
        return np.asarray(self._last / self._responses.scales)


def _choose(error: Callable[[_Candidate], float], n_events: int, has_rivals: bool) -> _Candidate:
    """Choose the inputs, then their penalty, and then between the result and a plain mean."""
    if n_events < _LEAST_EVENTS:
        return _MEAN

    def pick(chosen: _Candidate, *more_complex: _Candidate) -> _Candidate:
        for candidate in more_complex:
            if error(candidate) < error(chosen) * (1 - _NEEDED_GAIN):
                chosen = candidate
        return chosen

    sets: list[tuple[int, ...]] = [(0,), (2,), (0, 1, 2)]
    if has_rivals:
        sets += [(0, 1, 3, 4), (0, 1, 2, 3, 4, 5)]
    if n_events < _AMPLE_EVENTS:
        return replace(pick(*(_Candidate(sets[-1], penalty) for penalty in _PENALTIES)), with_mean=True)
    inputs = pick(*(_Candidate(places, _PENALTIES[1]) for places in sets)).inputs
    return pick(_MEAN, pick(*(_Candidate(inputs, penalty) for penalty in _PENALTIES)))


class Best(ClassFilter):
    """The moving average or learnt filter with the best AUC in cross-validation over the dev speakers."""

    type: Literal["best"] = "best"
    folds: int = Field(5, ge=2, le=20)
    """Cross-validation folds."""

    def fit_class(self, dev: LabelledSignal, rng: np.random.Generator) -> Arrays:
        frames, seed = dev.sample(*_SAMPLE), int(rng.integers(1 << 32))
        responses = _Responses(dev, frames)
        folds = [
            (_Fitter(responses, np.flatnonzero(~held_out), seed), held_out)
            for held_out in _held_out(dev, frames, self.folds)
        ]

        @cache
        def error(candidate: _Candidate) -> float:
            def score(fold: tuple[_Fitter, Array]) -> float:
                fitter, held_out = fold
                return auc(responses.weighed(fitter.fit(candidate))[held_out], responses.truth[held_out])

            aucs = gather(score, folds)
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
            for at, taps in _in_use(fitted["bank"])
            for row in weight_rows(taps)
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


def _held_out(dev: LabelledSignal, frames: Array, n_folds: int) -> Iterator[Array]:
    """Each fold's test mask over `frames`. Folds hold whole speakers; a lone speaker is split by time."""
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
