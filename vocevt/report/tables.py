"""Tables for people to read. Only those of results import pandas, so that other commands start quickly."""

import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vocevt.report.results import DEV_MARKS, is_optimistic
from vocevt.store.tables import Row
from vocevt.text.strings import escape

if TYPE_CHECKING:
    from pandas import DataFrame

_N_SHOWN_FEATURES = 15
_FIGURE = re.compile(r"[-+<]?\d+\.\d+($|[ *†])|$")
_METRICS_NOTE = """\
Settings are tuned on the dev split; test is held out. The filter raw is the model's output, unsmoothed.
AUC: area under the ROC curve (0.5 is chance, 1 perfect). UAAUC: the classes' mean AUC. UAR: their mean recall.
Event F1 matches events that overlap by half."""
DEV_NOTE = (
    "* Optimistic, since dev itself chose the event thresholds or, in a starred row, the filter or the model "
    "(its C, best epoch or features)."
)


def mark_synthetic(text: str, is_synthetic: bool) -> str:
    return f"{text} (synthetic)" if is_synthetic else text


def one_line(text: str) -> str:
    """Make users' text printable on one line. pandas, too, refuses a file name that is not valid Unicode."""
    return escape(unicodedata.normalize("NFC", " ".join(text.split())))


def metrics_table(rows: Sequence[Row]) -> "DataFrame":
    """Turn rows of `metrics.csv` into a table to show, with a * after the filter of each row fitted on dev."""
    import pandas as pd

    table = pd.DataFrame(rows, dtype=object).map(
        lambda cell: one_line(cell) if isinstance(cell, str) else cell
    )
    table.loc[table["fitted_on_dev"] == 1, "filter"] += "*"
    return table


def stars(table: "DataFrame", column: str) -> list[str]:
    """Give a * for each optimistic figure of a column, unless its row has one. Spaces keep the others in line."""
    rows: list[Any] = table.to_dict("records")
    marks = ["*" if is_optimistic(row, column) and not row["fitted_on_dev"] else "" for row in rows]
    return [mark or " " for mark in marks] if any(marks) else marks


def main_headings(table: "DataFrame") -> dict[str, str]:
    """Map the columns of `metrics.csv` that every table shows to their headings."""
    aucs = {name: f"AUC {name.removeprefix('auc_')}" for name in table.filter(regex="^auc_").columns}
    return aucs | {"uaauc": "UAAUC", "uar": "UAR", "f1_overlap50": "event F1"}


def main_notes(table: "DataFrame") -> list[str]:
    notes = _METRICS_NOTE.splitlines()
    if table[list(DEV_MARKS)].any(axis=None):
        notes.append(DEV_NOTE)
    return notes


def print_table(title: str, rows: Sequence[Mapping[Any, Any]], *, digits: int = 4, note: str = "") -> None:
    """Print rows with their numbers aligned right. No cell is cut to fit, and none is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    columns = list(dict.fromkeys(name for row in rows for name in row))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        is_text = any(isinstance(cell := row.get(name), str) and not _FIGURE.match(cell) for row in rows)
        table.add_column(Text(name), justify="left" if is_text else "right")
    for row in rows:
        cells = (row.get(name, "") for name in columns)
        table.add_row(*(Text(_format_cell(cell, digits)) for cell in cells))
    console = Console(file=sys.stdout, width=1000, highlight=False)
    console.print(Text(title, style="bold"), table, sep="\n")
    console.print(Text(f"{note}\n" if note else "", style="dim"))


def _format_cell(cell: object, digits: int) -> str:
    if cell is None:
        return ""
    return f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)


def print_outcome(title: str, speakers: str, tables: Mapping[str, Sequence[Row]]) -> None:
    """Print the main columns of whichever of a run's `metrics`, `importance` and `selection` are given."""
    if rows := tables.get("metrics"):
        _print_metrics(f"{title}\n{one_line(speakers)}".strip(), metrics_table(rows), "split", "filter")
    if rows := tables.get("importance"):
        _print_importance(f"Importance on dev: {title}", rows)
    if rows := tables.get("selection"):
        table = metrics_table(rows)
        table["train_s"] = table["train_s"].map("{:.1f}".format, na_action="ignore").fillna("")
        _print_metrics(f"Selection: {title}", table, "features", "n_features", "train_s", "split", "filter")


def _print_metrics(title: str, table: "DataFrame", *first_columns: str) -> None:
    headings = main_headings(table)
    shown = table[list(first_columns)].copy()
    for name, heading in headings.items():
        shown[heading] = table[name].map("{:.4f}".format) + stars(table, name)
    print_table(title, shown.to_dict("records"), note="\n".join(main_notes(table)))


def _print_importance(title: str, rows: Sequence[Row]) -> None:
    import pandas as pd

    table = pd.DataFrame(rows).pivot(index="rank", columns="class").head(_N_SHOWN_FEATURES)
    shown = pd.DataFrame()
    for label in dict.fromkeys(row["class"] for row in rows):
        shown[f"for {label}"], shown[f"AUC lost, {label}"] = (
            table["feature"][label],
            table["importance"][label],
        )
    print_table(title, shown.reset_index().to_dict("records"))
