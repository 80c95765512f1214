"""What must be said beside a run's figures: which were fitted on dev, and who the speakers are."""

import json
from pathlib import Path

from vocevt.experiment.config import Config
from vocevt.experiment.fingerprints import fingerprints
from vocevt.experiment.plan import SELECTED_FOLDER, Experiment
from vocevt.learners.base import Learner
from vocevt.learners.svm import LinearSvm
from vocevt.report.results import dev_marks, read_table
from vocevt.settings import Settings
from vocevt.store.atomic import write_text
from vocevt.store.tables import Row

_SPEAKERS_FILE = "corpus.json"
_VERSION = 1


def is_chosen_on_dev(config: Config) -> bool:
    """Whether dev shaped the model itself: its C, its best epoch or iteration, or its selected features."""
    return bool(config.columns and config.output.name == SELECTED_FOLDER) or is_tuned_learner(config.model)


def is_tuned_learner(model: Settings) -> bool:
    if isinstance(model, LinearSvm) and len(model.costs) == 1:
        return False
    return isinstance(model, Learner) and model.reads_dev


def read_metrics(path: Path, config: Config) -> list[Row]:
    """Read `metrics.csv` or `selection.csv`, with all the marks of dev figures. 0.2.0 marked only filters."""
    rows: list[Row] = []
    for row in read_table(path):
        is_fitted = row["fitted_on_dev"] or is_chosen_on_dev(config) or row.get("features") == "selected"
        rows.append(
            row if "thresholds_fitted_on_dev" in row else {**row, **dev_marks(row["split"], is_fitted)}
        )
    return rows


def save_speakers(experiment: Experiment) -> None:
    """Keep the words on the speakers, and the dev split's fingerprints, for commands that do not read the corpus."""
    dev = fingerprints([recording for recording in experiment.corpus.split("dev") if recording.labelled])
    document = {
        "format_version": _VERSION,
        "speakers": experiment.corpus.speaker_summary,
        "dev": dev.tolist(),
    }
    write_text(experiment.folder.path / _SPEAKERS_FILE, json.dumps(document) + "\n")


def read_speakers(run: Path) -> str:
    """Read what `save_speakers` kept; nothing for a run that was last used by 0.2.0."""
    try:
        return str(json.loads((run / _SPEAKERS_FILE).read_bytes())["speakers"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return ""


def read_dev_fingerprints(run: Path) -> set[int] | None:
    """Read what `save_speakers` kept; None for a run that was last used by 0.2.0."""
    try:
        return set(json.loads((run / _SPEAKERS_FILE).read_bytes())["dev"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
