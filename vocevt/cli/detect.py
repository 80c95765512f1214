"""The command that finds events in new audio."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vocevt.cli.options import computes
from vocevt.errors import InputError

FORMATS = ("csv", "json", "textgrid", "eaf", "audacity")
"""The keys of `annotations.WRITERS`, which help must not wait to import."""

_ByClass = tuple[tuple[str | None, float], ...]


def _by_class(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> _ByClass:
    """Values for all classes come first, so that those for one class win."""
    parts = sorted((text.rpartition("=") for text in given), key=lambda own: bool(own[0]))
    return tuple((label or None, click.FLOAT(number, option)) for label, _, number in parts)


def _rule_option(flag: str, field: str, unit: str, summary: str) -> Callable[[Any], Any]:
    return click.option(
        flag, field, multiple=True, callback=_by_class, metavar=f"[CLASS=]{unit}", help=summary
    )


@click.command()
@click.argument("audio", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option(
    "--out",
    "-o",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder for the outputs.",
)
@click.option(
    "--model",
    "-m",
    "run",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="RUN",
    help="A run's folder; by default the starter detector.",
)
@click.option(
    "--format",
    "-f",
    "formats",
    multiple=True,
    type=click.Choice(FORMATS, case_sensitive=False),
    help="Of the events; csv by default. Repeat it for several.",
)
@click.option(
    "--add-tiers", is_flag=True, help="Write a copy of the TextGrid beside the audio, with tiers added."
)
@click.option("--posteriors", is_flag=True, help="Also write each frame's posteriors.")
@click.option("--clips", is_flag=True, help="Also write each event as a sound file.")
@click.option("--timeline", is_flag=True, help="Also draw each recording's posteriors and events.")
@click.option(
    "--channel",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use this channel, counted from 1, and not the mix.",
)
@click.option("--each-channel", is_flag=True, help="Treat each channel apart, as for a two-sided call.")
@click.option("--filter", "filter_name", metavar="NAME", help="Another of the run's filters, or raw.")
@_rule_option("--threshold", "threshold", "P", "An event must reach this posterior.")
@_rule_option("--low-threshold", "low_threshold", "P", "An event lasts while its posterior is at least this.")
@_rule_option("--max-gap", "max_gap_s", "SECONDS", "Bridge gaps up to this long.")
@_rule_option("--min-duration", "min_duration_s", "SECONDS", "Drop shorter events.")
@computes
def detect(
    audio: tuple[Path, ...],
    out: Path,
    run: Path | None,
    formats: tuple[str, ...],
    add_tiers: bool,
    posteriors: bool,
    clips: bool,
    timeline: bool,
    channel: int | None,
    each_channel: bool,
    filter_name: str | None,
    **rules: _ByClass,
) -> None:
    """Find events in audio files, or in all audio within folders.

    The thresholds, the gap and the duration were tuned on dev for each class. An option overrides one for all
    classes, as in --threshold 0.4, or for one, as in --threshold laughter=0.4.
    """
    from vocevt.detection.batch import detect_files, plan_jobs
    from vocevt.detection.detector import Detector
    from vocevt.detection.outputs import Outputs
    from vocevt.report.timeline import draw_timeline

    if channel and each_channel:
        raise click.UsageError("Give --channel or --each-channel, not both.")
    formats = tuple(dict.fromkeys(formats + ("textgrid",) * add_tiers)) or ("csv",)
    # Through a folder that is not made yet, ".." would hide the files that must not be replaced.
    folder = out.resolve() if ".." in out.parts else out.absolute()
    outputs = Outputs(folder, formats, add_tiers, posteriors, clips, draw_timeline if timeline else None)
    problems: list[str] = []
    if not (jobs := plan_jobs(audio, outputs, problems)):  # before the starter downloads its weights
        raise InputError(dict.fromkeys(problems))
    detector = Detector.load(run, filter_name)
    for field in ("threshold", "low_threshold", "max_gap_s", "min_duration_s"):
        for label, value in rules[field]:
            detector = detector.overridden(label, **{field: value})
    tally = detect_files(detector, jobs, outputs, channel=channel and channel - 1, each_channel=each_channel)
    if tally.n_files:
        files = f"{tally.n_files} file{'s' * (tally.n_files > 1)} ({tally.duration_s / 60:.1f} min)"
        click.echo(
            f"{out}: {', '.join(f'{tally.n_events[name]} {name}' for name in detector.classes)} in {files}"
        )
    if problems := problems + tally.problems:
        raise InputError(dict.fromkeys(problems))
