"""A comparison's main columns for people: on the terminal, in Markdown and in LaTeX."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vocevt.errors import ConfigError
from vocevt.metrics.bootstrap import FALSE_ALARMS
from vocevt.report.compare import common_folder
from vocevt.report.markup import as_latex, as_markdown
from vocevt.report.tables import heading, main_columns, main_notes, metrics_table, one_line, stars
from vocevt.report.terminal import fits, lay_out, wrap
from vocevt.store.tables import Row
from vocevt.text.strings import list_some

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_PREFIXES = ("", "sd_", "ci_low_", "ci_high_", "diff_", "diff_low_", "diff_high_", "p_")
_SEED_ONLY = "(seed only)"


def require_metric(rows: Sequence[Row], metric: str | None, columns: Sequence[str] = ()) -> str:
    """Check the columns, and name the one whose gains are shown: `metric`, else UAAUC if shown, else the first.

    Event F1 takes the place of UAAUC if a row has no posteriors.
    """
    known = _metrics(rows)
    if unknown := [name for name in (*columns, metric) if name and name not in known]:
        raise ConfigError(f'There is no metric "{unknown[0]}". Choose one of: {", ".join(known)}.')
    usual = "uaauc" if all(row.get("uaauc") is not None for row in rows) else "f1_overlap50"
    return metric or (columns[0] if columns and usual not in columns else usual)


def choose_columns(rows: Sequence[Row], columns: Sequence[str]) -> list[Row]:
    """Keep only these metrics, each with its spread, interval and gain."""
    of_metrics = {prefix + name for name in _metrics(rows) for prefix in _PREFIXES}
    chosen = [prefix + name for name in columns for prefix in _PREFIXES]
    return [
        {name: row[name] for name in row if name not in of_metrics}
        | {name: row[name] for name in chosen if name in row}
        for row in rows
    ]


def _metrics(rows: Sequence[Row]) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row)
    return [name.removeprefix("ci_low_") for name in names if name.startswith("ci_low_")]


class ComparisonTable:
    """The rows of `compare_runs` as text: a column of `cells` for each heading, and `notes` to go below.

    A cell's spread or interval is on a second line, which a format may join to the first.
    """

    text_columns = ("run", "split", "filter")

    def __init__(
        self,
        rows: Sequence[Row],
        metric: str | None = None,
        columns: Sequence[str] = (),
        *,
        means: bool = False,
        intervals: bool = False,
    ) -> None:
        """`metric` is the column whose gains are shown. With `intervals`, every figure shows its own."""
        table, metric = metrics_table(rows), require_metric(rows, metric, columns)
        cells, is_mean = table[list(self.text_columns)].copy(), table["n_runs"] > 1
        if means and is_mean.any():
            cells["runs"] = _format(table, "n_runs", "{}")
        self._beginnings = _format(table, "n_runs", "mean of {}: ").where(is_mean & (not means), "")
        for name in dict.fromkeys([*(columns or main_columns(rows)), metric]):
            number = _number_format(name)
            spread = (
                _interval(table, "ci_{}_", name, number)
                if intervals
                else _format(table, f"sd_{name}", f"\n± {number}")
            )
            cells[heading(name)] = _format(table, name, number) + stars(rows, name) + spread
        signed, marks = _number_format(metric, sign="+"), _gain_marks(table, metric)
        gains = _format(table, f"diff_{metric}", signed)
        self._gain = one_line(f"{heading(metric)} gain [95% interval]")
        cells[self._gain] = gains + _interval(table, "diff_{}_", metric, signed)
        cells[self._gain] += marks.where(marks == _SEED_ONLY, "").replace(_SEED_ONLY, f"\n{_SEED_ONLY}")
        cells["p"] = _format(table, f"p_{metric}", "{:.3f}") + marks.replace(_SEED_ONLY, "")
        cells["over"] = _format(table, "against_filter", "{}").where(gains != "", "")
        self.cells = cells.loc[:, (cells != "").any()].rename(columns=one_line)
        self.corpora: dict[str, list[str]] = {}
        for corpus, runs in table.groupby("corpus", sort=False):
            described = "; ".join(filter(None, [str(corpus), *_speaker_notes(runs)]))
            self.corpora[described] = list(runs["run"].unique())
        self._folder = common_folder(list(table["run"]))
        self.notes = _gain_notes(table, set(marks)) + _figure_notes(table, intervals) + main_notes(rows)

    @property
    def short_cells(self) -> "DataFrame":
        """The cells without what the notes say: the filter compared with, and the folder that all names share."""
        cells = self.cells.drop(columns="over", errors="ignore")
        return cells.assign(run=self._beginnings + cells["run"].str.removeprefix(self._folder))

    def text(self) -> str:
        """Set the table for the terminal. Runs head their rows, since their names are too long for a column."""
        cells = self.cells.drop(columns=["run", "split", "over"], errors="ignore")
        columns = {
            _stacked(name): [cell.replace("± ", "±") for cell in cells[name]] for name in cells.columns
        }
        if self._gain in cells:
            name = _stacked(self._gain)
            on_one_line = columns | {
                name: [cell.replace("\n", " ").replace(", ", ",") for cell in columns[name]]
            }
            if fits(on_one_line):
                columns = on_one_line
        sections = list(self.cells["split"] + ": " + self._beginnings + self.cells["run"])
        return "\n".join(
            [
                wrap(["Comparison", *self._corpus_notes()]),
                lay_out(columns, sections),
                "",
                wrap(self.notes),
                "",
            ]
        )

    def markdown(self) -> str:
        return as_markdown(self._flat_cells(), len(self.text_columns), self._corpus_notes() + self.notes)

    def latex(self) -> str:
        return as_latex(self._flat_cells(), len(self.text_columns), self._corpus_notes() + self.notes)

    def _flat_cells(self) -> "DataFrame":
        cells = self.cells.assign(run=self._beginnings + self.cells["run"])
        return cells.map(lambda cell: " ".join(str(cell).split()))

    def _corpus_notes(self) -> list[str]:
        if len(self.corpora) == 1:
            return [f"Corpus: {name}." for name in self.corpora]
        return [f"Corpus of {list_some(runs)}: {name}." for name, runs in self.corpora.items()]


def _speaker_notes(table: "DataFrame") -> list[str]:
    """Give each note that stands beside the runs' figures once, and name its runs unless all have it."""
    described = table[table["speakers"].astype(bool)]
    runs_by_note: dict[str, list[str]] = {}
    for run, notes in described[["run", "speakers"]].drop_duplicates().itertuples(index=False):
        for note in notes.split("; "):
            runs_by_note.setdefault(note, []).append(run)
    return [
        note if set(runs) == set(described["run"]) else f"for {list_some(runs)}: {note}"
        for note, runs in runs_by_note.items()
    ]


