"""The command that removes events from recordings."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vocevt.cli.listening import audio_argument, events_option, label_option, tier_option, track_option
from vocevt.cli.options import FOLDER, computes
from vocevt.errors import InputError

if TYPE_CHECKING:
    from vocevt.editing.outputs import Edited

_N_NAMED = 10


@click.command()
@audio_argument
@events_option
@click.option(
    "--out", "-o", required=True, type=FOLDER, metavar="DIR", help="The folder for the edited copies."
)
@label_option(
    help="Cut this kind of event, or any label in your files. Repeat it for several.  [default: filler]",
)
@click.option("--mute", is_flag=True, help="Silence the events, and keep the recording's length.")
@click.option("--checked-only", is_flag=True, help="Leave in the detections that nobody has checked.")
@tier_option
@track_option(help="Edit this audio track, counted from 1.  [default: the one that detect heard]")
@computes
def cut(
    audio: tuple[Path, ...],
    events: Path | None,
    out: Path,
    labels: tuple[str, ...],
    mute: bool,
    checked_only: bool,
    tiers: tuple[str, ...],
    track: int | None,
) -> None:
    """Remove fillers or other events from recordings.

    \b
    vocevt detect talk.mp3 --out found
    vocevt cut talk.mp3 --events found --out clean

    This writes clean/talk.mp3, and clean/talk.times.csv with the old and the new time of each stretch. For a video
    it writes an edit list to import into your video editor, and the edited sound. The input is never changed.
    """
    from vocevt.editing.batch import cut_files

    problems: list[str] = []
    results = cut_files(
        audio,
        events,
        out,
        problems,
        labels=labels,
        tiers=tiers,
        mute=mute,
        checked_only=checked_only,
        track=track,
    )
    for edited in results[:_N_NAMED]:
        click.echo(_describe(edited, out, mute=mute))
    if len(results) > _N_NAMED:
        n_events = sum(edited.n_cut + edited.n_muted for edited in results)
        n_unchecked = sum(edited.n_unchecked for edited in results)
        click.echo(f"and {len(results) - _N_NAMED} more. In all, {_events(n_events, n_unchecked)}.")
    if problems:
        raise InputError(dict.fromkeys(problems))


def _describe(edited: "Edited", out: Path, *, mute: bool) -> str:
    from vocevt.text.strings import escape

    def shown(path: Path) -> str:
        return escape(str(out / path.relative_to(out.resolve())))

    name, events_file = escape(edited.source.name), escape(str(edited.events))
    if n_events := edited.n_cut + edited.n_muted:
        lines = [
            f"{name}: {'muted' if mute else 'cut'} {_events(n_events, edited.n_unchecked)} from {events_file}"
        ]
    else:
        lines = [f"{name}: nothing to {'mute' if mute else 'cut'} in {events_file}, so the copy is unchanged"]
    if edited.n_muted and not mute:
        lines.append(f"  Muted in their own channel instead, since another is talking: {edited.n_muted}")
    length = _clock(edited.new_duration_s)
    if edited.n_cut:
        length += f", {edited.old_duration_s - edited.new_duration_s:.1f} s shorter"
    lines.append(f"  Wrote {shown(edited.output)} ({length}) and {shown(edited.times)}")
    lines += [
        f"  Wrote {shown(path)}: import it at {edited.frame_rate:.5g} frames a second" for path in edited.edls
    ]
    return "\n".join(lines)


def _events(n_events: int, n_unchecked: int) -> str:
    checked = {0: "checked", n_events: "not checked"}.get(n_unchecked, f"{n_unchecked} not checked")
    return f"{n_events} event{'' if n_events == 1 else 's'} ({checked})"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
