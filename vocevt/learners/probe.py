"""Small heads on the means of features over a window: the usual way to use a pretrained encoder's states.

Each class has a head of its own, since what tells it best differs. Whisper's last layer and a tenth of a second
suit fillers, while laughs want a middle layer too, half a second and a hidden layer.
"""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from typing import ClassVar, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from vocevt.arrays import Array, Arrays, Features, Posteriors
from vocevt.errors import ConfigError
from vocevt.features.frameset import Batch, FrameSet
from vocevt.learners.base import Learner, Model, Training
from vocevt.learners.scaling import scaling_of
from vocevt.learners.swapping import Swap
from vocevt.runtime.parallel import parallel_map
from vocevt.runtime.progress import track
from vocevt.settings import Settings

_MAX_EVENT_FRAMES = 15_000
_MAX_OTHER_FRAMES = 60_000
_OTHER_WEIGHT = 8
"""All other frames together weigh this many times the class's, so that a threshold means the same in any corpus."""
_ABSENT_LOGIT = -30.0
_NETWORK_SHARE = 0.25
"""Of a head's logit. A network's logits spread wider than the regression's, and err more on unfamiliar audio."""
_N_EPOCHS = 6
_NOISE_DEVIATIONS = 0.5


class Head(Settings):
    """How one class is told from everything else."""

    columns: str = "*"
    """A pattern for the names of the columns to use, such as `whisper*`."""
    context_frames: int = Field(6, ge=0, le=200)
    """Features are averaged over this many frames to each side, and so is the head's output."""
    penalty: float = Field(0.3, gt=0, le=1000)
    """The L2 penalty on the logistic regression's mean loss. A high one carries over better to other audio."""
    units: int = Field(0, ge=0, le=1024)
    """Rectifiers in a network whose logit is blended with the regression's; 0 for no network."""


class Probe(Learner, Head):
    """A logistic regression for each class on averaged features, at will with a small network. It suits `whisper`."""

    type: Literal["probe"] = "probe"
    classes: dict[str, Head] = Field(default_factory=dict)
    """Heads for single classes, each with the four settings above in place of the values given there."""
    reads_dev: ClassVar[bool] = False

    def import_libraries(self) -> None:
        import_module("sklearn.linear_model")
        import_module("sklearn.neural_network")

    def fit(self, training: Training) -> Arrays:
        classes = training.train.reference.classes
        if unknown := sorted(self.classes.keys() - set(classes)):
            raise ConfigError(f'model.classes names "{unknown[0]}". The classes are: {", ".join(classes)}.')
        arrays: Arrays = {}
        for label, name in track(enumerate(classes, 1), "Fitting heads", len(classes)):
            fitted = training.scratch.load(f"head{label}")
            if fitted is None:
                rng = np.random.default_rng([training.seed, label])
                fitted = _fit_head(self.classes.get(name, self), training.train, label, rng)
                training.scratch.save(f"head{label}", fitted)
            arrays |= {f"{label}.{part}": array for part, array in fitted.items()}
        return arrays

    def load(self, arrays: Arrays) -> Model:
        heads: dict[int, Arrays] = {}
        for name, array in arrays.items():
            label, _, part = name.partition(".")
            heads.setdefault(int(label), {})[part] = array
        return ProbeModel([heads[label] for label in sorted(heads)])


@dataclass(frozen=True)
class ProbeModel:
    heads: list[Arrays]
    """For each class: `context_frames`, and the `weights` and `biases` from the features to the regression's
    logit and then to each hidden unit. `output` takes the units to the logit."""

    @property
    def context_frames(self) -> int:
        return 2 * max(int(head["context_frames"][0]) for head in self.heads)

    def predict(self, features: Features) -> Posteriors:
        return self._from_products(self._products(features))

    def swapping(self, features: Features) -> Swap:
        products = self._products(features)

        def swap(columns: list[int], values: Features) -> Posteriors:
            change = values - features[:, columns]
            changes = (np.dot(change, head["weights"][columns]) for head in self.heads)
            return self._from_products(list(map(np.add, products, changes)))

        return swap

    def _products(self, features: Features) -> list[Array]:
        """Averaging commutes with these, and is far cheaper after them."""
        return [features @ head["weights"] + head["biases"] for head in self.heads]

    def _from_products(self, products: list[Array]) -> Posteriors:
        logits = np.zeros((len(products[0]), len(self.heads)), np.float32)
        for column, head in enumerate(self.heads if len(logits) else []):
            n_side = int(head["context_frames"][0])
            values = _running_mean(products[column], n_side)
            logits[:, column] = _running_mean(
                values[:, 0] + values[:, 1:].clip(min=0) @ head["output"], n_side
            )
        # Each head was fitted against all else. A softmax would let one that fires faintly hold down the others.
        events = 1 / (1 + np.exp(-logits.clip(_ABSENT_LOGIT, -_ABSENT_LOGIT)))
        total = events.sum(axis=1, keepdims=True)
        return np.asarray(np.hstack([(1 - total).clip(min=0), events / total.clip(min=1)]), np.float32)


