"""Neural learners. Only the settings are imported here: PyTorch loads when a network is trained or loaded."""

from vocevt.learners.networks.settings import Dnn, SequenceNetwork

__all__ = ["Dnn", "SequenceNetwork"]
