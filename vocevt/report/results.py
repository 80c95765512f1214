"""What `evaluate` leaves in a run's `reports/`, and reading it back."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from vocevt.errors import VocevtError
from vocevt.metrics.bootstrap import Tally
from vocevt.metrics.scoring import Scores
from vocevt.store.bundle import read_bundle, read_description, write_bundle
from vocevt.store.tables import Row, read_csv, write_csv

RESULTS_VERSION = 1
"""Of the stored format."""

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


def write_results(
    folder: Path,
    scores: Mapping[tuple[str, str], Scores],
    fitted: Collection[str],
    *,
    is_synthetic: bool,
) -> None:
    """`scores` is by split and filter; `fitted` names those that learnt from dev."""
    metrics: list[Row] = [
        {
            "split": split,
            "filter": name,
            **own.metrics,
            "fitted_on_dev": int(split == "dev" and name in fitted),
        }
        for (split, name), own in scores.items()
    ]
    for table in ("confusion", "speakers", "curves"):
        rows = [
            {"split": split, "filter": name, **row}
            for (split, name), own in scores.items()
            for row in getattr(own, table)
        ]
        write_csv(folder / f"{table}.csv", rows)
    tallies = [own.tally for own in scores.values()]
    entries = [[*where, tally.classes, tally.sample] for where, tally in zip(scores, tallies, strict=True)]
    arrays = {
        prefix + name: array
        for at, tally in enumerate(tallies)
        for prefix, own in ((f"{at}.", tally.counts), (f"curves{at}.", tally.curves))
        for name, array in own.items()
    }
    write_bundle(
        folder / "tallies.json", RESULTS_VERSION, {"is_synthetic": is_synthetic, "tallies": entries}, arrays
    )
    write_csv(folder / "metrics.csv", metrics)


def is_synthetic(folder: Path) -> bool:
    return bool(read_description(folder / "tallies.json", RESULTS_VERSION).get("is_synthetic"))


def read_tallies(folder: Path) -> dict[tuple[str, str], Tally]:
    description, arrays = read_bundle(folder / "tallies.json", RESULTS_VERSION)
    tallies = {}
    for at, (split, name, classes, sample) in enumerate(description["tallies"]):
        counts, curves = (
            {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
            for prefix in (f"{at}.", f"curves{at}.")
        )
        tallies[split, name] = Tally(tuple(classes), sample, counts, curves)
    return tallies


def read_table(path: Path) -> list[Row]:
    """One of the reports' tables, with numbers as numbers and None for an empty cell."""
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
