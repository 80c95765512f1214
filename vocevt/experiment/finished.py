"""Finding and reading finished runs. Only their reports are read, and neither the corpus nor the posteriors."""

import re
from pathlib import Path

from vocevt.errors import VocevtError
from vocevt.experiment.config import Config
from vocevt.experiment.plan import METRICS_STAGE
from vocevt.experiment.results import read_metrics, read_speakers
from vocevt.report.estimates import Run
from vocevt.report.results import is_synthetic, read_counts
from vocevt.report.tables import mark_synthetic
from vocevt.runtime.progress import log
from vocevt.store.keys import key_of
from vocevt.store.run import RunFolder

_APART_FROM_THE_MODEL = {"seed", "output", "cache", "importance", "select", "detect"}
_HOLDERS = ("sweep", "folds")


def require_results(folder: Path) -> None:
    if not RunFolder(folder).is_finished(METRICS_STAGE):
        raise VocevtError(
            f"{folder / 'reports' / 'metrics.csv'} is missing, out of date or changed. "
            "Name a run's folder, and run `vocevt evaluate` on its config first."
        )


def inner_runs(folder: Path) -> list[Path]:
    """List the runs of a sweep or of folds in natural order, so that 2 comes before 10."""
    inner = [run for name in _HOLDERS for run in folder.glob(f"{name}/*/")]
    if folder.name in _HOLDERS and not inner and not RunFolder(folder).recorded_key("model"):
        inner = [run for run in folder.glob("*/") if RunFolder(run).recorded_key("model") or inner_runs(run)]
    inner.sort(key=lambda path: re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), str(path)))
    return [run for child in inner for run in inner_runs(child) or [child]]


def finished_runs(folder: Path) -> list[Path]:
    """List the finished runs for which a folder stands: itself, and those of its sweep or folds."""
    inner = inner_runs(folder)
    finished = [run for run in (folder, *inner) if RunFolder(run).is_finished(METRICS_STAGE)]
    if not finished:
        require_results(inner[0] if inner else folder)
    for run in inner:
        if run not in finished:
            log.warning("%s is left out: `vocevt evaluate` has not finished there.", run)
    return finished


def read_run(folder: Path, config: Config, name: str, family_label: str) -> Run:
    reports = folder / "reports"
    settings = config.model_dump(mode="json", exclude=_APART_FROM_THE_MODEL)
    fold, filters = settings["corpus"].pop("fold"), settings.pop("filters")
    return Run(
        name=name,
        corpus=mark_synthetic(str(config.corpus.path), is_synthetic(reports)),
        speakers=read_speakers(folder),
        model_key=key_of(settings),
        filter_keys={name: key_of(values) for name, values in filters.items()},
        seed=config.seed,
        fold=fold,
        metrics={(row["split"], row["filter"]): row for row in read_metrics(reports / "metrics.csv", config)},
        counts=read_counts(reports),
        family_label=family_label,
    )
