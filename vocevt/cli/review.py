"""The command that writes a page for checking events."""

from pathlib import Path

import click

from vocevt.cli.listening import audio_argument, events_option, label_option, tier_option
from vocevt.cli.options import computes
from vocevt.errors import InputError


@click.command()
@audio_argument
@events_option
@click.option(
    "--out",
    "-o",
    default="review.html",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="The page to write.",
)
@label_option(
    help="Show only this kind of event. Repeat it for several.  [default: all]",
)
@tier_option
@click.option(
    "--limit",
    default=500,
    show_default=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="Show only the N most doubtful.",
)
@computes
def review(
    audio: tuple[Path, ...],
    events: Path | None,
    out: Path,
    labels: tuple[str, ...],
    tiers: tuple[str, ...],
    limit: int,
) -> None:
    """Make a page for checking events by ear, the most doubtful first.

    Open the page in a browser; it needs no network. Accept, reject, relabel or trim each event, and stop when
    you like. Then save the table and put it with the detections, where cut and count find it.
    """
    from vocevt.events.labels import Labels
    from vocevt.report.review.page import describe_counts, write_review

    page = write_review(audio, events, out, Labels(labels, tiers), limit)
    click.echo(f"Wrote {click.format_filename(out)}: {describe_counts(page.n_events, page.n_near_misses)}")
    for note in page.notes:
        click.echo(note)
    if page.n_events or page.n_near_misses:
        click.echo(f"Open it in a browser. It saves {page.table_name}: put that {page.destination}.")
    if page.problems:
        raise InputError(page.problems)
