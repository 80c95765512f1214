"""A recording with its events, as `review`, `count` and `cut` see it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from vocevt.annotations.tiers import Annotation, Span

Status: TypeAlias = Literal["detections", "partly checked", "checked"]


class Event(NamedTuple):
    onset_s: float
    offset_s: float
    """At the onset, for a point."""
    label: str
    """The class, whatever the file calls it."""
    score: float | None = None
    channel: int | None = None
    """Counted from 1, if the file names one."""
    speaker: str = ""
    """Whose tier or row it is, if the file says."""
    is_checked: bool = False
    """Whether a person made it or looked at it."""
    text: str = ""
    """The label in the file, normalised."""
    place: str = ""
    """Where in the file it is, such as "line 7"."""


@dataclass
class Recording:
    audio: Path
    name: str
    """As `detect` names its outputs."""
    path: Path
    """The file that the events are from."""
    annotation: Annotation
    """All that this file holds about the recording."""
    status: Status = "checked"
    events: list[Event] = field(default_factory=list)
    """In order of time."""
    rejected: list[Event] = field(default_factory=list)
    """The spans that are labelled garbage."""
    classes: set[str] = field(default_factory=set)
    """Those that have events or a tier."""
    stretches: list[Span] = field(default_factory=list)
    """All that was searched, if that is only some stretches. The label is their class, or empty for all."""
    other_labels: Counter[str] = field(default_factory=Counter)
    """The labels that mean no class, on tiers that are not transcripts."""
    untimed: Counter[str] = field(default_factory=Counter)
    """By class, the tags inside longer text and the annotations without times of their own."""
    has_transcript: bool = False
