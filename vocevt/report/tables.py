"""Tables for people to read. Only comparisons import pandas, so that other commands start quickly."""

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
_EVENTS_NOTE = """\
Event figures match events that overlap by half; collar F1, those whose ends agree to about 200 ms; any-overlap F1, \
those that overlap at all. Each is the classes' mean. Figures such as AUC need posteriors, which events lack."""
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

    return pd.DataFrame(list(map(_marked, rows)), dtype=object)


def _marked(row: Row) -> Row:
    cells = {name: one_line(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
    return {**cells, "filter": cells["filter"] + ("*" if row["fitted_on_dev"] else "")}


def stars(rows: Sequence[Row], column: str) -> list[str]:
    """Give a * for each optimistic figure of a column, unless its row has one. Spaces keep the others in line."""
    marks = ["*" if is_optimistic(row, column) and not row["fitted_on_dev"] else "" for row in rows]
    return [mark or " " for mark in marks] if any(marks) else marks


def main_columns(rows: Sequence[Row]) -> list[str]:
    """List the columns of `metrics.csv` that a table shows by default."""
    if not _has_posteriors(rows):
        return ["precision_overlap50", "recall_overlap50", "f1_overlap50", "f1_collar200ms", "f1_anyoverlap"]
    aucs = dict.fromkeys(name for row in rows for name in row if name.startswith("auc_"))
    return [*aucs, "uaauc", "uar", "f1_overlap50"]


def _has_posteriors(rows: Sequence[Row]) -> bool:
    return any(row.get("uaauc", 0) is not None for row in rows)


def heading(column: str) -> str:
    """Give the heading of a column of `metrics.csv`, such as `AUC filler` for `auc_filler`."""
    for metric, words in _HEADINGS.items():
        if column == metric or column.startswith(f"{metric}_"):
            return f"{words} {column[len(metric) + 1 :]}".strip()
    return column


def main_notes(rows: Sequence[Row]) -> list[str]:
    notes = (_METRICS_NOTE if _has_posteriors(rows) else _EVENTS_NOTE).splitlines()
    if any(row[mark] for row in rows for mark in DEV_MARKS):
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
    _print_main_columns(title, rows, ["split", "filter"], with_notes)


def print_selection(title: str, rows: Sequence[Row], *, with_notes: bool) -> None:
    """Print the rows of `selection.csv`. Those of several runs have the column `run`."""
    rows = [{**row, "train_s": _format_cell(row["train_s"], 1)} for row in rows]
    first_columns = [
        name for name in ("run", "features", "n_features", "train_s", "split", "filter") if name in rows[0]
    ]
    _print_main_columns(f"Selection: {title}", rows, first_columns, with_notes)


def _print_main_columns(
    title: str, rows: Sequence[Row], first_columns: Sequence[str], with_notes: bool
) -> None:
    shown = [{name: row[name] for name in first_columns} for row in map(_marked, rows)]
    for name in main_columns(rows):
        for cells, row, star in zip(shown, rows, stars(rows, name), strict=True):
            cells[one_line(heading(name))] = _format_cell(row.get(name), 4) + star
    print_table(title, shown, note=wrap(main_notes(rows)) if with_notes else "")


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
