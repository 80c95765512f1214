"""The one form that every corpus takes once it is read and checked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from vocevt.arrays import Features

Split: TypeAlias = Literal["train", "dev", "test"]
SPLITS: tuple[Split, ...] = ("train", "dev", "test")
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
"""The names that users give to splits."""


class Event(NamedTuple):
    """A labelled span, in samples at 16 kHz."""

    onset_sample: int
    offset_sample: int
    label: str


@dataclass(frozen=True)
class Recording:
    name: str
    speaker: str
    split: Split
    n_samples: int
    source: Path | None
    """The absolute path of its audio, or of the file with its features. None if there are only labels."""
    digest: str
    """Stands for the source's content and the channel, and for nothing else."""
    channel: int | None = None
    """The channel to read, from 0. None mixes them."""
    events: tuple[Event, ...] = ()
    """Within the recording, in order of onset, each labelled with one of the corpus's classes."""
    unscored: tuple[Event, ...] = ()
    """Spans left out of training and scoring, where no event covers them: for one class, or for all if the
    label is empty."""
    labelled: bool = True
    """False where the labels were withheld: the recording gets posteriors and no score."""


class GivenFeatures(NamedTuple):
    """Ready-made features that a corpus brings in place of audio."""

    type: str
    """The format's name, which with `names` identifies them in the cache and in a model."""
    names: tuple[str, ...]
    read: Callable[[Path], Iterable[tuple[str, Features]]]
    """Yields the name and the features of each recording whose source is that file."""


@dataclass(frozen=True)
class Corpus:
    classes: tuple[str, ...]
    """The event classes, without garbage."""
    recordings: tuple[Recording, ...]
    features: GivenFeatures | None = None
    notes: tuple[str, ...] = ()
    """What the user should know although nothing is wrong enough to stop."""
    is_svc: bool = False
    """Whether the splits' counts are those of the SSPNet Vocalization Corpus."""
    is_synthetic: bool = False

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.features.names if self.features else None

    def split(self, split: Split) -> tuple[Recording, ...]:
        return tuple(recording for recording in self.recordings if recording.split == split)
