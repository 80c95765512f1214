"""A comparison's main columns for people: on the terminal, in Markdown and in LaTeX."""

import re
from collections.abc import Sequence
from string import Template
from typing import TYPE_CHECKING

from vocevt.errors import ConfigError
from vocevt.metrics.bootstrap import FALSE_ALARMS
from vocevt.report.tables import main_headings, main_notes, metrics_table, one_line, print_table, stars
from vocevt.store.tables import Row

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_N_TEXT_COLUMNS = 3
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {
        sign: f"{{{sign}}}" for sign in "[]*"
    }  # after the \\ that ends a row, they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "†": r"$\dagger$"}
    | {'"': r"{\ttfamily\char34}", "'": r"\textquotesingle{}", "`": r"\textasciigrave{}"}
)
_LATEX_TABLE = Template(r"""% With \usepackage{graphicx}, a table that is wider than the line is scaled to fit.
{\providecommand{\resizebox}[3]{#3}\small\setlength{\tabcolsep}{3pt}\noindent
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{$columns}
\hline
$heading
\hline
$body
\hline
\end{tabular}}\par\smallskip\footnotesize\raggedright\noindent
$notes\par}
""")


class ComparisonTable:
    """The rows of `compare_runs` as text: a column of `cells` for each heading, and `notes` to go below."""

    def __init__(self, rows: Sequence[Row], metric: str = "uaauc") -> None:
        """`metric` is the column whose gains are shown."""
        table = metrics_table(rows)
        known = table.filter(regex="^ci_low_").columns.str.removeprefix("ci_low_")
        if metric not in known:
            raise ConfigError(f'Gains in "{metric}" cannot be shown. Choose one of: {", ".join(known)}.')
        headings = main_headings(table)
        gain_heading = f"{headings.setdefault(metric, metric)} gain [95% interval]"
        cells = table[["run", "split", "filter"]].copy()
        cells["run"] = _format(table, "n_runs", "mean of {}: ").where(table["n_runs"] > 1, "") + table["run"]
        for name, heading in headings.items():
            number = _number_format(name)
            cells[heading] = _format(table, name, number) + _format(table, f"sd_{name}", f" ± {number}")
            cells[heading] += stars(table, name)
        signed = _number_format(metric, sign="+")
        cells[gain_heading] = (
            _format(table, f"diff_{metric}", signed)
            + _format(table, f"diff_low_{metric}", f" [{signed}")
            + _format(table, f"diff_high_{metric}", f", {signed}]")
        )
        cells[gain_heading] += _gain_marks(table)
        cells["over"] = _format(table, "against_filter", "{}").where(cells[gain_heading] != "", "")
        self.cells = cells.loc[:, (cells != "").any()].rename(columns=one_line)
        self.notes = _notes(table)

    def show(self) -> None:
        print_table("Comparison", self.cells.to_dict("records"), note="\n".join(self.notes))

    def markdown(self) -> str:
        headings, body = (
            list(self.cells.columns.map(_markdown)),
            self.cells.map(_markdown).to_numpy().tolist(),
        )
        rule = [":--" if at < _N_TEXT_COLUMNS else "--:" for at in range(len(headings))]
        table = "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, rule, *body))
        return "\n\n".join([table, *map(_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        return _LATEX_TABLE.substitute(
            columns=("l" * _N_TEXT_COLUMNS).ljust(self.cells.shape[1], "r"),
            heading=" & ".join(self.cells.columns.map(_latex_heading)) + r" \\",
            body="\n".join(" & ".join(cells) + r" \\" for cells in self.cells.map(_latex).to_numpy()),
            notes=" \\\\\n".join(map(_latex, self.notes)),
        )


def _format(table: "DataFrame", column: str, template: str) -> "Series[str]":
    """Format a column's values. An undefined value, or a column that no row has, gives empty text."""
    values = table.reindex(columns=[column])[column].dropna()
    return values.map(template.format).astype(object).reindex(table.index, fill_value="")


def _gain_marks(table: "DataFrame") -> "Series[str]":
    flags = table.reindex(columns=["covers_seeds", "differs_only_in_seed"])
    marks = flags["covers_seeds"].eq(0).map({True: "†", False: ""})
    return marks.mask(flags["differs_only_in_seed"].eq(1), " (seed only)")


def _number_format(metric: str, sign: str = "") -> str:
    return f"{{:{sign}.{1 if metric.startswith(FALSE_ALARMS) else 4}f}}"


def _notes(table: "DataFrame") -> list[str]:
    described = table["corpus"] + table["speakers"].map(lambda speakers: speakers and f"; {speakers}")
    corpora = table.groupby(described, sort=False)["run"].unique().map(", ".join)
    notes = [
        f"Corpus of {runs}: {name}." if len(corpora) > 1 else f"Corpus: {name}."
        for name, runs in corpora.items()
    ]
    if firsts := " or ".join(name for name in _format(table, "against_run", "{}").unique() if name):
        notes.append(
            f"A gain is over the first run ({firsts}) with the filter named, where both "
            "were scored on the same speakers. Its interval comes from resampling them, "
            "and from the variance between seeds."
        )
    marks = set(_gain_marks(table))
    if "†" in marks:
        notes.append("† One seed each, so it holds for these models alone. To compare settings, sweep seed.")
    if " (seed only)" in marks:
        notes.append("Seed only: the settings are the same, so the difference is chance and is not tested.")
    if table["n_runs"].max() > 1:
        notes.append("A mean is over runs that differ only in seed or fold, ± their standard deviation.")
    return notes + main_notes(table)


def _latex(text: str) -> str:
    """Escape text. TeX would also set two hyphens or commas as one sign, and a number's minus as a hyphen."""
    escaped = re.sub(r"([-,])(?=\1)", r"\1{\\kern0pt}", text.translate(_LATEX))
    return re.sub(r"(?:^|(?<= )|(?<=\[\}))-(?=\d+\.\d)", "$-$", escaped)


def _latex_heading(text: str) -> str:
    """Set a long heading on two lines, so that it is no wider than its figures."""
    first, second = re.split(r" (?=\[95%)|(?<=^AUC) |(?<=^event) (?=F1$)|$", text, maxsplit=1)
    if not second:
        return _latex(text)
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{_latex(first)}\\{_latex(second)}\end{{tabular}}"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", text)
