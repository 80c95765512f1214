"""The command that finds events in new audio."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vocevt.annotations import WRITERS
from vocevt.cli.listening import audio_argument, label_option, track_option
from vocevt.cli.options import FOLDER, RUN_FOLDER, computes
from vocevt.errors import InputError

_ByClass = tuple[tuple[str | None, float], ...]
_N_NAMED = 10


def _by_class(_context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> _ByClass:
    """Parse each [KIND=]NUMBER. Values for all classes are put first, so that those for one class win."""
    parts = sorted((text.rpartition("=") for text in given), key=lambda part: bool(part[0]))
    return tuple((label or None, click.FLOAT(number, option)) for label, _, number in parts)


def _model(context: click.Context, option: click.Parameter, given: str | None) -> object:
    """Check that the run's folder exists, unless the larger starter is meant."""
    if given is None:
        return None
    return Path(given) if given == "large" else RUN_FOLDER.convert(given, option, context)


def _starter_rules() -> dict[str, dict[str, float]]:
    """Read the starter's rule for each class as plain JSON, since loading the detector would slow the help."""
    stored = json.loads((Path(__file__).parents[1] / "starter/filters/decoding/rules.json").read_bytes())
    return dict(stored["filters"][stored["detect_filter"]]["rules"])


def _rule_option(flag: str, field: str, unit: str, summary: str) -> Callable[[Any], Any]:
    defaults = ", ".join(f"{label} {round(rule[field], 2):g}" for label, rule in _starter_rules().items())
    return click.option(
        flag,
        field,
        multiple=True,
        callback=_by_class,
        metavar=f"[KIND=]{unit}",
        help=f"{summary}  [default: {defaults}]",
    )


@click.command()
@audio_argument
@click.option(
    "--out",
    "-o",
    default="found",
    show_default=True,
    type=FOLDER,
    metavar="DIR",
    help="The folder for the results.",
)
@label_option(
    help=f"Find only this kind of event. Repeat it for several.  [default: {', '.join(_starter_rules())}]",
)
@click.option(
    "--format",
    "-f",
    "formats",
    multiple=True,
    type=click.Choice(sorted(WRITERS), case_sensitive=False),
    help="csv opens in a spreadsheet, audacity as labels in Audacity, textgrid in Praat and eaf in ELAN; "
    "srt and vtt are subtitles. Repeat it for several.  [default: csv]",
)
@click.option("--clips", is_flag=True, help="Also save each event as a sound file, to listen to.")
@click.option(
    "--margin",
    "margin_s",
    type=click.FloatRange(0, 3600),
    metavar="SECONDS",
    help="Save clips with this much sound before and after each event.  [default: 0]",
)
@click.option("--timeline", is_flag=True, help="Also draw a picture of where the events are.")
@click.option("--posteriors", is_flag=True, help="Also write how sure it is at every 10 ms.")
@click.option(
    "--add-tiers",
    is_flag=True,
    help="Copy each recording's TextGrid or EAF file to DIR, with the events as new tiers.",
)
@click.option("--scores", is_flag=True, help="In TextGrid and EAF files, end each label with its score.")
@track_option(
    help="Listen to this audio track of a video, counted from 1.  [default: the one that a player plays]",
)
@click.option(
    "--channel",
    type=click.IntRange(min=1),
    metavar="N",
    help="Listen to this channel alone: 1 is left, 2 is right.  [default: all, mixed]",
)
@click.option("--each-channel", is_flag=True, help="Treat each channel separately, as for host and guest.")
@_rule_option(
    "--threshold",
    "threshold",
    "P",
    "How sure it must be, from 0 to 1. Raise it for fewer false alarms, lower it to miss fewer.",
)
@_rule_option(
    "--low-threshold",
    "low_threshold",
    "P",
    "An event lasts while it is this sure. Lower it for longer events.",
)
@_rule_option("--max-gap", "max_gap_s", "SECONDS", "Join events that are at most this far apart.")
@_rule_option("--min-duration", "min_duration_s", "SECONDS", "Drop events that are shorter than this.")
@click.option(
    "--model",
    "-m",
    "run",
    callback=_model,
    metavar="large|RUN",
    help="large finds more fillers than the built-in detector, but downloads 1 GB and takes two to three times as "
    "long. Or name the run folder of a model that you trained.",
)
@click.option(
    "--filter", "filter_name", metavar="NAME", help="Smooth with this filter of the model; raw for none."
)
@computes
def detect(
    audio: tuple[Path, ...],
    out: Path,
    labels: tuple[str, ...],
    track: int | None,
    run: Path | None,
    formats: tuple[str, ...],
    add_tiers: bool,
    posteriors: bool,
    scores: bool,
    clips: bool,
    margin_s: float | None,
    timeline: bool,
    channel: int | None,
    each_channel: bool,
    filter_name: str | None,
    **rules: _ByClass,
) -> None:
    """Find laughter and fillers (um, uh) in recordings or folders.

    For talk.mp3 it writes found/talk.csv, with the start and end of each event in seconds. You can run it
    again at any time: it never replaces a file that you corrected, or the result for another recording.

    Change a value for all kinds of event, as in --threshold 0.4, or for one, as in --threshold laughter=0.4.
    The defaults below are those of the built-in detector; a model that you trained brings its own.
    """
    from vocevt.detection.batch import Reading, detect_files, plan_jobs
    from vocevt.detection.detector import Detector
    from vocevt.detection.outputs import Outputs
    from vocevt.report.timeline import draw_timeline

    if channel and each_channel:
        raise click.UsageError("Give --channel or --each-channel, not both.")
    if margin_s is not None and math.isnan(margin_s):
        raise click.UsageError("Give --margin a number of seconds.")
    if add_tiers:
        formats += ("textgrid",)
    formats = tuple(dict.fromkeys(formats)) or ("csv",)
    # Through a folder that is not made yet, ".." would hide the files that must not be replaced.
    folder = out.resolve() if ".." in out.parts else out.absolute()
    outputs = Outputs(
        folder,
        formats,
        add_tiers=add_tiers,
        posteriors=posteriors,
        clips=clips or margin_s is not None,
        draw_timeline=draw_timeline if timeline else None,
        labels=labels,
        scores=scores,
        clip_margin_s=margin_s or 0.0,
    )
    problems: list[str] = []
    if not (jobs := plan_jobs(audio, outputs, problems)):  # before the starter downloads its weights
        raise InputError(dict.fromkeys(problems))
    detector = Detector.load(run, filter_name)
    for field in ("threshold", "low_threshold", "max_gap_s", "min_duration_s"):
        for label, value in rules[field]:
            detector = detector.overridden(label, **{field: value})
    done = detect_files(detector, jobs, outputs, Reading(track, channel and channel - 1, each_channel))
    if done.n_files:
        counts = ", ".join(f"{done.n_events[name]} {name}" for name in outputs.wanted(detector.classes))
        files = "1 file" if done.n_files == 1 else f"{done.n_files} files"
        click.echo(f"{out}: {counts} in {files} ({done.duration_s / 60:.1f} min)")
        for path in sorted(done.paths)[:_N_NAMED]:
            click.echo(f"Wrote {click.format_filename(out / path.relative_to(folder))}")
        if len(done.paths) > _N_NAMED:
            click.echo(f"and {len(done.paths) - _N_NAMED} more")
    if problems := problems + done.problems:
        raise InputError(dict.fromkeys(problems))
