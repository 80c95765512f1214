"""A comparison's main columns for people: on the terminal, in Markdown and in LaTeX."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

from vocevt.errors import ConfigError
from vocevt.metrics.bootstrap import FALSE_ALARMS
from vocevt.report.tables import filter_cell, main_headings, main_notes, print_table
from vocevt.store.tables import Row
from vocevt.text.strings import escape

_N_TEXT_COLUMNS = 3
_LATEX = str.maketrans(
    {own: f"\\{own}" for own in "&%$#_{}"}
    | {own: f"{{{own}}}" for own in "[]*"}  # after the \\ that ends a row, they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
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


@dataclass(frozen=True)
class Table:
    rows: list[dict[str, str]]
    notes: list[str]

    @classmethod
    def of(cls, rows: Sequence[Row], metric: str = "uaauc") -> "Table":
        """`rows` come from `compare_runs`. Differences are shown in the column `metric`."""
        known = dict.fromkeys(
            n.removeprefix("ci_low_") for row in rows for n in row if n.startswith("ci_low_")
        )
        if metric not in known:
            raise ConfigError(
                f'Differences in "{metric}" cannot be shown. Choose one of: {", ".join(known)}.'
            )
        headings = main_headings(rows)
        heading = headings.setdefault(metric, metric)
        shown = [
            {
                "run": f"mean of {row['n_runs']}: " * (row["n_runs"] > 1) + row["run"],
                "split": row["split"],
                "filter": filter_cell(row),
                **{own: _figure(row, name) for name, own in headings.items()},
                f"{heading} gain [95% interval]": _gain(row, metric),
                "over": row.get("against_filter", "") if f"diff_{metric}" in row else "",
            }
            for row in rows
        ]
        used = [name for name in shown[0] if any(row[name] for row in shown)]
        return cls([{name: row[name] for name in used} for row in shown], _notes(rows))

    def show(self) -> None:
        print_table("Comparison", self.rows, note="\n".join(self.notes))

    def markdown(self) -> str:
        heading, *body = self._cells()
        rule = [":--" if at < _N_TEXT_COLUMNS else "--:" for at in range(len(heading))]
        lines = [[*map(_markdown, heading)], rule, *([*map(_markdown, cells)] for cells in body)]
        table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        return "\n\n".join([table, *map(_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        headings, *rows = self._cells()
        heading, *body = (
            " & ".join(cells) + r" \\"
            for cells in (map(_latex_heading, headings), *(map(_latex, row) for row in rows))
        )
        return _LATEX_TABLE.substitute(
            columns=("l" * _N_TEXT_COLUMNS).ljust(len(headings), "r"),
            heading=heading,
            body="\n".join(body),
            notes=" \\\\\n".join(map(_latex, self.notes)),
        )

    def _cells(self) -> list[list[str]]:
        return [[*map(_one_line, cells)] for cells in (self.rows[0], *(row.values() for row in self.rows))]


def _figure(row: Row, name: str) -> str:
    if row.get(name) is None:
        return ""
    spread = f" ± {row[f'sd_{name}']:.{_digits(name)}f}" if f"sd_{name}" in row else ""
    return f"{row[name]:.{_digits(name)}f}{spread}"


def _gain(row: Row, name: str) -> str:
    values = (row.get(f"{prefix}_{name}") for prefix in ("diff", "diff_low", "diff_high"))
    gain, *ends = [f"{value:+.{_digits(name)}f}" for value in values if value is not None] or [""]
    return f"{gain} [{', '.join(ends)}]" if ends else gain


def _digits(name: str) -> int:
    return 1 if name.startswith(FALSE_ALARMS) else 4


def _notes(rows: Sequence[Row]) -> list[str]:
    corpora: dict[str, dict[str, None]] = {}
    for row in rows:
        corpora.setdefault(row["corpus"], {})[row["run"]] = None
    notes = [
        f"Corpus of {', '.join(runs)}: {name}." if len(corpora) > 1 else f"Corpus: {name}."
        for name, runs in corpora.items()
    ]
    if firsts := dict.fromkeys(row["against_run"] for row in rows if "against_run" in row):
        notes.append(
            f"A gain is over the first run ({' or '.join(firsts)}) with the filter named, where both "
            "were scored on the same speakers. Its interval comes from resampling them."
        )
    if any(row["n_runs"] > 1 for row in rows):
        notes.append("A mean is over runs that differ only in seed or fold, ± their standard deviation.")
    return notes + main_notes(rows)


def _one_line(text: str) -> str:
    return escape(unicodedata.normalize("NFC", " ".join(text.split())))


def _latex(text: str) -> str:
    """TeX would set two hyphens or commas as one sign, and a number's minus as a hyphen."""
    escaped = re.sub(r"([-,])(?=\1)", r"\1{\\kern0pt}", _one_line(text).translate(_LATEX))
    return re.sub(r"(?:^|(?<= )|(?<=\[\}))-(?=\d+\.\d)", "$-$", escaped)


def _latex_heading(text: str) -> str:
    """A long one is set on two lines, so that it is no wider than its figures."""
    first, second = re.split(r"(?= \[95%)|(?<=^AUC) |(?<=^event) (?=F1$)|$", text, maxsplit=1)
    if not second:
        return _latex(text)
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{_latex(first)}\\{_latex(second)}\end{{tabular}}"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", _one_line(text))
