"""The one form that every corpus takes once it is read and checked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from vocevt.arrays import Features
from vocevt.text.strings import list_some

Split: TypeAlias = Literal["train", "dev", "test"]
SPLITS: tuple[Split, ...] = ("train", "dev", "test")
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
"""The names that users give to splits."""
SPLIT_BY_TIME = "split by time, not by speaker: the figures hold only for the voices that were trained on"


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
    people: tuple[str, ...] = ()
    """Everyone who is known to speak in it. People who share recordings are one `speaker`."""
    track: int | None = None
    """The audio track to read, from 1. None is the default one."""
    excerpt: range | None = None
    """The source's frames that it holds, if not all. Its length and events then count from the first of them."""

    @property
    def first_frame(self) -> int:
        """The source's frame that it begins with."""
        return self.excerpt.start if self.excerpt else 0

    @property
    def content_key(self) -> str:
        """Stands for its samples: the digest, and the part of the source that it holds."""
        return f"{self.digest}-{self.excerpt.start}-{self.excerpt.stop}" if self.excerpt else self.digest

    @property
    def known_people(self) -> tuple[str, ...]:
        """Its people, or else its speaker. A speaker named as the recording stands in for an unknown one."""
        return self.people or (() if self.speaker == self.name else (self.speaker,))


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
    speaker_rule: str = ""
    """How the speakers were found, such as `by the rule "word 2"`. Empty if the format itself names them."""
    is_split_by_time: bool = False
    """Whether the splits share speakers. A recording is then in each of its splits, with the rest of it unscored."""

    @property
    def speaker_summary(self) -> str:
        """Say how many speakers there are, by which rule, and who is in several splits, to show beside figures."""
        if self.is_split_by_time:
            return SPLIT_BY_TIME
        splits_of: dict[str, set[Split]] = {}
        for recording in self.recordings:
            for person in recording.known_people:
                splits_of.setdefault(person, set()).add(recording.split)
        n_speakers = len({recording.speaker for recording in self.recordings})
        count = "1 speaker" if n_speakers == 1 else f"{n_speakers} speakers"
        summary = f"{count} {self.speaker_rule or 'as the corpus gives them'}"
        if shared := sorted(person for person, splits in splits_of.items() if len(splits) > 1):
            n_splits = len({recording.split for recording in self.recordings})
            is_everywhere = all(len(splits_of[person]) == n_splits for person in shared)
            summary += f"; in {'every split' if is_everywhere else 'several splits'}: {list_some(shared)}"
        return summary

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.features.names if self.features else None

    def split(self, split: Split) -> tuple[Recording, ...]:
        return tuple(recording for recording in self.recordings if recording.split == split)
