"""The table of `count`, for the terminal and as CSV."""

from pathlib import Path

from vocevt.counting.shares import UNKNOWN
from vocevt.counting.tally import FIGURES, Counts
from vocevt.errors import ConfigError, InputError
from vocevt.report.tables import one_line
from vocevt.report.terminal import lay_out, wrap
from vocevt.store.tables import Row, format_csv

_COLUMNS = {
    "events": ("n_events", 0),
    "minutes": ("minutes", 2),
    "per minute": ("per_minute", 2),
    "total s": ("total_s", 2),
    "median s": ("median_s", 2),
}
"""By heading, the key of the rows and the number of decimals."""
_STATUSES = {
    "detections": "detections that nobody has checked",
    "partly checked": "partly checked events, among which some detections are unchecked",
    "checked": "checked events",
}


def format_counts_csv(counts: Counts, *, with_status: bool) -> str:
    return format_csv(counts.rows, [counts.by, "label", *FIGURES, *(["status"] if with_status else [])])


def refuse_to_replace(path: Path) -> None:
    """Raise an error if the name promises another format, or is that of a file which is no table of counts."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv", ".json", ".html"):
        raise ConfigError(
            f"The table is CSV, so it cannot be named {path}. Give --out a name that ends in .csv."
        )
    headers = {
        ",".join([by, "label", *FIGURES, *more]).encode()
        for by in ("recording", "speaker")
        for more in ([], ["status"])
    }
    if path.is_file():
        with path.open("rb") as file:
            if file.readline(200).rstrip() not in (*headers, b"") or (file.tell() < 3 and file.read(1)):
                raise InputError(
                    f"{path} is not a table of counts, so it is not replaced. Choose another --out."
                )


def format_counts(counts: Counts, *, totals_only: bool) -> str:
    """Set each class's rows under its name, and say below what was counted."""
    by_label: dict[str, list[Row]] = {total["label"]: [] for total in counts.totals}
    for row in () if totals_only else counts.rows:
        by_label[row["label"]].append(row)
    for total in counts.totals:
        if totals_only or (counts.by == "recording" and len(by_label[total["label"]]) > 1):
            by_label[total["label"]].append(total)
    rows = [row for of_label in by_label.values() for row in of_label]
    columns: dict[str, list[str]] = {counts.by: [one_line(row[counts.by]) for row in rows]}
    for heading, (key, n_decimals) in _COLUMNS.items():
        columns[heading] = ["" if row[key] is None else f"{row[key]:.{n_decimals}f}" for row in rows]
    if len(counts.n_by_status) > 1:
        columns["status"] = [row["status"] for row in rows]
    return f"{lay_out(columns, [one_line(row['label']) for row in rows])}\n\n{describe_counts(counts)}"


def describe_counts(counts: Counts) -> str:
    kinds = (
        f"{_STATUSES[status]} in {n} recording{'' if n == 1 else 's'}"
        for status, n in counts.n_by_status.items()
    )
    notes = [f"Counted {'; '.join(kinds)}."]
    if counts.speaker_rule == "turns":
        notes.append("Speakers are from their turns, and rates are per minute of each one's talk.")
    elif counts.speaker_rule:
        notes.append(
            f"Speakers are by {one_line(counts.speaker_rule)}, and rates are per minute of their recordings."
        )
    if any(row[counts.by] == UNKNOWN for row in counts.rows):
        notes.append(f"The events under {UNKNOWN} could be given to no single speaker.")
    return wrap(notes)
