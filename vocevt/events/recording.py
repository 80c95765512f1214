"""A recording with its events, as `review`, `count` and `cut` see it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from vocevt.annotations.tiers import SLACK_S, Annotation, Span
from vocevt.errors import InputError
from vocevt.store.receipts import Search
from vocevt.text.strings import list_some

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
    """Those marked as annotated, if nothing else was searched. The label is their class, or empty for all."""
    other_labels: Counter[str] = field(default_factory=Counter)
    """The labels that mean no class, on tiers that are not transcripts."""
    untimed: Counter[str] = field(default_factory=Counter)
    """By class, the tags inside longer text and the annotations without times of their own."""
    passed_over: list[str] = field(default_factory=list)
    """The class of each event that was left out because another tier comes first for that class, and lacks it."""
    has_transcript: bool = False
    has_empty_class_tier: bool = False
    """Whether there are tiers that are named for a class, and all are empty: a sign that there is no event."""
    is_only_detections: bool = False
    """Whether the file holds no correction, and no tier of a person's."""
    search: Search | None = None
    """What `detect` looked for and listened to, if the file began as its output and still has the receipt."""

    @property
    def track(self) -> int | None:
        """The audio track that the events were found in, counted from 1. None for the default one."""
        return self.search.track if self.search else None

    def was_searched_for(self, label: str) -> bool:
        """False if `detect` was told to leave the class out, and nobody added it since."""
        return self.search is None or label in self.search.thresholds or label in self.classes

    def require_searched_for(self, labels: Collection[str]) -> None:
        """Raise InputError if `detect` looked for none of the classes, so that their absence means nothing."""
        if self.is_only_detections and labels and not any(map(self.was_searched_for, labels)):
            raise InputError(
                f"{self.path} is from a search that left out {list_some(labels)}. Run `vocevt detect` again "
                "without --label, or give the same --label here."
            )

    def require_within(self, duration_s: float) -> None:
        """Raise InputError if an event lies wholly outside the audio, as those of another recording may."""
        for event in self.events:
            if event.onset_s > duration_s + SLACK_S or event.offset_s < -SLACK_S:
                raise InputError(
                    f"{self.path}, {event.place}: the event from {event.onset_s:g} to {event.offset_s:g} s lies "
                    f"outside {self.audio}, which lasts {duration_s:.2f} s. Check that the events are for this "
                    "recording and in seconds, and that it was not cut since."
                )

    def require_channels(self, n_channels: int) -> None:
        for event in self.events:
            if (event.channel or 1) > n_channels:
                raise InputError(
                    f"{self.path}, {event.place}: {self.audio} has no channel {event.channel} (it has {n_channels})."
                )
