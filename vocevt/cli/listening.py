"""Arguments and options of the commands that take recordings: `detect`, `review`, `count` and `cut`."""

from functools import partial
from pathlib import Path

import click

audio_argument = click.argument(
    "audio", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path)
)
events_option = click.option(
    "--events",
    "-e",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder that detect wrote, or one file of events.  [default: the files beside the audio]",
)
tier_option = click.option(
    "--tier",
    "tiers",
    multiple=True,
    metavar="NAME",
    help="Read events from this tier alone. Repeat it for several.",
)
track_option = partial(click.option, "--track", type=click.IntRange(min=1), metavar="N")
label_option = partial(click.option, "--label", "-l", "labels", multiple=True, metavar="KIND")
