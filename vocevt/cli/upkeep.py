"""The commands for the cache, the compiled kernels and the examples."""

from pathlib import Path

import click

from vocevt.cli.options import FOLDER, jobs_option


@click.command()
@click.argument("folder", type=FOLDER, default=".vocevt-cache")
@click.option(
    "--prune",
    "days",
    type=click.FloatRange(min=0),
    metavar="DAYS",
    help="First remove the features that no run has used for this long; 0 removes all.",
)
def cache(folder: Path, days: float | None) -> None:
    """Show or prune the cached features in FOLDER. By default that is .vocevt-cache."""
    from vocevt.features.usage import list_uses, prune
    from vocevt.report.tables import print_table

    if days is not None:
        n_entries, n_bytes = prune(folder, days)
        click.echo(f"Removed the features of {n_entries} recordings, {n_bytes / 1e6:.0f} MB.")
    if rows := list_uses(folder):
        print_table(str(folder), rows)
    else:
        click.echo(f"{folder} holds no features.")


@click.command("compile")
@jobs_option
def compile_kernels(jobs: int | None) -> None:
    """Compile all inner loops now, so that no later command waits for that.

    They are kept beside the installed code, or in the folder that NUMBA_CACHE_DIR names, for each kind of CPU.
    """
    from vocevt.experiment.compiling import compile_all
    from vocevt.runtime.parallel import workers

    with workers(jobs):
        compile_all()
    click.echo("All is compiled for this machine's CPU.")


@click.command()
@click.argument("folder", type=FOLDER, default=".")
@click.option(
    "--clips",
    type=click.IntRange(3, 9999),
    default=160,
    show_default=True,
    metavar="N",
    help="Make this many clips of 11 s.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Make another corpus, with other voices.",
)
def examples(folder: Path, clips: int, seed: int) -> None:
    """Write the example configs and a synthetic demo corpus.

    They go to configs/ and data/demo/ in FOLDER, by default the working directory. Existing files are kept.
    """
    from vocevt.experiment.examples import write_examples

    for path, is_new in write_examples(folder, clips, seed).items():
        click.echo(f"Wrote {path}" if is_new else f"Kept {path}, which already exists")
