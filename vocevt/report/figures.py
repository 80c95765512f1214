"""How every plot looks and is saved. Matplotlib is imported here alone, and only when a plot is drawn."""

import io
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vocevt.store.atomic import write_bytes
from vocevt.store.tables import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

INK, MUTED, FAINT = "#1f2933", "#6b7785", "#e3e7ec"

# Most colour-blind readers can tell these six apart.
_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_COLOURS = (*_OKABE_ITO, "#6a3d9a", "#8c6d31", "#a6b727", "#b2182b")
# Classes, filters and runs each have colours of their own, so that a colour means one thing in all plots.
_FILTER_COLOURS = ("#7048e8", "#999933", "#882255", "#44aa99", "#cc6677", "#117733", "#aa4499", "#ddcc77")
_RUN_COLOURS = ("#ee3377", "#00b5c9", "#663300", "#7fbf3f", "#1a2a99", "#004d40", "#ff9d8a", "#8a8a8a")
_DASHES = ("-", "-.", ":", "--")
_PANELS_ACROSS = 3
_LONGEST_TEXT = 60
_STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "vocevt",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "savefig.dpi": 150,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.formatter.useoffset": False,
    "figure.titlesize": 10,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
    **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor"), INK),
}
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_drawing = threading.Lock()  # matplotlib's style is global


@contextmanager
def saved_figure(title: str, paths: Sequence[Path]) -> Iterator["Figure"]:
    """Yield a figure to draw on, then save it to each .png, .pdf or .svg path. The same data gives the same bytes."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with _drawing, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(layout="constrained")
        figure.suptitle(printable(title, 110), x=0.01, ha="left", color=MUTED)
        yield figure
        for path in paths:
            content, kind = io.BytesIO(), path.suffix.removeprefix(".")
            figure.savefig(content, format=kind, metadata=_NO_DATE.get(kind))
            figure.set_layout_engine("none")  # it would be worked out again for the next format
            write_bytes(path, content.getvalue())


def colour(index: int) -> str:
    """Give the colour of the class with that number."""
    return _COLOURS[index % len(_COLOURS)]


def filter_style(index: int) -> dict[str, Any]:
    """Give the line of a run's filter with that number, where 0 is `raw`."""
    return _style(_FILTER_COLOURS, index - 1) if index else {"color": INK, "linestyle": "--"}


def run_style(index: int) -> dict[str, Any]:
    return _style(_RUN_COLOURS, index)


def plain_style(index: int) -> dict[str, Any]:
    """Give a grey line, for what is neither a class, a filter nor a run."""
    return _style((INK, "#9aa5b1"), index)


def _style(colours: Sequence[str], index: int) -> dict[str, Any]:
    lap, place = divmod(index, len(colours))
    return {"color": colours[place], "linestyle": _DASHES[lap % len(_DASHES)]}


def printable(text: str, n_characters: int = _LONGEST_TEXT) -> str:
    """Make users' text fit for a font and an SVG file. Long text keeps its end, where names differ."""
    text = "".join(char if char.isprintable() else "\ufffd" for char in text)
    return text if len(text) <= n_characters else f"…{text[1 - n_characters :]}"


def class_panels(
    figure: "Figure", rows: Sequence[Row], height: float
) -> Iterator[tuple[int, "Axes", "DataFrame"]]:
    """Yield each class's number, titled panel and rows. `height` is a panel's, in inches."""
    import pandas as pd

    by_class = pd.DataFrame(rows).groupby("class", sort=False)
    titles = [str(label) for label, _ in by_class]
    for index, (axes, (_, table)) in enumerate(zip(panels(figure, titles, height), by_class, strict=True)):
        yield index, axes, table


def panels(figure: "Figure", titles: Sequence[str], height: float) -> list["Axes"]:
    """Add a panel for each title, and size the figure for them. `height` is a panel's, in inches."""
    n_across = min(len(titles), _PANELS_ACROSS)
    n_down = math.ceil(len(titles) / n_across)
    figure.set_size_inches((6.5, 10, 12.5)[n_across - 1], height * n_down + 0.3)
    return [
        figure.add_subplot(n_down, n_across, at, title=printable(title)) for at, title in enumerate(titles, 1)
    ]


def shared_legend(figure: "Figure") -> None:
    """Add one legend beside the panels, for the labelled lines of all."""
    handles = {
        str(line.get_label()): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]
    }
    figure.legend(list(handles.values()), list(handles), loc="outside right center")
