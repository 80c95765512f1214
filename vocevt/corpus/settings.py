"""The settings of the `corpus` section that all formats share."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from vocevt.frames import GARBAGE
from vocevt.settings import Formerly, Settings
from vocevt.text.strings import normalise

Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)
]
UserPath = Annotated[
    Path,
    BeforeValidator(lambda path: os.path.expanduser(str(path)) if type(path) in (str, int) else path),  # noqa: PTH111
]
"""A path with `~` expanded. Unlike pathlib, os leaves an unknown `~name` as it is."""
RESERVED_CLASSES = ("recording", "frame", GARBAGE)
UNSCORED_LABEL = "unscored"


class CorpusSettings(Settings):
    """Where a corpus lies, what its labels mean and how it is split."""

    format: str
    path: UserPath
    """The corpus's folder."""
    classes: tuple[Label, ...] = Field(("laughter", "filler"), min_length=1, max_length=100)
    """The classes to find; the rest is garbage. Where two overlap, the earlier wins in training."""
    labels: dict[Label, tuple[Label, ...]] = Field(default_factory=dict)
    """For each class, the labels that mean it besides its name, ignoring case and outer spaces."""
    unscored: tuple[Label, ...] = ()
    """Labels of spans to leave out of training and scoring, besides `unscored` itself."""
    channel: int | None = Field(None, ge=1, le=1024)
    """The channel to use, counted from 1. By default the channels are mixed."""
    track: int | None = Field(None, ge=1, le=1024)
    """The audio track to use in files that have several, counted from 1. By default the file's default track."""
    dev_share: float = Field(0.2, gt=0, lt=1)
    """The share of the speakers that goes to dev, where the corpus gives no dev split."""
    test_share: float = Field(0.2, ge=0, lt=1)
    """The share of the speakers that goes to test, where the corpus gives no splits."""
    balance: Annotated[Literal["speakers", "events"], Formerly("events")] = "speakers"
    """What made splits share out: `speakers`, who stay put as labels are added, or `events`, divided anew each time."""
    split_by: Annotated[Literal["auto", "speaker", "time"], Formerly("speaker")] = "auto"
    """Whether splits are made by `speaker` or by `time`. `auto` takes time where one speaker has all the events."""
    split_seed: int = Field(0, ge=0)
    """Chooses among splits by speaker. It is apart from `seed`, so that repeated runs share a split."""
    folds: int | None = Field(None, ge=3, le=100)
    """Cross-validate over this many folds by speaker, in place of any given splits."""
    fold: int | None = Field(None, ge=0)
    """The one fold to test on, counted from 0; the next is dev. By default each is tested in turn."""
    margin_s: Annotated[float | None, Formerly(None)] = Field(15, ge=0, le=86_400)
    """Audio further than this from all that is scored gets no features or posteriors; null keeps all of it."""

    def meanings(self) -> dict[str, str]:
        """The class that each normalised label means; an empty one for the labels of unscored spans."""
        meanings: dict[str, str] = {}
        groups = [*((name, (name, *self.labels.get(name, ()))) for name in self.classes), ("", self.unscored)]
        for name, labels in groups:
            for label in labels:
                if (other := meanings.setdefault(normalise(label), name)) != name:
                    raise ValueError(f'the label "{label}" means both {other} and {name or "unscored"}')
        meanings.setdefault(UNSCORED_LABEL, "")
        return meanings

    @field_validator("classes")
    @classmethod
    def _check_classes(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        for index, name in enumerate(classes):
            if normalise(name) in RESERVED_CLASSES:
                raise ValueError(f'no class may be named "{name}", which is a column of the posteriors')
            if not name.isprintable():
                raise ValueError(f"the class {name!r} holds a character that cannot be printed")
            if normalise(name) in map(normalise, classes[:index]):
                raise ValueError(f'the class "{name}" is listed twice')
        return classes

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name in self.labels:
            if name not in self.classes:
                raise ValueError(
                    f'labels names "{name}", which is not one of the classes ({", ".join(self.classes)}). '
                    "Write it as class: [label, label]"
                )
        if self.dev_share + self.test_share >= 1:
            raise ValueError("dev_share and test_share leave nothing to train on")
        if self.fold is not None and self.fold >= (self.folds or 0):
            raise ValueError("fold is counted from 0 and must be less than folds")
        self.meanings()
        return self
