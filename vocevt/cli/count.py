"""The command that counts events."""

from pathlib import Path
from typing import Literal

import click

from vocevt.cli.listening import audio_argument, events_option, label_option, tier_option
from vocevt.cli.options import computes
from vocevt.errors import InputError

_MOST_ROWS_BESIDE_FILE = 60


@click.command()
@audio_argument
@events_option
@click.option(
    "--by",
    type=click.Choice(["recording", "speaker"]),
    help="Give rows for each recording or for each speaker.  [default: recording]",
)
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    metavar="FILE.csv",
    help="Also write the table as CSV; - prints only that.",
)
@label_option(
    help="Count only this kind of event, or any label in your files. Repeat it for several.",
)
@tier_option
@click.option(
    "--speaker",
    metavar="RULE",
    help='Who speaks: channel, participant, folder, a part of the name like "word 2", or a regular expression.',
)
@click.option(
    "--turns",
    type=click.Path(path_type=Path),
    metavar="RTTM",
    help="Take the speakers from the turns in this file, or in this folder's files.",
)
@click.option(
    "--turns-tier",
    "turns_tiers",
    multiple=True,
    metavar="NAME",
    help="Take the turns from this tier, whose labels name the speakers, or from one tier for each speaker.",
)
@click.option(
    "--status", "with_status", is_flag=True, help="Add a column to the CSV that says what was checked."
)
@computes
def count(
    audio: tuple[Path, ...],
    events: Path | None,
    by: Literal["recording", "speaker"] | None,
    out: Path | None,
    labels: tuple[str, ...],
    tiers: tuple[str, ...],
    speaker: str | None,
    turns: Path | None,
    turns_tiers: tuple[str, ...],
    with_status: bool,
) -> None:
    """Count events, with their rates and durations.

    \b
    vocevt detect interviews --out found
    vocevt count interviews --events found --out counts.csv

    It reads detections and corrected files alike, and says which it counted. With turns, each speaker's rate is
    per minute of their own talk.
    """
    from vocevt.counting.tally import count_files
    from vocevt.report.counts import describe_counts, format_counts, format_counts_csv, refuse_to_replace
    from vocevt.store.atomic import write_text

    if out:
        refuse_to_replace(out)
    problems: list[str] = []
    counts = count_files(
        audio,
        events,
        problems,
        by=by,
        labels=labels,
        tiers=tiers,
        speaker=speaker,
        turns=turns,
        turns_tiers=turns_tiers,
    )
    if counts.rows and out == Path("-"):
        click.echo(format_counts_csv(counts, with_status=with_status), nl=False)
        click.echo(describe_counts(counts), err=True)
    elif counts.rows:
        if out:
            write_text(out, format_counts_csv(counts, with_status=with_status))
        click.echo(format_counts(counts, totals_only=bool(out) and len(counts.rows) > _MOST_ROWS_BESIDE_FILE))
        if out:
            click.echo(f"Wrote {click.format_filename(out)}")
    if problems:
        raise InputError(dict.fromkeys(problems))
