"""The starter of 0.2.0 stands for the Whisper models that users stored with it, whose encoder ran on PyTorch."""

from pathlib import Path

import numpy as np
import pytest

from tests.stored.make import CLIP, FOLDER
from vocevt.detection.detector import Detector

pytest.importorskip("torch")

STORED = Path(__file__).with_name("0.2.0")


def test_it_gives_the_posteriors_that_it_gave_but_for_rounding():
    found = Detector.load(STORED, "raw").detect(FOLDER / "0.2.0" / CLIP).posteriors[::4]
    expected = np.load(STORED / "posteriors.npy")
    assert np.ptp(expected, axis=0).min() > 0.15
    assert np.abs(found - expected).max() < 0.04 and np.abs(found - expected).mean() < 0.006
