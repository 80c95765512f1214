"""What a learner or filter asks of the training loop."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingOptions:
    epochs: int
    epoch_frames: int
    patience: int | None
    learning_rate: float
    weight_decay: float
    batch_chunks: int
    shards: int = 4
    """It divides `batch_chunks`."""
    chunk_frames: int = 1
    """A chunk is a run of labelled frames that the network sees at once."""
    dev_frames: int = 40_000
    """The most dev frames that are scored after an epoch."""
    augmentation: float = 0.0
    orthogonalise: bool = False
    """Whether hidden layers use Muon, which learns more in a step but is too slow for a very wide layer."""
