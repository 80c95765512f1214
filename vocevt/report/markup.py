"""A table of text cells as Markdown or LaTeX, in which users' text stays text."""

import re
from collections.abc import Sequence
from string import Template
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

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


def as_markdown(cells: "DataFrame", n_text_columns: int, notes: Sequence[str]) -> str:
    headings, body = list(cells.columns.map(_markdown)), cells.map(_markdown).to_numpy().tolist()
    rule = [":--" if at < n_text_columns else "--:" for at in range(len(headings))]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *body))
    return "\n\n".join([table, *map(_markdown, notes)]) + "\n"


def as_latex(cells: "DataFrame", n_text_columns: int, notes: Sequence[str]) -> str:
    return _LATEX_TABLE.substitute(
        columns=("l" * n_text_columns).ljust(cells.shape[1], "r"),
        heading=" & ".join(cells.columns.map(_latex_heading)) + r" \\",
        body="\n".join(" & ".join(row) + r" \\" for row in cells.map(_latex).to_numpy()),
        notes=" \\\\\n".join(map(_latex, notes)),
    )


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
