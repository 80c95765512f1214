"""A run's `reports/plots/`. Each `plot_` function draws what is missing, and returns the SVG files by name.

Plots are separate stages: they are removed with their data, and no other stage needs them.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from vocevt.experiment.config import Config, SelectSettings
from vocevt.experiment.plan import METRICS_STAGE
from vocevt.filters.stored import load_filter
from vocevt.report.figures import filter_style
from vocevt.report.plots import (
    CURVES,
    Curve,
    draw_curves,
    draw_importance,
    draw_search,
    draw_training,
    draw_weights,
)
from vocevt.report.results import is_synthetic, read_table
from vocevt.report.tables import mark_synthetic
from vocevt.store.keys import key_of
from vocevt.store.run import RunFolder, Stage
from vocevt.store.tables import Row

_VERSION = 3
_Draw = Callable[[Sequence[Path]], None]


def plot_filter(folder: RunFolder, name: str) -> dict[str, Path]:
    tables = load_filter(folder.path / "filters", name).tables()
    kinds = (("filter", draw_weights, "weights"), ("search", draw_search, "fitness"))
    plots = {
        f"{kind}-{name}": partial(draw, name, tables[table]) for kind, draw, table in kinds if table in tables
    }
    return _draw(folder, f"filter-{name}", plots)


def plot_importance(folder: RunFolder, config: Config) -> dict[str, Path]:
    top, reports = (config.select or SelectSettings()).top, folder.path / "reports"
    plots = {"importance": partial(draw_importance, read_table(reports / "importance.csv"), "feature", top)}
    if (groups := reports / "importance_groups.csv").exists():
        plots["importance-groups"] = partial(draw_importance, read_table(groups), "group", None)
    return _draw(folder, "importance", plots, top)


def plot_curves(folder: RunFolder, metrics: Sequence[Row]) -> dict[str, Path]:
    reports, plots = folder.path / "reports", {}
    table = read_table(reports / "curves.csv")
    for split, kind in product(dict.fromkeys(row["split"] for row in metrics), CURVES):
        curves = [
            Curve(
                label,
                row["filter"],
                row,
                kind.points(table, (split, row["filter"]), label),
                filter_style(at),
            )
            for at, row in enumerate(row for row in metrics if row["split"] == split)
            for label in dict.fromkeys(point["class"] for point in table)
        ]
        frames = "all frames" if split == "all" else f"the {split} split's frames"
        title = mark_synthetic(f"{kind.title} of {frames}", is_synthetic(reports))
        if metrics[0].get("split_by_time"):
            title += " (split by time)"
        plots[f"{kind.name}-{split}"] = partial(draw_curves, curves, kind, title)
    return _draw(folder, METRICS_STAGE, plots)


def plot_training(folder: RunFolder) -> dict[str, Path]:
    path = folder.path / "reports" / "training.csv"
    rows = read_table(path) if path.exists() else []
    return _draw(folder, "model", {"training": partial(draw_training, rows)} if rows else {})


def built_on(name: str, key: str, files: tuple[str, ...], *sources: str) -> Stage:
    """Make a stage of `report` that is removed when one of the stages named in `sources` is redone."""
    return Stage(name, key, "report", files, tuple(Stage(source, "", "", ()) for source in sources))


def _draw(
    folder: RunFolder, source: str, plots: Mapping[str, _Draw], settings: object = None
) -> dict[str, Path]:
    files = {name: [f"reports/plots/{name}.{kind}" for kind in ("png", "svg")] for name in plots}
    patterns = tuple(path for paths in files.values() for path in paths)
    stage = built_on(f"plots-{source}", key_of(_VERSION, settings), patterns, source)
    if plots and not folder.is_current(stage):
        with folder.making(stage, why="these plots are drawn anew"):
            for name, draw in plots.items():
                draw([folder.path / path for path in files[name]])
    return {name: folder.path / svg for name, (_, svg) in files.items()}
