"""What `score` needs of a system: a model, or a folder of events."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vocevt.arrays import Posteriors
from vocevt.corpus.reference import Reference
from vocevt.detection.decoding import Rule
from vocevt.experiment.config import RAW
from vocevt.metrics.scoring import Scores


class Scored(NamedTuple):
    by_filter: dict[str, Scores]
    posteriors: Posteriors | None = None
    """After the filter that `detect` uses."""


@dataclass(frozen=True)
class System:
    """A system that was checked against a corpus. Only `score` is slow. The rest is as in `ScoreRecord`."""

    name: str
    key: str
    """Stands for all that decides its output."""
    settings: dict[str, Any]
    reference: Reference
    notes: list[str]
    score: Callable[[], Scored]
    seed: int = 0
    fold: int | None = None
    filter: str = RAW
    rules: Mapping[str, Rule] = field(default_factory=dict)
    is_tuned_here: bool = False
    """Whether some of the recordings were in its dev split."""
    fitted: Collection[str] = ()
    """The filters whose posteriors its dev split shaped."""
