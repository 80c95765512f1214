import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.builders import make_reference, planted
from vocevt.errors import ConfigError, VocevtError
from vocevt.features.log_mel import LogMel
from vocevt.filters.stacked import Stacked
from vocevt.frames import widen
from vocevt.learners import Blend
from vocevt.learners.base import Training
from vocevt.learners.networks import Dnn, SequenceNetwork
from vocevt.learners.networks.augment import draw_speeds, vary_columns, vary_spectrum
from vocevt.learners.networks.chunks import Dataset, Sampler, spaced_chunks
from vocevt.learners.networks.layers import Dilated, Perceptron, initial_weights
from vocevt.learners.networks.optimiser import Optimiser, orthogonalised
from vocevt.learners.networks.training import Trainer
from vocevt.metrics.frame import uaauc
from vocevt.runtime.neural import require_torch
from vocevt.store.scratch import Scratch

SMALL_DNN = Dnn(layers=1, units=8, context_frames=1, epochs=8, epoch_frames=2000, patience=2)


@pytest.fixture
def training(tmp_path):
    train, dev = planted(tmp_path, "train"), planted(tmp_path, "dev", n_recordings=2)
    return Training(train, dev, 0, Scratch(tmp_path / "scratch"))


def numbered(labels):
    reference = make_reference(labels)
    return Dataset(np.arange(reference.n_frames, dtype=np.float16)[:, None], reference)


def test_chunks_stay_in_their_recording_and_repeat_its_ends():
    chunks = numbered([[0, 1, 1], [], [2, -1, 0, 0, 0]]).cut(np.array([0, 3]), n_frames=4, margin_frames=2)
    assert chunks.features[..., 0].tolist() == [[0, 0, 0, 1, 2, 2, 2, 2], [3, 3, 3, 4, 5, 6, 7, 7]]
    assert chunks.labels.tolist() == [[0, 1, 1, -1], [2, -1, 0, 0]]
    assert chunks.inside.tolist() == [[1, 1, 1, 0], [1, 1, 1, 1]]


def test_labels_are_stretched_with_their_features():
    chunks = numbered([[0, 0, 1, 1, 2, 2]]).cut(np.array([0]), 4, 0, speeds=np.array([2.0]))
    assert chunks.features[0, :3, 0].tolist() == [0, 2, 4]
    assert chunks.labels.tolist() == [[0, 1, 2, -1]]


def test_rare_classes_are_drawn_as_often_as_asked_and_unscored_frames_never():
    frames = numbered([[0] * 900 + [1] * 3 + [-1] * 500 + [2] * 90])
    firsts = Sampler(frames, event_share=0.4).draw(np.ones(20_000, int), np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(frames.labels[firsts]) / 20_000, [0.6, 0.2, 0.2], atol=0.01)


def test_dev_chunks_cover_a_small_split_and_sample_a_large_one():
    frames = numbered([[0] * 25, [], [-1] * 10, [0] * 15])
    assert spaced_chunks(frames, 10, n_frames=1000).tolist() == [0, 10, 20, 35, 45]
    assert spaced_chunks(frames, 10, n_frames=24).tolist() == [0, 20, 45]


def test_the_dnn_equals_a_perceptron_on_stacked_frames():
    network, rng = Perceptron(2, 2, 5, dropout=0.5), np.random.default_rng(0)
    weights = initial_weights(network.shapes(3, 4), rng)
    features = torch.from_numpy(rng.standard_normal((1, 604, 3), np.float32))
    values = torch.stack([features[0, at : at + 5].flatten() for at in range(600)])
    expected = ((values @ weights["hidden0"].T).relu() @ weights["hidden1"].T).relu() @ weights["output"].T
    torch.testing.assert_close(network.logits(weights, features, torch.ones(1, 600))[0], expected)


@pytest.mark.parametrize("n_bands", [8, 13, 40])
def test_the_spectrum_network_has_no_seams_at_its_stated_context(n_bands):
    network, rng = Dilated(8, 3, 0.0, spectrum=True), np.random.default_rng(0)
    weights = initial_weights(network.shapes(n_bands, 3), rng)
    features = torch.from_numpy(rng.standard_normal((1, 401, n_bands), np.float32)).requires_grad_()
    whole = network.logits(weights, features, torch.ones(1, 401))[0]
    seen = widen(range(200, 230), network.context_frames, 401)
    part = network.logits(weights, features[:, seen.start : seen.stop], torch.ones(1, len(seen)))[0]
    torch.testing.assert_close(part[200 - seen.start :][:30], whole[200:230])
    (gradient,) = torch.autograd.grad(whole[200].sum(), features)
    assert gradient[0].abs().sum(dim=1).nonzero().max() == 200 + network.context_frames


def as_log_mel(training, columns=None):
    extractor = LogMel(bands=12)
    names = tuple(extractor.names[column] for column in columns or range(12))
    changes = {"extractor": extractor, "names": names, "columns": columns}
    return replace(training, train=replace(training.train, **changes), dev=replace(training.dev, **changes))


def layer_names(learner, training):
    return {name for name in learner.fit(training) if name.startswith("best/")}


TINY_SEQUENCE = {"channels": 4, "layers": 1, "epochs": 1, "epoch_frames": 1}


def test_column_names_do_not_choose_the_architecture(training):
    named = replace(training, train=replace(training.train, names=LogMel(bands=12).names))
    assert "best/bands0" not in layer_names(SequenceNetwork(**TINY_SEQUENCE), named)


