"""Tables for people to read. Only those of results import pandas, so that other commands start quickly."""

import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from vocevt.report.results import DEV_MARKS, is_optimistic
from vocevt.report.terminal import wrap
from vocevt.store.tables import Row
from vocevt.text.strings import escape

if TYPE_CHECKING:
    from pandas import DataFrame

_N_SHOWN_FEATURES = 15
_FIGURE = re.compile(r"[-+<]?\d+\.\d+($|[ *†])|$")
_HEADINGS = {
    **{name: name.upper() for name in ("auc", "uaauc", "uar", "ap", "eer")},
    "f1_overlap50": "event F1",
    "precision_overlap50": "event precision",
    "recall_overlap50": "event recall",
    "f1_collar200ms": "collar F1",
    "precision_collar200ms": "collar precision",
    "recall_collar200ms": "collar recall",
    "f1_anyoverlap": "any-overlap F1",
    "precision_anyoverlap": "any-overlap precision",
    "recall_anyoverlap": "any-overlap recall",
    "false_alarms_per_hour": "false alarms/h",
}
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


def main_columns(table: "DataFrame") -> list[str]:
    """List the columns of `metrics.csv` that a table shows by default."""
    return [*table.filter(regex="^auc_").columns, "uaauc", "uar", "f1_overlap50"]


def heading(column: str) -> str:
    """Give the heading of a column of `metrics.csv`, such as `AUC filler` for `auc_filler`."""
    for metric, words in _HEADINGS.items():
        if column == metric or column.startswith(f"{metric}_"):
            return f"{words} {column[len(metric) + 1 :]}".strip()
    return column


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


def print_metrics(title: str, speakers: str, rows: Sequence[Row], *, with_notes: bool) -> None:
    title = f"{title}\n{wrap([one_line(speakers)])}".strip()
    _print_main_columns(title, metrics_table(rows), ["split", "filter"], with_notes)


def print_selection(title: str, rows: Sequence[Row], *, with_notes: bool) -> None:
    """Print the rows of `selection.csv`. Those of several runs have the column `run`."""
    table = metrics_table(rows)
    table["train_s"] = table["train_s"].map("{:.1f}".format, na_action="ignore").fillna("")
    first_columns = [*table.filter(["run"]).columns, "features", "n_features", "train_s", "split", "filter"]
    _print_main_columns(f"Selection: {title}", table, first_columns, with_notes)


def _print_main_columns(title: str, table: "DataFrame", first_columns: list[str], with_notes: bool) -> None:
    shown = table[first_columns].copy()
    for name in main_columns(table):
        figures = table[name].map("{:.4f}".format, na_action="ignore").fillna("")
        shown[heading(name)] = figures + stars(table, name)
    print_table(title, shown.to_dict("records"), note=wrap(main_notes(table)) if with_notes else "")


def print_importance(title: str, rows: Sequence[Row]) -> None:
    """Print the top of each class's ranking. The rows of several runs have the column `run`."""
    shown: dict[object, dict[str, object]] = {}
    for row in rows:
        if row["rank"] <= _N_SHOWN_FEATURES:
            place = {name: row[name] for name in ("run", "rank") if name in row}
            cells = shown.setdefault(tuple(place.values()), place)
            cells[f"for {row['class']}"], cells[f"AUC lost, {row['class']}"] = (
                row["feature"],
                row["importance"],
            )
    print_table(f"Importance on dev: {title}", list(shown.values()))
