"""The commands that show finished runs."""

from pathlib import Path

import click

from vocevt.cli.options import RUN_FOLDER, computes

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
@computes
def report(run: Path, no_audio: bool, mistakes: int) -> None:
    """Write a run's report.html, and its plots."""
    from vocevt.experiment.report import write_report

    click.echo(write_report(run, with_audio=not no_audio, n_mistakes=mistakes))


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=RUN_FOLDER)
@click.option(
    "--format",
    "-f",
    "kind",
    type=click.Choice(list(_FORMATS.values()), case_sensitive=False),
    help="Print the table in this format. Only csv has every column.",
)
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write to this file; .csv, .md or .tex implies the format.",
)
@click.option("--split", type=click.Choice(["dev", "test"]), help="Show only dev (the tuning data) or test.")
@click.option(
    "--filter", "filters", multiple=True, metavar="NAME", help="Show only this filter. Repeat it for several."
)
@click.option(
    "--metric",
    default="uaauc",
    show_default=True,
    metavar="COLUMN",
    help="Show gains in this column of metrics.csv. uaauc is the classes' mean area under the ROC curve.",
)
def compare(
    runs: tuple[Path, ...],
    kind: str | None,
    out: Path | None,
    split: str | None,
    filters: tuple[str, ...],
    metric: str,
) -> None:
    """Show several runs' metrics, and their gains over the first.

    A folder that holds a sweep or folds stands for the runs within it.
    """
    from vocevt.experiment.compare import compare as compare_folders
    from vocevt.report.comparison_table import ComparisonTable
    from vocevt.store.atomic import write_text
    from vocevt.store.tables import format_csv

    if out and not (kind := kind or _FORMATS.get(out.suffix.lower())):
        raise click.UsageError(f"Give --format, or end the name of {out} in one of {', '.join(_FORMATS)}.")
    rows = compare_folders(runs, split, filters)
    if kind is None:
        ComparisonTable(rows, metric).show()
        return
    if kind == "csv":
        text = format_csv(rows)
    else:
        table = ComparisonTable(rows, metric)
        text = table.markdown() if kind == "markdown" else table.latex()
    if out:
        write_text(out, text)
    else:
        click.echo(text, nl=False)
