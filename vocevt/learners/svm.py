"""The ComParE 2013 baseline: a linear SVM for each class on single frames, with logistic outputs."""

import warnings
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from vocevt.arrays import Array, Arrays, Features, Posteriors
from vocevt.features.frameset import FrameSet
from vocevt.learners.base import Learner, Model, Training
from vocevt.learners.batch import predict_batch
from vocevt.learners.scaling import fit_scaling, standardise, standardised_change
from vocevt.learners.softmax import softmax
from vocevt.learners.swapping import Swap
from vocevt.metrics.frame import require_scorable, uaauc
from vocevt.runtime.parallel import parallel_map
from vocevt.runtime.progress import track
from vocevt.store.tables import Row

MAX_VALUES = 20_000_000
"""Frames times features in the training sample. The solver holds about 30 bytes for each."""

_ABSENT_LOGIT = -30.0
_LEAST_VARIANCE = 1e-3


class LinearSvm(Learner):
    """A linear SVM for each class on standardised single frames, with logistic outputs."""

    type: Literal["linear-svm"] = "linear-svm"
    costs: tuple[Annotated[float, Field(ge=1e-8, le=1e3)], ...] = Field(
        (1e-5, 1e-3, 1e-1), min_length=1, max_length=20
    )
    """The values of C to try. The one with the best UAAUC (the event classes' mean AUC) on dev is kept."""
    garbage_share: float = Field(0.05, gt=0, le=1)
    """The share of garbage frames to train on. It keeps at least as many as an average event class has."""

    def import_libraries(self) -> None:
        import_module("sklearn.linear_model")
        import_module("sklearn.svm")

    def fit(self, training: Training) -> Arrays:
        require_scorable(training.dev.reference)
        scaling = fit_scaling(training.train)
        chosen = self.sample(training)
        values = standardise(training.train.take(chosen), scaling)
        whitening = _whitening(values)
        values = (values @ whitening).astype(np.float64)
        labels = training.train.reference.labels[chosen]
        models = []
        for index, cost in track(enumerate(self.costs), "Trying values of C", len(self.costs)):
            model = training.scratch.load(f"cost{index}")
            if model is None:
                weights, biases = fit_linear(values, labels, training.n_classes, cost)
                model = scaling | {"weights": whitening @ weights, "biases": biases}
                model["score"] = np.array([_score(self.load(model), training.dev)])
                training.scratch.save(f"cost{index}", model)
            models.append(model)
        scores = np.concatenate([model.pop("score") for model in models])
        return models[scores.argmax()] | {"curve": np.column_stack([self.costs, scores])}

    def sample(self, training: Training) -> Array:
        """The frames to train on, in order. Past MAX_VALUES, the largest classes are thinned first."""
        labels, rng = training.train.reference.labels, np.random.default_rng(training.seed)
        members = [np.flatnonzero(labels == label) for label in range(training.n_classes)]
        counts = np.array([len(frames) for frames in members])
        counts[0] = min(counts[0], np.ceil(max(self.garbage_share * counts[0], counts[1:].mean())))
        n_left = MAX_VALUES // training.train.n_features
        for n_done, label in enumerate(counts.argsort(kind="stable")):
            counts[label] = min(counts[label], n_left // (len(counts) - n_done))
            n_left -= counts[label]
        drawn = [
            rng.choice(frames, count, replace=False) for frames, count in zip(members, counts, strict=True)
        ]
        return np.sort(np.concatenate(drawn))

    def load(self, arrays: Arrays) -> Model:
        return LinearModel(arrays)

    def curve(self, arrays: Arrays) -> list[Row]:
        return [{"cost": cost, "dev_uaauc": score} for cost, score in arrays["curve"].tolist()]


@dataclass(frozen=True)
class LinearModel:
    arrays: Arrays
    context_frames = 0

    def logits(self, features: Features) -> Array:
        return np.asarray(standardise(features, self.arrays) @ self.arrays["weights"] + self.arrays["biases"])

    def predict(self, features: Features) -> Posteriors:
        return softmax(self.logits(features))

    def swapping(self, features: Features) -> Swap:
        logits = self.logits(features)

        def swap(columns: list[int], values: Features) -> Posteriors:
            change = standardised_change(features, columns, values, self.arrays)
            return softmax(logits + np.dot(change, self.arrays["weights"][columns]))

        return swap


def _whitening(values: Features) -> Array:
    """A matrix that decorrelates the columns. Without it the solver takes many times as long."""
    variances, directions = np.linalg.eigh((values.T @ values).astype(np.float64) / len(values))
    return np.asarray(directions / np.sqrt(variances + _LEAST_VARIANCE), np.float32)


def fit_linear(values: Array, labels: Array, n_classes: int, cost: float) -> tuple[Array, Array]:
    """Fit one-vs-rest SVMs and a logistic regression on their margins, as one set of weights and biases."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # The primal solver draws no random numbers.
        svm = LinearSVC(C=cost, dual=False, tol=1e-3, random_state=0).fit(values, labels)
        link = LogisticRegression().fit(values @ svm.coef_.T + svm.intercept_, labels)
    weights = np.zeros((values.shape[1], n_classes), np.float32)
    biases = np.full(n_classes, _ABSENT_LOGIT, np.float32)
    biases[link.classes_] = 0
    # With two classes, scikit-learn gives the second's odds against the first.
    fitted = link.classes_[-len(link.coef_) :]
    weights[:, fitted] = (link.coef_ @ svm.coef_).T
    biases[fitted] = link.coef_ @ svm.intercept_ + link.intercept_
    return weights, biases


def _score(model: Model, dev: FrameSet) -> float:
    parts = parallel_map(partial(predict_batch, model, dev), dev.batches(), local=True)
    return uaauc(np.concatenate(list(parts)), dev.reference)
