"""What a corpus format reads from its files, before anything is checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vocevt.corpus.manifest import GivenFeatures, Split


class ListedSpan(NamedTuple):
    onset_s: float
    offset_s: float
    label: str
    """As the user wrote it. The config's `labels` and `unscored` decide what it means."""
    where: str
    """How a message about it begins, such as `events.csv, line 7`."""


@dataclass
class CorpusEntry:
    name: str
    audio: Path | None
    """Where its audio should be. None if the format looked for it and found none."""
    speaker: str
    where: str
    """How a message about it begins."""
    split: Split | None = None
    """None leaves it to the split by speaker."""
    spans: list[ListedSpan] = field(default_factory=list)
    unscored: list[ListedSpan] = field(default_factory=list)
    """Left out for the class that the label maps to, or for all classes if it is empty or maps to none."""
    labelled: bool = True
    channel: int | None = None
    """From 0; it overrides the config's."""
    group: str | None = None
    """Its conversation. A split keeps together the entries of one group, which is the speaker unless set."""
    side_of: str | None = None
    """The name of the file, if it is one of several channels that were annotated apart."""
    participants: tuple[str, ...] = ()
    """Whose tiers or rows were read, where the file says."""
    channel_participants: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """The same by channel, from 0, where the tiers or rows name one."""
    unscored_speakers: tuple[str, ...] = ()
    """Those of `corpus.unscored_speakers` whose tiers or rows it has, normalised."""
    people: tuple[str, ...] = ()
    """As in `Recording`."""
    extent: ListedSpan | None = None
    """The stretch that its annotation file covers, where the file says."""
    annotated_until_s: dict[str, float] | None = None
    """By class, where the last span ends on the tiers that hold it. None if the annotation is known to be complete."""
    length_and_digest: tuple[int, str] | None = None
    """Set where `audio` is a file of features and no sound. The length is in samples."""


@dataclass
class Listing:
    entries: list[CorpusEntry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    speaker_choices: dict[str, str] = field(default_factory=dict)
    """Where the user must choose: whom each value of `corpus.speaker` would find."""
    speaker_rule: str = ""
    """As in `Corpus`."""
    features: GivenFeatures | None = None
    is_synthetic: bool = False
    may_be_svc: bool = False
    """Whether to compare the splits' counts with those of SVC."""
