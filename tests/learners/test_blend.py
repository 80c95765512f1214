import numpy as np
import pytest

from tests.builders import planted
from vocevt.learners import Blend
from vocevt.learners.base import Training
from vocevt.learners.networks import SequenceNetwork
from vocevt.metrics.frame import uaauc
from vocevt.store.scratch import Scratch

pytest.importorskip("torch")

NETWORK = {"channels": 8, "layers": 1, "epochs": 1, "learning_rate": 0.04}


def test_posteriors_are_the_weighted_geometric_mean_of_two_working_models(tmp_path):
    train, dev = planted(tmp_path, "train"), planted(tmp_path, "dev", n_recordings=1)
    arrays = Blend(**NETWORK).fit(Training(train, dev, 0, Scratch(tmp_path / "blend")))
    alone = SequenceNetwork(**NETWORK)
    network = alone.load(alone.fit(Training(train, dev, 0, Scratch(tmp_path / "alone")))).predict(
        dev.features(0)
    )
    linear, blended = (
        Blend(**NETWORK, linear_share=share).load(arrays).predict(dev.features(0)) for share in (1, 0.25)
    )
    expected = network**0.75 * linear**0.25
    np.testing.assert_allclose(blended, expected / expected.sum(axis=1, keepdims=True), atol=1e-5)
    assert uaauc(linear, dev.reference) > 0.9
