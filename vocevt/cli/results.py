"""The commands that show finished runs."""

from pathlib import Path
from typing import Any

import click

from vocevt.cli.options import FOLDER, RUN_FOLDER, SPLIT, computes, wait_option

_FORMATS = {".csv": "csv", ".md": "markdown", ".tex": "latex"}


@click.command()
@click.argument("run", type=RUN_FOLDER)
@click.option(
    "--no-audio", is_flag=True, help="Leave out sounds and spectrograms, for a corpus that is private."
)
@click.option(
    "--mistakes",
    type=click.IntRange(0, 100),
    default=4,
    show_default=True,
    metavar="N",
    help="Show this many missed events, and as many false alarms, for each class.",
)
@wait_option
@computes
def report(run: Path, no_audio: bool, mistakes: int, wait: bool) -> None:
    """Write report.html and plots for a run, a score, a sweep or folds."""
    from vocevt.experiment.report import write_report

    click.echo(write_report(run, with_audio=not no_audio, n_mistakes=mistakes, wait=wait))


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=RUN_FOLDER)
@click.option(
    "--format",
    "-f",
    "kind",
    type=click.Choice(list(_FORMATS.values()), case_sensitive=False),
    help="Print the table in this format. By default only csv has every column.",
)
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write to this file; .csv, .md or .tex implies the format.",
)
@click.option(
    "--split",
    type=SPLIT,
    help="Show only this split. Dev is the tuning data, and all is a score's whole corpus.",
)
@click.option(
    "--filter", "filters", multiple=True, metavar="NAME", help="Show only this filter. Repeat it for several."
)
@click.option(
    "--baseline",
    metavar="RUN",
    help="Show gains over this run, named by its folder or label; by default over the first.",
)
@click.option(
    "--baseline-filter", metavar="NAME", help="Show gains over this filter; by default over each row's own."
)
@click.option(
    "--label", "labels", multiple=True, metavar="TEXT", help="Name a RUN. Give one for each, in order."
)
@click.option(
    "--columns",
    default="",
    metavar="A,B",
    help="Show these columns of metrics.csv, as in uaauc,f1_overlap50.",
)
@click.option(
    "--metric",
    metavar="COLUMN",
    help="Show gains in this column, and plot it; by default uaauc, the classes' mean area under the ROC curve.",
)
@click.option("--means", is_flag=True, help="Show means over seeds and folds, without their single runs.")
@click.option("--intervals", is_flag=True, help="Show each figure's 95% interval.")
@click.option(
    "--plots", type=FOLDER, metavar="DIR", help="Also draw plots across the runs, as PDF, PNG and SVG."
)
def compare(
    runs: tuple[Path, ...],
    kind: str | None,
    out: Path | None,
    columns: str,
    intervals: bool,
    **choices: Any,
) -> None:
    """Show several runs' metrics, and their gains over a baseline.

    A folder that holds a sweep or folds stands for the runs within it.
    """
    from vocevt.experiment.compare import compare as compare_folders
    from vocevt.report.comparison_table import ComparisonTable
    from vocevt.store.atomic import write_text
    from vocevt.store.tables import format_csv

    if out and not (kind := kind or _FORMATS.get(out.suffix.lower())):
        raise click.UsageError(f"Give --format, or end the name of {out} in one of {', '.join(_FORMATS)}.")
    names = [name.strip() for name in columns.split(",") if name.strip()]
    rows = compare_folders(runs, columns=names, **choices)
    if kind == "csv":
        text = format_csv(rows)
    else:
        table = ComparisonTable(rows, choices["metric"], names, means=choices["means"], intervals=intervals)
        text = {None: table.text, "markdown": table.markdown, "latex": table.latex}[kind]()
    if out:
        write_text(out, text)
    else:
        click.echo(text, nl=False)
