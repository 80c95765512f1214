"""The commands that look at a corpus."""

from pathlib import Path
from typing import Literal

import click

from vocevt.cli.options import CONFIG_FILE, computes, set_option
from vocevt.errors import InputError


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--speaker",
    metavar="RULE",
    help="Who speaks, such as folder or 'word 2'. Where in doubt, init lists rules.",
)
@click.option(
    "--method",
    type=click.Choice(["whisper", "forest"]),
    help="By default it suits the corpus. whisper is more accurate; forest needs no download.",
)
def init(folder: Path, speaker: str | None, method: Literal["whisper", "forest"] | None) -> None:
    """Print a config for the corpus in FOLDER."""
    from vocevt.drafting.draft import draft_config

    click.echo(draft_config(folder, speaker, method).encode(errors="surrogateescape"), nl=False)


@click.command()
@click.argument("config", type=CONFIG_FILE)
@set_option
@computes
def check(config: Path, overrides: tuple[str, ...]) -> None:
    """Show what the corpus holds, and list its problems."""
    from vocevt.experiment.check import check as check_config
    from vocevt.experiment.config import load_config
    from vocevt.report.tables import print_table

    found = check_config(load_config(config, overrides))
    for title, rows in found.tables.items():
        print_table(title, rows, digits=2)
    for note in found.notes:
        click.echo(f"Note: {note}")
    if found.problems:
        raise InputError(found.problems)
    click.echo("No problems found.")
