"""The report on a sweep or on folds: one page, with tables and plots across the runs."""

from pathlib import Path

from vocevt.experiment.compare import Comparison
from vocevt.experiment.finished import inner_runs
from vocevt.experiment.plan import METRICS_STAGE
from vocevt.report.comparison_table import ComparisonTable
from vocevt.report.page import PAGE_FILE, render
from vocevt.runtime.progress import log
from vocevt.store.atomic import write_text
from vocevt.store.keys import key_of
from vocevt.store.run import RunFolder, Stage
from vocevt.store.tables import write_csv

_STAGE, _FOLDER = "overview", "reports/comparison"
_N_LEVELS = 4
"""How far a run can lie below the folder of its config: `sweep/<name>/folds/<k>`."""


def write_overview(path: Path, *, wait: bool = False) -> Path:
    """Write the page, with its plots and tables beside it, and return its path."""
    folder, comparison = RunFolder(path), Comparison.read([path])
    split, rows = comparison.main_split, comparison.rows()
    means = ComparisonTable(comparison.rows(split, means=True), means=True, intervals=True)
    with folder.in_use(wait=wait), folder.making(_stage(path), why="the runs have changed"):
        log.info("report: drawing the plots")
        plots = comparison.draw(path / _FOLDER, split, (), "uaauc")
        write_csv(path / _FOLDER / "table.csv", rows)
        write_text(path / _FOLDER / "table.tex", means.latex())
        page = render(
            "overview.html",
            name=str(path if path.name else path.resolve()),
            n_runs=len(comparison.runs),
            split=split,
            means=means,
            everything=ComparisonTable(rows, intervals=True),
            plots=plots,
        )
        write_text(path / PAGE_FILE, page)
    return path / PAGE_FILE


def remove_outdated_overviews(run: Path) -> None:
    """Remove the pages that show figures which this run no longer has, or that lack those which it has now."""
    for path in run.parents[:_N_LEVELS]:
        folder = RunFolder(path)
        if (path / _FOLDER).is_dir() and folder.recorded_key(_STAGE) not in ("", (stage := _stage(path)).key):
            folder.discard(stage, why=f"the figures of {run} have changed")


def _stage(path: Path) -> Stage:
    keys = [RunFolder(run).recorded_key(METRICS_STAGE) for run in inner_runs(path)]
    return Stage(_STAGE, key_of([key for key in keys if key]), "report", (PAGE_FILE, f"{_FOLDER}/*"))
