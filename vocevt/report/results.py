"""What `evaluate` leaves in a run's `reports/`, and reading it back."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from vocevt.arrays import Array
from vocevt.corpus.manifest import Corpus
from vocevt.errors import VocevtError
from vocevt.metrics.bootstrap import FALSE_ALARMS, SpeakerCounts
from vocevt.metrics.scoring import Scores
from vocevt.store.bundle import read_bundle, read_description, write_bundle
from vocevt.store.tables import Row, read_csv, write_csv

RESULTS_VERSION = 1
"""The version of the stored format."""

DEV_MARKS = ("fitted_on_dev", "thresholds_fitted_on_dev")
"""The columns that mark a whole row as optimistic, and its event figures."""

_EVENT_FIGURES = ("f1_", "precision_", "recall_", FALSE_ALARMS)
_TEXT_COLUMNS = {
    "split",
    "filter",
    "class",
    "speaker",
    "reference",
    "predicted",
    "feature",
    "group",
    "features",
}
_COUNTS_FILE = "tallies.json"


def write_results(
    folder: Path,
    scores: Mapping[tuple[str, str], Scores],
    fitted: Collection[str],
    corpus: Corpus,
    dev_split: str | None = "dev",
) -> None:
    """Write the tables and counts. `scores` is by split and filter.

    `dev_split` is the one that holds dev recordings, and `fitted` names the filters whose posteriors were shaped by
    them, through the filter or the model.
    """
    tables: dict[str, list[Row]] = {"confusion": [], "speakers": [], "curves": [], "metrics": []}
    entries, by_time = [], {"split_by_time": 1} if corpus.is_split_by_time else {}
    arrays: dict[str, Array] = {}
    for at, ((split, name), result) in enumerate(scores.items()):
        case, counts = {"split": split, "filter": name}, result.counts
        for table in ("confusion", "speakers", "curves"):
            tables[table] += [{**case, **row} for row in getattr(result, table)]
        marks = dev_marks(split, name in fitted, dev_split)
        tables["metrics"].append({**case, **result.metrics, **by_time, **marks})
        entries.append([split, name, counts.classes, counts.sample])
        arrays |= {f"{at}.{key}": array for key, array in counts.totals.items()}
        arrays |= {f"curves{at}.{key}": array for key, array in counts.curves.items()}
    write_bundle(
        folder / _COUNTS_FILE,
        RESULTS_VERSION,
        {"is_synthetic": corpus.is_synthetic, "tallies": entries},
        arrays,
    )
    for table, rows in tables.items():
        if rows:
            write_csv(folder / f"{table}.csv", rows)


def dev_marks(split: str, is_fitted: bool, dev_split: str | None = "dev") -> Row:
    is_dev = split == dev_split
    return dict(zip(DEV_MARKS, (int(is_dev and is_fitted), int(is_dev)), strict=True))


def is_optimistic(row: Row, column: str) -> bool:
    """Whether that figure was measured on the data on which something behind it was chosen."""
    return bool(
        row["fitted_on_dev"] or (row["thresholds_fitted_on_dev"] and column.startswith(_EVENT_FIGURES))
    )


def is_synthetic(folder: Path) -> bool:
    return bool(read_description(folder / _COUNTS_FILE, RESULTS_VERSION).get("is_synthetic"))


def read_counts(folder: Path) -> dict[tuple[str, str], SpeakerCounts]:
    description, arrays = read_bundle(folder / _COUNTS_FILE, RESULTS_VERSION)
    counts = {}
    for at, (split, name, classes, sample) in enumerate(description["tallies"]):
        totals, curves = (
            {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
            for prefix in (f"{at}.", f"curves{at}.")
        )
        counts[split, name] = SpeakerCounts(tuple(classes), sample, totals, curves)
    return counts


def read_table(path: Path) -> list[Row]:
    """Read one of the reports' tables, with numbers as numbers and None for an empty cell."""
    try:
        return [{name: _parse(name, cell) for name, cell in row.items()} for row in read_csv(path)]
    except (OSError, ValueError):
        raise VocevtError(
            f"{path} is missing or is not as vocevt wrote it. Run the experiment again."
        ) from None


def _parse(column: str, cell: str) -> Any:
    if column in _TEXT_COLUMNS:
        return cell
    with suppress(ValueError):
        return int(cell)
    return float(cell) if cell else None