def _running_mean(values: Array, n_side: int) -> Array:
    """Average each row with `n_side` rows to each side. The end rows repeat."""
    padded = values[np.arange(-n_side, len(values) + n_side).clip(0, len(values) - 1)]
    return np.asarray(sliding_window_view(padded, 2 * n_side + 1, axis=0).mean(axis=-1))


def _fit_head(head: Head, train: FrameSet, label: int, rng: np.random.Generator) -> Arrays:
    """Fit one class against the rest, and fold the columns' scaling into the weights."""
    columns = [at for at, name in enumerate(train.names) if fnmatchcase(name, head.columns)]
    if not columns:
        raise ConfigError(
            f'No column matches the pattern "{head.columns}" in model. Their names run from '
            f"{train.names[0]} to {train.names[-1]}."
        )
    chosen = _sample(train.reference.labels, label, rng)
    is_event = train.reference.labels[chosen] == label
    weights, biases = np.zeros((train.n_features, 1 + head.units)), np.zeros(1 + head.units)
    output = np.zeros(head.units)
    if is_event.all() or not is_event.any():
        biases[0] = -_ABSENT_LOGIT if is_event.any() else _ABSENT_LOGIT
    else:
        values = _window_means(train, chosen, columns, head.context_frames)
        scaling = scaling_of(values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64))
        values -= scaling["mean"]
        values *= scaling["scale"]
        weights[columns, 0], biases[0] = _fit_regression(values, is_event, head.penalty)
        if head.units:
            weights[columns, 1:], biases[1:], output, output_bias = _fit_network(
                values, is_event, head.units, rng
            )
            weights[:, 0] *= 1 - _NETWORK_SHARE
            biases[0] = (1 - _NETWORK_SHARE) * biases[0] + _NETWORK_SHARE * output_bias
            output = _NETWORK_SHARE * output
        weights[columns] *= scaling["scale"][:, None]
        biases -= scaling["mean"] @ weights[columns]
    fitted = {"weights": weights, "biases": biases, "output": output}
    return {
        "context_frames": np.array([head.context_frames]),
        **{part: array.astype(np.float32) for part, array in fitted.items()},
    }


def _sample(labels: Array, label: int, rng: np.random.Generator) -> Array:
    """Draw frames of the class and other scored frames, and put them in order."""
    groups = ((labels == label, _MAX_EVENT_FRAMES), ((labels >= 0) & (labels != label), _MAX_OTHER_FRAMES))
    return np.sort(np.concatenate([rng.permutation(np.flatnonzero(mask))[:most] for mask, most in groups]))


def _window_means(frames: FrameSet, chosen: Array, columns: list[int], n_side: int) -> Features:
    """Average the features around each chosen frame, as `_running_mean` would."""

    def means_in(batch: Batch) -> list[Array]:
        means = []
        for index, stretch in batch:
            start, stop = frames.reference.starts[index : index + 2]
            centres = (
                chosen[slice(*chosen.searchsorted([start + stretch.start, start + stretch.stop]))] - start
            )
            if len(centres):
                first = max(0, centres[0] - n_side)
                features = frames.features(index, slice(first, min(stop - start, centres[-1] + n_side + 1)))
                windows = (centres[:, None] - first + np.arange(-n_side, n_side + 1)).clip(
                    0, len(features) - 1
                )
                means += [features[window].mean(axis=0)[columns] for window in windows]
        return means

    return np.array(
        [mean for means in parallel_map(means_in, frames.batches(), local=True) for mean in means]
    )


def _fit_regression(values: Features, is_event: Array, penalty: float) -> tuple[Array, float]:
    from sklearn.linear_model import LogisticRegression

    shares = np.where(is_event, 1 / is_event.sum(), _OTHER_WEIGHT / (~is_event).sum()) / (1 + _OTHER_WEIGHT)
    regression = LogisticRegression(C=1 / penalty, max_iter=1000).fit(values, is_event, shares)
    return regression.coef_[0], regression.intercept_[0]


def _fit_network(
    values: Features, is_event: Array, n_units: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, float]:
    """Train on fresh noise in each epoch. Returns the weights and biases of the hidden layer and of the output."""
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (n_units,),
        alpha=1,
        batch_size=min(256, len(values)),
        learning_rate_init=5e-4,
        random_state=int(rng.integers(2**32)),
    )
    for _ in range(_N_EPOCHS):
        noisy = rng.standard_normal(values.shape, np.float32)
        noisy *= _NOISE_DEVIATIONS
        noisy += values
        network.partial_fit(noisy, is_event, classes=[False, True])
    return network.coefs_[0], network.intercepts_[0], network.coefs_[1][:, 0], network.intercepts_[1][0]