def _format(table: "DataFrame", column: str, template: str) -> "Series[str]":
    """Format a column's values. An undefined value, or a column that no row has, gives empty text."""
    values = table.reindex(columns=[column])[column].dropna()
    return values.map(template.format).astype(object).reindex(table.index, fill_value="")


def _interval(table: "DataFrame", prefix: str, name: str, number: str) -> "Series[str]":
    low, high = (prefix.format(end) + name for end in ("low", "high"))
    ends = table.reindex(columns=[low, high])
    # Resamples that all agree, as when there is no false alarm to draw, say nothing of how sure the figure is.
    table = table[ends[low] != ends[high]].reindex(table.index)
    return _format(table, low, f"\n[{number}") + _format(table, high, f", {number}]")


def _number_format(metric: str, sign: str = "") -> str:
    return f"{{:{sign}.{1 if metric.startswith(FALSE_ALARMS) else 4}f}}"


def _stacked(name: str) -> str:
    """Break a heading into lines, so that it is no wider than its figures."""
    if "[" in name:
        return "\n[".join(name.rsplit(" [", 1))
    return name.replace(" ", "\n").replace("_", "\n")


def _gain_marks(table: "DataFrame", metric: str) -> "Series[str]":
    flags = table.reindex(columns=["covers_seeds", "differs_only_in_seed", f"p_{metric}"])
    marks = (flags["covers_seeds"].eq(0) & flags[f"p_{metric}"].notna()).map({True: "†", False: ""})
    return marks.mask(flags["differs_only_in_seed"].eq(1), _SEED_ONLY)


def _gain_notes(table: "DataFrame", marks: set[str]) -> list[str]:
    if "against_run" not in table:
        return []
    gains = table.dropna(subset="against_run")
    baselines = list_some(gains["against_run"].unique(), 3)
    filters = "the same filter (raw, for its own rows and for a filter that it lacks)"
    if gains["against_filter"].nunique() == 1:
        filters = f"the filter {gains['against_filter'].iloc[0]}"
    notes = [
        f"A gain is over the baseline on the same speakers ({baselines}) with {filters}. Its interval and its "
        "two-sided p, which is at least 0.001, come from resampling the speakers"
        + (" and from the variance between seeds." if gains["covers_seeds"].any() else ".")
    ]
    if "†" in marks:
        notes.append("† One seed each, so it holds for these models alone. To compare settings, sweep seed.")
    if _SEED_ONLY in marks:
        notes.append("Seed only: the settings are the same, so the difference is chance and is not tested.")
    return notes


def _figure_notes(table: "DataFrame", intervals: bool) -> list[str]:
    notes = ["Brackets hold 95% intervals."] if intervals else []
    if table["n_runs"].max() > 1:
        spread = "" if intervals else ", ± their standard deviation"
        notes.append(f"A mean is over runs that differ only in seed or fold{spread}.")
    return notes
