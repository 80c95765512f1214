"""The one training loop of every network.

A batch is cut into a set number of shards, each with a separate random stream, and their gradients are
summed in order. So the weights are the same for any number of threads, and after resuming from any epoch.
"""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vocevt.arrays import Array, Arrays
from vocevt.corpus.reference import UNSCORED
from vocevt.errors import VocevtError
from vocevt.learners.networks.augment import draw_speeds, vary_columns, vary_spectrum
from vocevt.learners.networks.chunks import Chunks, Dataset, Sampler, spaced_chunks
from vocevt.learners.networks.layers import Network, initial_weights
from vocevt.learners.networks.model import BEST
from vocevt.learners.networks.optimiser import Optimiser
from vocevt.learners.networks.options import TrainingOptions
from vocevt.metrics.frame import auc
from vocevt.runtime.neural import device, require_torch
from vocevt.runtime.parallel import gather
from vocevt.runtime.progress import track
from vocevt.store.scratch import Scratch

_MIN_EPOCH_STEPS = 40
_WARM_UP_SHARE = 0.03
_EVENT_SHARE = 0.5
_DEV_CHUNK_FACTOR = 6
"""Dev chunks are this much longer than training chunks, so that few frames lack their context."""


def train(
    network: Network,
    options: TrainingOptions,
    frames: Dataset,
    dev: Dataset,
    seed: int,
    scratch: Scratch | None,
) -> Arrays:
    """Train, and return the best epoch's weights and `curve`: each epoch's loss and dev UAAUC."""
    trainer = Trainer(network, options, frames, dev, seed)
    state = trainer.optimiser.state()
    kept: Arrays = {"curve": np.zeros((0, 2))}
    if scratch and (checkpoint := scratch.load("epoch")):
        for name, tensor in state.items():
            tensor.copy_(torch.tensor(checkpoint.pop(name)))
        kept = checkpoint
    epochs = range(len(kept["curve"]), options.epochs)
    for epoch in track(epochs, "Training epochs", len(epochs)):
        if options.patience and _epochs_since_best(kept["curve"]) >= options.patience:
            break
        loss = trainer.run_epoch(epoch)
        kept["curve"] = np.vstack([kept["curve"], [loss, trainer.score_dev()]])
        if not _epochs_since_best(kept["curve"]):
            kept |= {BEST + name: _copy(weight) for name, weight in trainer.optimiser.averages.items()}
        if scratch:
            scratch.save("epoch", kept | {name: _copy(tensor) for name, tensor in state.items()})
    return kept


def _epochs_since_best(curve: Array) -> int:
    """Count the epochs since the best dev score. Of equal scores the last counts, having trained longer."""
    return int(curve[::-1, 1].argmax()) if len(curve) else 0


def _copy(tensor: Tensor) -> Array:
    return tensor.cpu().numpy().copy()


class Trainer:
    def __init__(self, network: Network, options: TrainingOptions, train: Dataset, dev: Dataset, seed: int):
        self._network, self._options, self._train, self._dev, self._seed = network, options, train, dev, seed
        self._sampler = Sampler(train, _EVENT_SHARE)
        self._batch_frames = options.batch_chunks * options.chunk_frames
        n_frames = max(len(train.values), _MIN_EPOCH_STEPS * self._batch_frames)
        self._epoch_steps = math.ceil(min(n_frames, options.epoch_frames) / self._batch_frames)
        self._dev_chunk_frames = _DEV_CHUNK_FACTOR * options.chunk_frames
        self._dev_firsts = spaced_chunks(dev, self._dev_chunk_frames, options.dev_frames)
        shapes = network.shapes(train.values.shape[1], 1 + len(train.reference.classes))
        initial = initial_weights(shapes, np.random.default_rng([seed, 0]))
        weights = {name: weight.to(device()).requires_grad_() for name, weight in initial.items()}
        self.optimiser = Optimiser(weights, options.weight_decay, options.orthogonalise)

    def run_epoch(self, epoch: int) -> float:
        """Train for one epoch, and return the mean loss of its batches."""
        loss, shards = 0.0, range(self._options.shards)
        for step in range(epoch * self._epoch_steps + 1, (epoch + 1) * self._epoch_steps + 1):
            losses, gradients = zip(*gather(partial(self._learn, step), shards), strict=True)
            gather(partial(self._update, step, gradients), list(self.optimiser.weights))
            loss += sum(losses) / self._epoch_steps
        if not math.isfinite(loss):
            raise VocevtError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")
        return loss

    def draw(self, rng: np.random.Generator) -> Chunks:
        """One shard of a batch, augmented."""
        options, strength = self._options, self._options.augmentation
        speeds = draw_speeds(options.batch_chunks // options.shards, strength, rng)
        spans = np.rint((options.chunk_frames - 1) * speeds).astype(np.int64) + 1
        firsts = self._sampler.draw(spans, rng)
        chunks = self._train.cut(firsts, options.chunk_frames, self._network.margin_frames, speeds)
        if not strength:
            return chunks
        vary = vary_spectrum if self._network.spectrum else vary_columns
        return chunks._replace(features=vary(chunks.features, strength, rng))

    def _learn(self, step: int, shard: int) -> tuple[float, dict[str, Tensor]]:
        """One shard's share of the batch's loss, and its gradients."""
        require_torch("A network")
        rng, weights = np.random.default_rng([self._seed, step, shard]), self.optimiser.weights
        chunks = self.draw(rng)
        logits = self._network.logits(weights, chunks.features, chunks.inside, rng)
        labels = torch.from_numpy(chunks.labels).to(logits.device, torch.int64)
        total = functional.cross_entropy(logits.mT, labels, ignore_index=UNSCORED, reduction="sum")
        loss = total / self._batch_frames
        return loss.item(), dict(zip(weights, torch.autograd.grad(loss, list(weights.values())), strict=True))

    def _update(self, step: int, gradients: tuple[dict[str, Tensor], ...], name: str) -> None:
        require_torch("A network")
        gradient = gradients[0][name]
        for shard in gradients[1:]:
            gradient += shard[name]
        done = step / (self._options.epochs * self._epoch_steps + 1)
        rate = self._options.learning_rate * min(done / _WARM_UP_SHARE, 1 - done)
        self.optimiser.update(name, gradient, step, rate)

    def score_dev(self) -> float:
        """The averaged weights' UAAUC on the dev chunks, over the classes that occur in them."""
        n_chunks = max(1, self._options.batch_chunks // self._options.shards // _DEV_CHUNK_FACTOR)
        groups = np.split(self._dev_firsts, range(n_chunks, len(self._dev_firsts), n_chunks))
        frames, posteriors = map(np.concatenate, zip(*gather(self._predict_dev, groups), strict=True))
        scores = [
            auc(posteriors[:, 1 + row], truth)
            for row, truth in enumerate(self._dev.reference.truth[:, frames])
            if (truth == 0).any() and (truth == 1).any()
        ]
        return float(np.mean(scores)) if scores else 0.5

    def _predict_dev(self, firsts: Array) -> tuple[Array, Array]:
        require_torch("A network")
        n_left = int((self._dev.bounds(firsts)[1] - firsts).max(initial=0)) + 1
        chunks = self._dev.cut(firsts, min(n_left, self._dev_chunk_frames), self._network.margin_frames)
        logits = self._network.logits(self.optimiser.averages, chunks.features, chunks.inside)
        scored = chunks.labels != UNSCORED
        return chunks.frames[scored], logits.softmax(dim=2).cpu().numpy()[scored]
