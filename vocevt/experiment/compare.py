"""Finished runs side by side. It reads their reports alone, and needs neither the corpus nor the posteriors."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from vocevt.errors import ConfigError, VocevtError
from vocevt.experiment.config import load_config
from vocevt.experiment.plan import CONFIG_FILE, METRICS_STAGE
from vocevt.experiment.results import read_metrics, read_speakers
from vocevt.report.compare import compare_runs
from vocevt.report.estimates import Run
from vocevt.report.results import is_synthetic, read_counts
from vocevt.report.tables import mark_synthetic
from vocevt.runtime.progress import log
from vocevt.store.keys import key_of
from vocevt.store.run import RunFolder
from vocevt.store.tables import Row

_APART_FROM_THE_MODEL = {"seed", "output", "cache", "importance", "select", "detect"}


def compare(folders: Iterable[Path], split: str | None = None, filters: Sequence[str] = ()) -> list[Row]:
    """Give the rows of a comparison. A folder with `sweep/` or `folds/` stands for the runs within it."""
    runs = [_read(run) for run in dict.fromkeys(run for folder in folders for run in _finished_runs(folder))]
    if not runs:
        raise ConfigError("Name at least one run to compare.")
    scored = [where for run in runs for where in run.metrics]
    splits, names = (list(dict.fromkeys(column)) for column in zip(*scored, strict=True))
    for kind, wanted, found in (("split", [split] if split else [], splits), ("filter", filters, names)):
        if missing := [name for name in wanted if name not in found]:
            raise ConfigError(f'No run has the {kind} "{missing[0]}" (they have: {", ".join(found)}).')
    if not (rows := compare_runs(runs, [split] if split else splits, filters)):
        raise ConfigError(f"No run has both the split {split} and one of these filters.")
    return rows


def require_results(folder: Path) -> None:
    if RunFolder(folder).is_finished(METRICS_STAGE):
        return
    if inner := _inner_runs(folder):
        raise VocevtError(
            f"{folder} holds several runs. Name one, such as {inner[0]}, or use `vocevt compare`."
        )
    raise VocevtError(
        f"{folder / 'reports' / 'metrics.csv'} is missing, out of date or changed. "
        "Name a run's folder, and run `vocevt evaluate` on its config first."
    )


def _inner_runs(folder: Path) -> list[Path]:
    """List the runs of a sweep or of folds in natural order, so that 2 comes before 10."""
    inner = [*folder.glob("sweep/*/"), *folder.glob("folds/*/")]
    inner.sort(key=lambda path: re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), str(path)))
    return [run for child in inner for run in _inner_runs(child) or [child]]


def _finished_runs(folder: Path) -> list[Path]:
    inner = _inner_runs(folder)
    finished = [run for run in (folder, *inner) if RunFolder(run).is_finished(METRICS_STAGE)]
    if not finished:
        require_results(inner[0] if inner else folder)
    for run in inner:
        if run not in finished:
            log.warning("%s is left out: `vocevt evaluate` has not finished there.", run)
    return finished


def _read(folder: Path) -> Run:
    config, reports = load_config(folder / CONFIG_FILE), folder / "reports"
    settings = config.model_dump(mode="json", exclude=_APART_FROM_THE_MODEL)
    fold, filters = settings["corpus"].pop("fold"), settings.pop("filters")
    return Run(
        name=str(folder),
        corpus=mark_synthetic(str(config.corpus.path), is_synthetic(reports)),
        speakers=read_speakers(folder),
        model_key=key_of(settings),
        filter_keys={name: key_of(values) for name, values in filters.items()},
        seed=config.seed,
        fold=fold,
        metrics={(row["split"], row["filter"]): row for row in read_metrics(reports / "metrics.csv", config)},
        counts=read_counts(reports),
    )
