"""The HTML page of a run. Styles, plots and sounds are all inside it, and it loads nothing."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vocevt.arrays import Array, Samples
from vocevt.detection.decoding import Rule
from vocevt.frames import FRAME_RATE
from vocevt.metrics.bootstrap import FALSE_ALARMS
from vocevt.report.excerpts import as_flac, spectrogram_png
from vocevt.report.figures import colour
from vocevt.report.mistakes import Mistake
from vocevt.report.results import is_optimistic
from vocevt.report.tables import DEV_NOTE
from vocevt.store.tables import Row
from vocevt.version import __version__

PAGE_FILE = "report.html"


@dataclass(frozen=True)
class Page:
    run: str
    corpus: str
    speakers: str
    """The speaker rule, the number of speakers, and anyone who is in every split; empty if unknown."""
    is_synthetic: bool
    model: str
    config: str
    """The text of `config.yaml`."""
    split: str
    filter: str
    """The split and the filter that the summary, confusion matrix, speakers and mistakes are about."""
    classes: Sequence[str]
    rules: Mapping[str, Rule]
    """That filter's decoding, by class. Events from files have none, and no posteriors."""
    tables: Mapping[str, Sequence[Row]]
    """`metrics`, `confusion` and `speakers`, and `selection` if there is one."""
    plots: Mapping[str, Path]
    """SVG files by name."""
    mistakes: Sequence[Mistake] | None
    """None if the corpus could not be read."""
    sounds: Mapping[int, Samples]
    """By the index of the mistake."""
    is_score: bool = False
    """Whether `score` made the figures, with a model or events from elsewhere."""

    def rows(self, table: str) -> list[Row]:
        """Give a table's rows of the page's split and filter."""
        return [
            row for row in self.tables[table] if (row["split"], row["filter"]) == (self.split, self.filter)
        ]

    def plots_like(self, *beginnings: str) -> list[str]:
        return [name for name in self.plots if name.startswith(beginnings)]

    @staticmethod
    def is_best(row: Row, rows: Sequence[Row], metric: str) -> bool:
        """Whether the row's figure, as it is shown, is the column's best. In a column of ties none is."""
        shown = {format_figure(other, metric) for other in rows if other.get(metric) is not None}
        choose = min if metric.startswith(("eer", FALSE_ALARMS)) else max
        return len(shown) > 1 and format_figure(row, metric) == choose(shown, key=float)

    def html(self) -> str:
        return render(
            "page.html", page=self, frame_rate=FRAME_RATE, is_optimistic=is_optimistic, dev_note=DEV_NOTE
        )


def format_figure(row: Row, metric: str, prefix: str = "") -> str:
    digits = 0 if metric.startswith(FALSE_ALARMS) else 1 if metric == "train_s" else 3
    return "\N{EN DASH}" if row.get(prefix + metric) is None else f"{row[prefix + metric]:.{digits}f}"


def render(template: str, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vocevt.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        data_url=_data_url, flac=as_flac, spectrogram=spectrogram_png, polyline=_polyline, colour=colour
    )
    text = environment.get_template(template).render(**values, number=format_figure, version=__version__)
    return text.encode(errors="replace").decode()  # a file's name need not be valid Unicode


def _data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _polyline(scores: Array) -> str:
    """Give an SVG line's points, in a box that is one unit a frame wide and 100 high."""
    return " ".join(f"{frame + 0.5},{100 - 100 * score:.1f}" for frame, score in enumerate(scores.tolist()))
