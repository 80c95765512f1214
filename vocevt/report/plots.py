"""The plots of a run. Each function draws the rows of one table, and saves the plot to `paths`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vocevt.arrays import Array
from vocevt.frames import FRAME_RATE
from vocevt.report.figures import (
    INK,
    MUTED,
    class_panels,
    colour,
    panels,
    plain_style,
    printable,
    saved_figure,
    shared_legend,
)
from vocevt.store.tables import Row

_N_FEATURES = 15
_AXES = {
    "false_positive_rate": "False positive rate",
    "recall": "Recall",
    "precision": "Precision",
    "dev_uaauc": "UAAUC on dev",
    "train_loss": "Training loss",
}


@dataclass(frozen=True)
class CurveKind:
    name: str
    title: str
    x: str
    y: str
    """Both are columns of `curves.csv`."""
    area: str
    """The metric that is the area under the curve."""

    def points(self, table: Sequence[Row], case: tuple[str, str], label: str) -> tuple[Array, Array]:
        """Take one class's curve under a split and filter from `curves.csv`."""
        rows = [row for row in table if (row["split"], row["filter"], row["class"]) == (*case, label)]
        return np.array([row[self.x] for row in rows]), np.array([row[self.y] for row in rows])


CURVES = (
    CurveKind("roc", "ROC curves", "false_positive_rate", "recall", "auc"),
    CurveKind("precision-recall", "Precision and recall", "recall", "precision", "ap"),
)


@dataclass(frozen=True)
class Curve:
    label: str
    """Its class."""
    name: str
    row: Row
    """The metrics of its run, split and filter."""
    points: tuple[Array, Array]
    style: Mapping[str, Any]

    def legend(self, kind: CurveKind) -> str:
        area, star = self.row[f"{kind.area}_{self.label}"], "*" if self.row["fitted_on_dev"] else ""
        return f"{kind.area.upper()} {area:.3f}{star}  {printable(self.name, 45)}"


def draw_importance(rows: Sequence[Row], kind: str, top: int | None, paths: Sequence[Path]) -> None:
    """Draw each class's ranking. `kind` is the column of names, feature or group; `top` is selection's cut-off."""
    errors_note = "" if rows[0]["standard_error"] is None else ", with standard errors"
    with saved_figure(f"The most important {kind}s on dev{errors_note}", paths) as figure:
        for index, axes, table in class_panels(figure, rows, 4):
            shown = table[table["rank"] <= _N_FEATURES]
            errors = shown["standard_error"].astype(float).fillna(0)
            bars = axes.barh(
                shown["rank"], shown["importance"], 0.7, color=colour(index), xerr=errors, ecolor=INK
            )
            if top is not None and top < len(shown):
                for bar in bars[top:]:
                    bar.set_alpha(0.35)
                axes.axhline(top + 0.5, color=INK, linestyle="--", linewidth=1)
                place = axes.get_yaxis_transform()
                axes.text(1, top + 0.4, f"cut-off: top {top}", transform=place, ha="right", va="bottom")
            axes.set_yticks(shown["rank"], [printable(name, 32) for name in shown[kind]])
            axes.set(xlabel="AUC lost when permuted", ylim=(len(shown) + 0.6, 0.4))
            axes.locator_params("x", nbins=5)
            axes.grid(False, axis="y")


def draw_weights(name: str, rows: Sequence[Row], paths: Sequence[Path]) -> None:
    """Draw a filter's weights over time. A filter that reads several classes gets a line for each `input`."""
    rows = [{"input": "", **row} for row in rows]
    inputs = list(dict.fromkeys(row["input"] for row in rows))
    reach_s = 1.1 * (max(abs(row["offset_frames"]) for row in rows) + 1) / FRAME_RATE
    with saved_figure(f"The shape of the filter {name}", paths) as figure:
        for index, axes, table in class_panels(figure, rows, 2.3):
            axes.axhline(0, color=MUTED, linewidth=0.8)
            for source, line in table.groupby("input", sort=False):
                offsets = line["offset_frames"].tolist()
                times = [offset / FRAME_RATE for offset in (offsets[0] - 1, *offsets, offsets[-1] + 1)]
                style = "steps-mid" if line["weight"].nunique() == 1 else "default"
                look = plain_style(inputs.index(source)) if source else {"color": colour(index)}
                axes.plot(times, [0, *line["weight"], 0], label=source or None, drawstyle=style, **look)
            axes.set(xlabel="Time from the frame (s)", ylabel="Weight", xlim=(-reach_s, reach_s))
            axes.locator_params(nbins=6)
        if any(inputs):
            shared_legend(figure)


def draw_search(name: str, rows: Sequence[Row], paths: Sequence[Path]) -> None:
    with saved_figure(f"The search for the filter {name}", paths) as figure:
        for _, axes, table in class_panels(figure, rows, 2.7):
            best, mean = table["best"].tolist(), table["mean"].tolist()
            axes.plot(table["generation"], best, color=INK, label="best so far")
            axes.plot(table["generation"], mean, color=MUTED, linestyle="--", label="population's mean")
            # The first, random generations lie far below, and would flatten all the rest.
            span = max(best[-1] - min(best[0], mean[len(mean) // 4]), 1e-4)
            axes.set(xlabel="Generation", ylabel="AUC on dev (optimistic)")
            axes.set_ylim(best[-1] - 1.3 * span, best[-1] + span / 10)
        shared_legend(figure)


def draw_curves(curves: Sequence[Curve], kind: CurveKind, title: str, paths: Sequence[Path]) -> None:
    """Draw a panel for each class, with a legend below it that gives the area under each curve."""
    by_class: dict[str, list[Curve]] = {}
    for curve in curves:
        by_class.setdefault(curve.label, []).append(curve)
    if any(curve.row["fitted_on_dev"] for curve in curves):
        title += ". * Fitted on dev, so optimistic"
    with saved_figure(title, paths) as figure:
        height = 3.8 + 0.19 * max(map(len, by_class.values()))
        for axes, shown in zip(panels(figure, list(by_class), height), by_class.values(), strict=True):
            lines = [axes.plot(*curve.points, linewidth=1.2, **curve.style)[0] for curve in shown]
            axes.set(xlabel=_AXES[kind.x], ylabel=_AXES[kind.y], xlim=(-0.01, 1), ylim=(0, 1.01))
            legends = [curve.legend(kind) for curve in shown]
            axes.legend(lines, legends, loc="upper left", bbox_to_anchor=(0, -0.16), borderaxespad=0)


def draw_training(rows: Sequence[Row], paths: Sequence[Path]) -> None:
    """Draw each further column against the first."""
    x, *columns = rows[0]
    steps, marker = [row[x] for row in rows], "o" if len(rows) <= 40 else ""
    with saved_figure(
        "Training. Whatever is chosen by these dev figures scores too well on dev.", paths
    ) as figure:
        figure.set_size_inches(max(6.5, 5 * len(columns)), 3)
        for axes, y in zip(figure.subplots(1, len(columns), squeeze=False).flat, columns, strict=True):
            axes.plot(steps, [row[y] for row in rows], color=INK, marker=marker, markersize=3)
            axes.set(xlabel=x.capitalize(), ylabel=_AXES.get(y, y))
            if x == "cost":
                axes.set_xscale("log")
                axes.set_xticks(steps, [f"{cost:g}" for cost in steps])
                axes.minorticks_off()
            else:
                axes.locator_params("x", integer=True)
