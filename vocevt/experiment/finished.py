"""Finding and reading finished runs. Only their reports are read, and neither the corpus nor the posteriors."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vocevt.errors import VocevtError
from vocevt.experiment.config import load_config
from vocevt.experiment.plan import CONFIG_FILE, METRICS_STAGE
from vocevt.experiment.results import read_metrics, read_speakers
from vocevt.experiment.scoring.folder import is_score, read_record
from vocevt.report.estimates import Run
from vocevt.report.results import is_synthetic, read_counts, read_table
from vocevt.report.tables import mark_synthetic
from vocevt.runtime.progress import log
from vocevt.store.keys import key_of
from vocevt.store.run import RunFolder
from vocevt.store.tables import Row

_APART_FROM_THE_MODEL = {"seed", "output", "cache", "importance", "select", "detect", "filters"}
_HOLDERS = ("sweep", "folds")


def require_results(folder: Path) -> None:
    if not RunFolder(folder).is_finished(METRICS_STAGE):
        raise VocevtError(
            f"{folder / 'reports' / 'metrics.csv'} is missing, out of date or changed. "
            "Name a run's folder, and run `vocevt evaluate` on its config first, or `vocevt score` again."
        )


def inner_runs(folder: Path) -> list[Path]:
    """List the runs of a sweep or of folds in natural order, so that 2 comes before 10."""
    inner = [run for name in _HOLDERS for run in folder.glob(f"{name}/*/")]
    if folder.name in _HOLDERS and not inner and not RunFolder(folder).recorded_key("model"):
        inner = [
            run
            for run in folder.glob("*/")
            if RunFolder(run).recorded_key("model") or is_score(run) or inner_runs(run)
        ]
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


@dataclass(frozen=True)
class Finished:
    """A finished run or score, before it is named."""

    folder: Path
    settings: dict[str, Any]
    """Its config, dumped. That of a score is its model's, with the corpus that was scored."""
    seed: int
    fold: int | None
    speakers: str
    metrics: list[Row]

    @classmethod
    def read(cls, folder: Path) -> "Finished":
        metrics = folder / "reports" / "metrics.csv"
        if is_score(folder):
            record = read_record(folder)
            settings = record.settings | {"corpus": record.config["corpus"], "split": record.split}
            # The folds' models may all be scored on the same recordings, and then are repeats, as seeds are.
            repeat = record.seed + ((record.fold or 0) << 32)
            return cls(folder, settings, repeat, record.fold, record.about, read_table(metrics))
        config = load_config(folder / CONFIG_FILE)
        settings, rows = config.model_dump(mode="json"), read_metrics(metrics, config)
        return cls(folder, settings, config.seed, config.corpus.fold, read_speakers(folder), rows)

    def as_run(self, name: str, family_label: str) -> Run:
        reports = self.folder / "reports"
        model = {key: value for key, value in self.settings.items() if key not in _APART_FROM_THE_MODEL}
        model |= {key: model[key] | {"fold": None} for key in ("corpus", "trained_on") if key in model}
        return Run(
            name=name,
            corpus=mark_synthetic(self.settings["corpus"]["path"], is_synthetic(reports)),
            speakers=self.speakers,
            model_key=key_of(model),
            filter_keys={name: key_of(values) for name, values in self.settings.get("filters", {}).items()},
            seed=self.seed,
            fold=self.fold,
            metrics={(row["split"], row["filter"]): row for row in self.metrics},
            counts=read_counts(reports),
            family_label=family_label,
        )
