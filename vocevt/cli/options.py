"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

CONFIG_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
RUN_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
SPLIT = click.Choice(["all", "train", "dev", "test"])

jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Use N CPUs; by default all."
)
wait_option = click.option(
    "--wait", is_flag=True, help="If another job is using the folder, wait until it ends."
)
set_option = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a setting, as in model.trees=50."
)


def computes(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--jobs`, `--scheduler` and `--quiet`, and run the command with those workers."""

    @jobs_option
    @click.option("--scheduler", metavar="ADDRESS", help="Do the work on the Dask cluster at this address.")
    @click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
    @wraps(command)
    def with_workers(jobs: int | None, scheduler: str | None, quiet: bool, **options: Any) -> None:
        from vocevt.runtime.parallel import workers
        from vocevt.runtime.progress import log

        if quiet:
            log.setLevel("WARNING")
        with workers(jobs, scheduler):
            command(**options)

    return with_workers
