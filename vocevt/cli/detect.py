"""The command that finds events in new audio."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vocevt.annotations import WRITERS
from vocevt.cli.options import FOLDER, RUN_FOLDER, computes
from vocevt.errors import InputError

_ByClass = tuple[tuple[str | None, float], ...]


def _by_class(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> _ByClass:
    """Parse each [CLASS=]NUMBER. Values for all classes are put first, so that those for one class win."""
    parts = sorted((text.rpartition("=") for text in given), key=lambda part: bool(part[0]))
    return tuple((label or None, click.FLOAT(number, option)) for label, _, number in parts)


def _rule_option(flag: str, field: str, unit: str, summary: str) -> Callable[[Any], Any]:
    return click.option(
        flag, field, multiple=True, callback=_by_class, metavar=f"[CLASS=]{unit}", help=summary
    )


@click.command()
@click.argument("audio", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path))
@click.option("--out", "-o", required=True, type=FOLDER, metavar="DIR", help="The folder for the outputs.")
@click.option(
    "--model",
    "-m",
    "run",
    type=RUN_FOLDER,
    metavar="RUN",
    help="Use the model trained in this run folder, not the built-in starter detector.",
)
@click.option(
    "--format",
    "-f",
    "formats",
    multiple=True,
    type=click.Choice(sorted(WRITERS), case_sensitive=False),
    help="The file format of the events; csv by default. Repeat it for several.",
)
@click.option(
    "--add-tiers", is_flag=True, help="Copy each recording's TextGrid to DIR, with the events as new tiers."
)
@click.option("--posteriors", is_flag=True, help="Also write the posteriors of every frame.")
@click.option("--clips", is_flag=True, help="Also write each event as a sound file.")
@click.option("--timeline", is_flag=True, help="Also draw each recording's posteriors and events.")
@click.option(
    "--channel",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use only this channel, counted from 1. By default all are mixed.",
)
@click.option("--each-channel", is_flag=True, help="Analyse each channel separately, as for a phone call.")
@click.option(
    "--filter", "filter_name", metavar="NAME", help="Smooth with this filter of the run; raw for none."
)
@_rule_option(
    "--threshold", "threshold", "P", "How sure it must be, from 0 to 1. Raise it for fewer false alarms."
)
@_rule_option(
    "--low-threshold",
    "low_threshold",
    "P",
    "An event lasts while it is this sure. Lower it for longer events.",
)
@_rule_option("--max-gap", "max_gap_s", "SECONDS", "Join events that are at most this far apart.")
@_rule_option("--min-duration", "min_duration_s", "SECONDS", "Drop events that are shorter than this.")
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

    For every 10 ms frame, the model gives each class (such as laughter) a posterior: how sure it is, from 0 to
    1. Two thresholds, a gap and a duration turn posteriors into events. The model comes with tuned values.
    Change one for all classes, as in --threshold 0.4, or for one class, as in --threshold laughter=0.4.
    """
    from vocevt.detection.batch import detect_files, plan_jobs
    from vocevt.detection.detector import Detector
    from vocevt.detection.outputs import Outputs
    from vocevt.report.timeline import draw_timeline

    if channel and each_channel:
        raise click.UsageError("Give --channel or --each-channel, not both.")
    if add_tiers:
        formats += ("textgrid",)
    formats = tuple(dict.fromkeys(formats)) or ("csv",)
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
    done = detect_files(detector, jobs, outputs, channel=channel and channel - 1, each_channel=each_channel)
    if done.n_files:
        counts = ", ".join(f"{done.n_events[name]} {name}" for name in detector.classes)
        files = "1 file" if done.n_files == 1 else f"{done.n_files} files"
        click.echo(f"{out}: {counts} in {files} ({done.duration_s / 60:.1f} min)")
    if problems := problems + done.problems:
        raise InputError(dict.fromkeys(problems))
