"""The folder that `score` writes: a run's `reports/`, with `score.json` in place of a config and a model."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from vocevt.arrays import Posteriors
from vocevt.experiment.plan import METRICS_STAGE, REPORT_FILES
from vocevt.store.bundle import read_bundle, read_description, write_bundle
from vocevt.store.run import Stage

_VERSION = 1
_FILE = "reports/score.json"


@dataclass(frozen=True)
class ScoreRecord:
    """What was scored on what."""

    system: str
    """The model's run, `the starter`, or the folder of the events."""
    settings: dict[str, Any]
    """What tells the system from others: its run's config, with the corpus under `trained_on`."""
    seed: int
    fold: int | None
    """Those of the model's run."""
    config: dict[str, Any]
    """The sections `corpus` and `cache`."""
    split: str
    classes: list[str]
    reference_key: str
    about: str
    """Who the speakers are, and what else must be said beside the figures."""
    filter: str
    """The one that `detect` uses."""
    rules: dict[str, dict[str, float]]
    """That filter's decoding, by class; nothing for events."""


def score_stage(key: str) -> Stage:
    return Stage(METRICS_STAGE, key, "score", (*REPORT_FILES, "reports/score.*"))


def is_score(folder: Path) -> bool:
    return (folder / _FILE).is_file()


def write_record(folder: Path, record: ScoreRecord, posteriors: Posteriors | None) -> None:
    """Write the record, with the posteriors after its filter, in which `report` finds the mistakes."""
    write_bundle(
        folder / _FILE, _VERSION, asdict(record), {} if posteriors is None else {"posteriors": posteriors}
    )


def read_record(folder: Path) -> ScoreRecord:
    stored = read_description(folder / _FILE, _VERSION)
    return ScoreRecord(**{field.name: stored[field.name] for field in fields(ScoreRecord)})


def read_scored_posteriors(folder: Path) -> Posteriors:
    return read_bundle(folder / _FILE, _VERSION)[1]["posteriors"]