@pytest.mark.parametrize("learner", [SequenceNetwork, Blend])
@pytest.mark.parametrize("columns", [(0, 2, 4), (0, 1, 2), tuple(range(1, 12)), tuple(range(12))[::-1]])
def test_a_selection_of_bands_is_refused_while_they_are_convolved(learner, columns, training):
    with pytest.raises(ConfigError, match=r"Set model\.convolve_bands to false"):
        learner(**TINY_SEQUENCE).fit(as_log_mel(training, columns))


def test_the_lowest_bands_are_still_a_spectrum(training):
    assert "best/bands0" in layer_names(
        SequenceNetwork(**TINY_SEQUENCE), as_log_mel(training, tuple(range(9)))
    )


def test_without_convolve_bands_a_selection_gets_the_layers_of_all_bands(training, tmp_path):
    learner = SequenceNetwork(**TINY_SEQUENCE, convolve_bands=False)
    selected = replace(as_log_mel(training, (0, 2, 4)), scratch=Scratch(tmp_path / "selected"))
    assert layer_names(learner, selected) == layer_names(learner, as_log_mel(training))


def test_a_spectrum_is_learnt_under_augmentation(training):
    spectra = as_log_mel(training)
    learner = SequenceNetwork(channels=16, layers=1, epochs=4, epoch_frames=60_000, learning_rate=0.02)
    arrays = learner.fit(spectra)
    assert "best/bands0" in arrays
    posteriors = np.concatenate([learner.load(arrays).predict(training.dev.features(i)) for i in range(2)])
    best = max(row["dev_uaauc"] for row in learner.curve(arrays))
    assert uaauc(posteriors, training.dev.reference) == pytest.approx(best, abs=0.002) and best > 0.9


def test_training_stops_when_dev_stalls_and_keeps_the_best_epoch(training, monkeypatch):
    scores, seen = iter([0.6, 0.8, 0.7, 0.75, 0.9]), []

    def score(trainer):
        seen.append(trainer.optimiser.averages["output"].numpy().copy())
        return next(scores)

    monkeypatch.setattr(Trainer, "score_dev", score)
    arrays = SMALL_DNN.fit(training)
    assert [row["dev_uaauc"] for row in SMALL_DNN.curve(arrays)] == [0.6, 0.8, 0.7, 0.75]
    assert [np.array_equal(arrays["best/output"], output) for output in seen] == [False, True, False, False]


@pytest.mark.parametrize("shards", [1, 16])
def test_a_batch_of_the_same_size_is_cut_into_as_many_shards_as_asked(training, monkeypatch, shards):
    sizes, draw = [], Trainer.draw

    def noting(trainer, rng):
        chunks = draw(trainer, rng)
        sizes.append(len(chunks.labels))
        return chunks

    monkeypatch.setattr(Trainer, "draw", noting)
    SMALL_DNN.model_copy(update={"shards": shards, "epochs": 1, "epoch_frames": 1}).fit(training)
    assert sizes == [768 // shards] * shards


def test_training_leaves_the_global_random_state_alone(training):
    before = torch.get_rng_state()
    SMALL_DNN.fit(training)
    assert torch.equal(torch.get_rng_state(), before)


def test_adam_steps_equal_pytorchs():
    rng = np.random.default_rng(0)
    ours = {"output": torch.from_numpy(rng.normal(size=(3, 4)))}
    theirs = ours["output"].clone().requires_grad_()
    optimiser = Optimiser(ours, weight_decay=0.1, orthogonalise=False)
    peer = torch.optim.AdamW([theirs], lr=0.01, betas=(0.9, 0.99), eps=1e-9, weight_decay=0.1)
    for step in range(1, 20):
        theirs.grad = torch.from_numpy(rng.normal(size=(3, 4)))
        optimiser.update("output", theirs.grad, step, 0.01)
        peer.step()
    torch.testing.assert_close(ours["output"], theirs.detach(), atol=1e-6, rtol=0)


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_their_values(shape):
    matrix = torch.from_numpy(np.random.default_rng(0).normal(size=shape))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(matrix) @ right.T
    torch.testing.assert_close(values, values.diag().diag())
    assert values.diag().min() > 0.65 and values.diag().max() < 1.25


def test_pytorch_keeps_to_one_thread_in_every_thread():
    torch.set_num_threads(3)
    counts = []
    thread = threading.Thread(
        target=lambda: (require_torch("A test"), counts.append(torch.get_num_threads()))
    )
    thread.start()
    thread.join()
    require_torch("A test")
    assert [*counts, torch.get_num_threads()] == [1, 1]


def test_without_pytorch_each_use_says_how_to_install_it(training, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for use in (
        lambda: Dnn().fit(training),
        lambda: SequenceNetwork().load({}),
        lambda: Stacked().fit(np.ones((1, 3)), training.dev.reference, 0),
    ):
        with pytest.raises(VocevtError, match=r'needs the extra "neural".*pip install'):
            use()


def test_past_a_strength_of_two_only_the_offsets_of_columns_grow():
    def varied(vary, value, strength):
        return vary(torch.full((50, 20, 40), value), strength, np.random.default_rng(0))

    assert torch.equal(varied(vary_spectrum, 1.0, 2), varied(vary_spectrum, 1.0, 10))
    assert np.array_equal(*(draw_speeds(9, strength, np.random.default_rng(0)) for strength in (2, 10)))
    offsets, gains = zip(
        *(
            (varied(vary_columns, 0.0, s), varied(vary_columns, 1.0, s) - varied(vary_columns, 0.0, s))
            for s in (2, 10)
        ),
        strict=True,
    )
    torch.testing.assert_close(5 * offsets[0], offsets[1])
    torch.testing.assert_close(*gains)
