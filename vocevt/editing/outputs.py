"""The files that `cut` writes for one recording."""

import shutil
from collections import deque
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from vocevt import audio
from vocevt.audio.encoding import wav_like, write_sound
from vocevt.audio.source import Source, describe
from vocevt.detection.replacing import Drafts, has_valid_receipt
from vocevt.editing.edl import format_edls
from vocevt.editing.rendering import Rendering
from vocevt.editing.times import COLUMNS, TimeMap
from vocevt.errors import InputError
from vocevt.events.recording import Event, Recording
from vocevt.runtime.progress import log
from vocevt.store.refusals import refusal
from vocevt.store.tables import format_csv


class Edited(NamedTuple):
    """What `cut` made of one recording."""

    source: Path
    output: Path
    """The edited sound; of a video that was muted, the video."""
    times: Path
    """The table from old times to new."""
    edls: tuple[Path, ...]
    """Of a video that was cut: one list for every 999 clips."""
    frame_rate: float | None
    events: Path
    """The file that the events were read from."""
    n_cut: int
    n_muted: int
    n_unchecked: int
    """How many of those events nobody had checked."""
    old_duration_s: float
    new_duration_s: float


def write_edited(
    recording: Recording, events: Sequence[Event], folder: Path, *, mute: bool, track: int | None
) -> Edited:
    """Write all outputs of one recording into an absolute folder, or none."""
    source = describe(recording.audio, track)
    as_wav = _needs_wav(source, has_edits=bool(events), mute=mute)
    stem = recording.name.removesuffix(recording.audio.suffix) if not as_wav else recording.name
    output = folder / (stem + (".wav" if as_wav else recording.audio.suffix))
    table = folder / f"{recording.name}.times.csv"
    earlier_edls = list(takewhile(Path.exists, (_edl_path(folder, recording.name, n) for n in count(1))))
    for path in (output, table, *(earlier_edls if source.video else ())):
        _refuse_to_replace(path, recording.audio)
    rendering, drafts = Rendering(recording, source, events, mute=mute), Drafts(recording.audio)
    edls: list[Path] = []
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        _write_audio(drafts.add(output), source, rendering, as_wav=as_wav)
        times = rendering.times()
        drafts.add(table).write_bytes(format_csv(times.rows(), COLUMNS).encode(errors="replace"))
        if source.video and not mute:
            for text in format_edls(source.path.name, source.video, times, rendering.n_channels):
                edls.append(_edl_path(folder, recording.name, len(edls) + 1))
                drafts.add(edls[-1]).write_bytes(text.encode())
        drafts.publish(earlier_edls if source.video else ())
    except OSError as error:
        raise refusal("write", output, error) from None
    finally:
        drafts.discard()
    duration_s = times.n_samples / times.rate
    return Edited(
        recording.audio,
        output,
        table,
        tuple(edls),
        float(source.video.frame_rate) if source.video else None,
        recording.path,
        len(rendering.to_cut),
        len(rendering.to_mute),
        sum(not event.is_checked for event in events),
        duration_s,
        times.new_time_s(duration_s),
    )


def _needs_wav(source: Source, *, has_edits: bool, mute: bool) -> bool:
    """Whether the sound goes into a WAV: that of a video which is cut, or one in a format that cannot be written."""
    if source.video and not mute:
        return True
    if source.sound_format or not has_edits:
        return False
    from vocevt.audio.muxing import can_encode

    if not can_encode(source):
        log.warning(
            "%s: vocevt cannot write %s in this format, so it writes a WAV.", source.path, source.codec
        )
    return not can_encode(source)


def _edl_path(folder: Path, name: str, number: int) -> Path:
    return folder / (f"{name}.edl" if number == 1 else f"{name}.{number}.edl")


def _refuse_to_replace(path: Path, original: Path) -> None:
    """Raise InputError, before any work, unless the path is free or holds an untouched result for this recording."""
    if path.exists() and path.samefile(original):
        raise InputError(
            f"{path} is the recording itself, which is never replaced. Choose another folder with --out."
        )
    if path.exists() and not has_valid_receipt(path, original):
        raise InputError(
            f"{path} was not written by vocevt, so it is not replaced. Move it, or choose another folder with --out."
        )


def _write_audio(draft: Path, source: Source, rendering: Rendering, *, as_wav: bool) -> None:
    rate, n_channels = rendering.rate, rendering.n_channels
    if as_wav:
        n_bytes = round(audio.measure_s(source.path, source.track) * rate) * rendering.sample.nbytes
        write_sound(draft, source, wav_like(rendering.sample, n_bytes), rate, n_channels, rendering.blocks())
    elif not rendering.to_cut and not rendering.to_mute:
        deque(rendering.blocks(), maxlen=0)  # which checks and measures it
        shutil.copyfile(source.path, draft)
    elif source.sound_format:
        write_sound(draft, source, source.sound_format, rate, n_channels, rendering.blocks())
    else:
        from vocevt.audio.muxing import write_container

        if source.chapters and rendering.to_cut:  # they are written first, so the cuts must be known by then
            deque(rendering.blocks(), maxlen=0)
            source = source._replace(
                chapters=tuple(_moved(one, rendering.times()) for one in source.chapters)
            )
        write_container(draft, source, rate, rendering.blocks())


def _moved(chapter: dict[str, Any], times: TimeMap) -> dict[str, Any]:
    tick_s = float(chapter["time_base"])
    return chapter | {
        end: round(times.new_time_s(chapter[end] * tick_s) / tick_s) for end in ("start", "end")
    }
