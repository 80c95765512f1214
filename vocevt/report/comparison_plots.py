"""Plots across runs: their curves, and a metric against each setting in which they differ."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vocevt.arrays import Array
from vocevt.report.compare import Group, common_folder, describe_settings, group_name
from vocevt.report.estimates import Case, Estimate
from vocevt.report.figures import filter_style, panels, printable, run_style, saved_figure, shared_legend
from vocevt.report.plots import CURVES, Curve, CurveKind, draw_curves
from vocevt.report.results import is_optimistic
from vocevt.report.tables import heading
from vocevt.runtime.progress import log
from vocevt.store.tables import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = ("png", "pdf", "svg")
_MAX_LINES = 24
_GRID = (1 - np.cos(np.linspace(0, np.pi, 200))) / 2
"""Where curves are averaged. It is finer at both ends, where they bend."""


@dataclass(frozen=True)
class Compared:
    """One line or point of a plot: a run, or the mean of several."""

    runs: Group
    settings: Mapping[str, Any]
    """Its values of the settings in which the compared runs differ."""
    curves: Sequence[Sequence[Row]]
    """Each run's `curves.csv`."""

    def row(self, case: Case) -> Row | None:
        is_scored = all(case in run.metrics for run in self.runs)
        return Estimate("", case, self.runs, self.runs).row if is_scored else None


def draw_comparison(
    folder: Path, compared: Sequence[Compared], split: str, filters: Sequence[str], metric: str
) -> dict[str, Path]:
    """Draw every plot as PNG, PDF and SVG, and return the SVG files by name. No `filters` means all."""
    names = [group_name(one.runs) for one in compared]
    names = [name.removeprefix(common_folder(names)) for name in names]
    every_filter = dict.fromkeys(case[1] for one in compared for case in one.runs[0].metrics)
    styles = {
        name: filter_style(at) for at, name in enumerate(every_filter) if name in (filters or every_filter)
    }
    rows = {name: [one.row((split, name)) for one in compared] for name in styles}
    about = f"on {split}" + (
        " (synthetic)" if any("(synthetic)" in one.runs[0].corpus for one in compared) else ""
    )
    draw_metric = partial(_draw_metric, rows, styles, metric, about)
    plots = {f"{metric}-{split}": partial(draw_metric, "", {"": dict(enumerate(names[:_MAX_LINES]))})}
    for key in compared[0].settings:
        if 0 < len(by_panel := _panels_along(key, compared)) <= _MAX_LINES:
            plots[f"{metric}-{split}-by-{key}"] = partial(draw_metric, key, by_panel)
    if len(compared) > _MAX_LINES:
        log.warning("The plots by run show the first %d of %d runs or means.", _MAX_LINES, len(compared))
    for kind in CURVES:
        for name in styles:
            curves = [
                curve
                for at, (one, row) in enumerate(list(zip(compared, rows[name], strict=True))[:_MAX_LINES])
                if row and one.curves
                for curve in _curves(one, kind, row, names[at], run_style(at))
            ]
            if curves:
                title = f"{kind.title} {about}, with the filter {name}"
                plots[f"{kind.name}-{split}-{name}"] = partial(draw_curves, curves, kind, title)
    files = {name: re.sub(r"[^\w.-]", "_", name) for name in plots}
    for name, draw in plots.items():
        draw([folder / f"{files[name]}.{suffix}" for suffix in _FORMATS])
    return {name: folder / f"{stem}.svg" for name, stem in files.items()}


def _panels_along(key: str, compared: Sequence[Compared]) -> dict[str, dict[int, Any]]:
    """Find where a setting varies while the others stay. Give its values, by index, under the others' values."""
    by_panel: dict[str, dict[int, Any]] = {}
    for at, one in enumerate(compared):
        others = {name: value for name, value in one.settings.items() if name != key}
        by_panel.setdefault(describe_settings(others), {})[at] = one.settings[key]
    return {title: values for title, values in by_panel.items() if len(values) > 1}


def _curves(one: Compared, kind: CurveKind, row: Row, name: str, style: Mapping[str, Any]) -> list[Curve]:
    """Give each class's curve. That of several runs is their mean height at each point of the x axis."""
    case, curves = (row["split"], row["filter"]), []
    for label in one.runs[0].counts[case].classes:
        lines = [kind.points(table, case, label) for table in one.curves]
        points = (
            lines[0]
            if len(lines) == 1
            else (_GRID, np.mean([np.interp(_GRID, *line) for line in lines], axis=0))
        )
        curves.append(Curve(label, name, row, points, style))
    return curves


def _draw_metric(
    rows: Mapping[str, Sequence[Row | None]],
    styles: Mapping[str, Mapping[str, Any]],
    metric: str,
    about: str,
    setting: str,
    by_panel: Mapping[str, Mapping[int, Any]],
    paths: Sequence[Path],
) -> None:
    """Draw a line for each filter. `by_panel` gives each panel's values of the setting, by the index in `rows`."""
    starred = {name for name in rows if any(row and is_optimistic(row, metric) for row in rows[name])}
    title = f"{heading(metric)} {about}, with 95% intervals" + (
        ". * Fitted on dev, so optimistic" if starred else ""
    )
    with saved_figure(title, paths) as figure:
        for axes, values in zip(panels(figure, list(by_panel), 3.8), by_panel.values(), strict=True):
            is_numeric = all(type(value) in (int, float) for value in values.values())
            order = sorted(values, key=values.__getitem__) if is_numeric else list(values)
            places = _mark_values(axes, [values[at] for at in order], is_numeric)
            for index, (name, style) in enumerate(styles.items()):
                columns = (metric, f"ci_low_{metric}", f"ci_high_{metric}")
                figures, lows, highs = (
                    np.array([(rows[name][at] or {}).get(column) for at in order], float)
                    for column in columns
                )
                # Filters stand a little apart, so that their intervals do not hide each other.
                shifted = places + (index - (len(styles) - 1) / 2) * min(0.015, 0.1 / len(styles)) * max(
                    1, np.ptp(places)
                )
                line: dict[str, Any] = {**style, "marker": "o", "markersize": 4} | (
                    {} if is_numeric else {"linestyle": "none"}
                )
                axes.plot(shifted, figures, label=f"{name}*" if name in starred else name, **line)
                axes.vlines(shifted, lows, highs, color=style["color"], linewidth=1, alpha=0.6)
            axes.set(xlabel=printable(setting), ylabel=printable(heading(metric)))
            if axes is not figure.axes[0]:
                axes.sharey(figure.axes[0])
        figure.axes[0].autoscale(axis="y")
        shared_legend(figure)


def _mark_values(axes: "Axes", values: Sequence[Any], is_numeric: bool) -> Array:
    """Put the values on the x axis, and return their places. Numbers of unlike size get a logarithmic scale."""
    places = np.arange(len(values), dtype=float)
    if is_numeric and (span := values[-1] - values[0]):
        is_logarithmic = values[0] > 0 and values[-1] >= 10 * values[0]
        places = np.log(values) if is_logarithmic else np.array(values) / span
    texts = [f"{value:g}" if is_numeric else printable(str(value), 40) for value in values]
    is_crowded = sum(map(len, texts)) > 45
    axes.set_xticks(places, texts, rotation=30 if is_crowded else 0, ha="right" if is_crowded else "center")
    axes.margins(x=0.06 if is_numeric else 0.5 / len(values))
    return places
