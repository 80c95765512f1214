"""`cut` on three hours of stereo beside FFmpeg's command, the clicks at its joins, and `count` on 10,000 files.

`editing.short` takes ten minutes in place of three hours. Both need `ffmpeg` on PATH.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import soxr

import vocevt
from scripts.bench.harness import CALLS, VOCEVT, Bench, has, run_process, show
from vocevt import audio
from vocevt.annotations import WRITERS, provenance
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.frames import SAMPLE_RATE, to_samples
from vocevt.store.keys import digest_file
from vocevt.store.receipts import Receipt, Source, write_receipt
from vocevt.store.tables import read_csv

RATE, PERIOD_S = 44_100, 300
FILLER_EVERY_S = 10
N_FILES = 10_000
ENCODERS = {
    "wav": ["-c:a", "pcm_s16le"],
    "flac": ["-c:a", "flac"],
    "mp3": ["-c:a", "libmp3lame", "-b:a", "128k"],
    "m4a": ["-c:a", "aac", "-b:a", "128k"],
}
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]


def run(bench: Bench) -> None:
    cutting(bench)
    clicks(bench)
    counting(bench)


def short(bench: Bench) -> None:
    cutting(bench, 600)


def cutting(bench: Bench, length_s: int = 3 * 3600, suffixes=tuple(ENCODERS)) -> None:
    folder = bench.work / "editing"
    for suffix in suffixes if has("ffmpeg") else ():
        path, peers_copy = _episode(bench, folder, length_s, suffix), folder / f"peer.{suffix}"
        peer = run_process([*FFMPEG, "-i", str(path), *ENCODERS[suffix], str(peers_copy)])
        peers_copy.unlink()
        ours = run_process([VOCEVT, "cut", str(path), "--out", str(folder / "clean"), "--quiet"])
        shutil.rmtree(folder / "clean")
        what = f"{length_s // 60} minutes of stereo {suffix.upper()}"
        show(f"{what}, seconds by the clock", ours.wall_s)
        show(
            f"{what}, times FFmpeg's {peer.wall_s:.1f} s by the clock", ours.wall_s / peer.wall_s, at_most=1.5
        )
        show(f"{what}, times FFmpeg's {peer.cpu_s:.1f} s of CPU time", ours.cpu_s / peer.cpu_s)
        show(f"{what}, peak MB", ours.peak_mb, at_most=300)


def _episode(bench: Bench, folder: Path, length_s: int, suffix: str) -> Path:
    """Write the corpus's speech, other clips in each channel, over and over, with a filler to cut every 10 s."""
    path, period = folder / f"episode-{length_s}.{suffix}", folder / f"period.{suffix}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        speech = np.concatenate([audio.read(clip) for clip in sorted((bench.corpus / "data").iterdir())[:60]])
        left, right = soxr.resample(np.resize(speech, (2, PERIOD_S * 16_000)).T, 16_000, RATE).T
        soundfile.write(
            folder / "speech.wav", np.stack([0.7 * left + 0.2 * right, 0.2 * left + 0.7 * right], 1), RATE
        )
        subprocess.run([*FFMPEG, "-i", folder / "speech.wav", *ENCODERS[suffix], period], check=True)
        codec = (
            ENCODERS[suffix] if suffix == "flac" else ["-c", "copy"]
        )  # a FLAC's header must count its samples
        subprocess.run(
            [*FFMPEG, "-stream_loop", str(length_s // PERIOD_S - 1), "-i", period, *codec, path], check=True
        )
    onsets_s = range(5, length_s - 5, FILLER_EVERY_S)
    path.with_suffix(".txt").write_text("".join(f"{at}\t{at + 0.4}\tfiller\n" for at in onsets_s))
    return path


def clicks(bench: Bench) -> None:
    """Telephone speech has nothing above 4 kHz, so a peak there at a join is a click."""
    if not has(CALLS):
        return
    shutil.rmtree(folder := bench.work / "clicks", ignore_errors=True)
    vocevt.detect(CALLS / "audio", out=folder / "found", labels=["filler"])
    ours, plain = [], []
    for edited in vocevt.cut(CALLS / "audio", folder / "found", out=folder / "clean"):
        before, after = audio.read(edited.source), audio.read(edited.output)
        for row in read_csv(edited.times)[1:-1]:
            if row["action"] == "cut":
                ends = [to_samples(float(row[name])) for name in ("old_start_s", "old_end_s")]
                ours.append(_click_db(after, to_samples(float(row["new_start_s"])), before, ends))
        for row in read_csv(edited.events):
            onset, offset = ends = [to_samples(float(row[name])) for name in ("onset", "offset")]
            if onset > 0 and offset < len(before):
                plain.append(_click_db(np.delete(before, slice(onset, offset)), onset, before, ends))
    for name, rises in (("`cut`", ours), ("Plain cuts", plain)):
        show(f"{name} at {len(rises)} fillers: median rise of the peak above 5 kHz, dB", np.median(rises))
        show(f"{name}: the highest rise, dB", max(rises))


def _click_db(edited: np.ndarray, join: int, original: np.ndarray, ends: list[int]) -> float:
    """The peak above 5 kHz within 7 ms of a join, over the original's near the two ends that were joined."""
    high_pass, reach = (
        scipy.signal.butter(12, 5000, "highpass", fs=SAMPLE_RATE, output="sos"),
        to_samples(0.007),
    )

    def peak(samples: np.ndarray, places: list[int]) -> float:
        high = np.abs(scipy.signal.sosfiltfilt(high_pass, samples))
        return max(2**-15, *(high[max(at - reach, 0) : at + reach].max() for at in places))

    return 20 * np.log10(peak(edited, [join]) / peak(original, ends))


def counting(bench: Bench) -> None:
    """Count detections as `detect` leaves them, with marks and receipts: three events in each file."""
    folder = bench.work / "counting"
    if not (folder / "found").exists():
        (folder / "audio").mkdir(parents=True, exist_ok=True)
        for number in range(N_FILES):
            soundfile.write(clip := folder / f"audio/{number:05}.wav", np.zeros(11_000, np.int16), 1000)
            onsets_s = number % 100 / 100 + np.array([1, 4, 7])
            spans = [Span(onset_s, onset_s + 0.4, "filler", 0.9) for onset_s in onsets_s]
            detections = provenance.marked(Annotation([Tier("filler", spans)], 11.0, clip), ".csv")
            WRITERS["csv"].write(table := folder / f"found/{clip.stem}.csv", detections)
            write_receipt(table, Receipt(digest_file(table), Source.of(clip)))
    words = [
        "count",
        folder / "audio",
        "--events",
        folder / "found",
        "--out",
        folder / "counts.csv",
        "--quiet",
    ]
    cost = run_process([VOCEVT, *map(str, words)])
    show(f"count on {N_FILES:,} WAV files and their detections, seconds by the clock", cost.wall_s, at_most=5)
    show(f"count on {N_FILES:,} WAV files and their detections, seconds of CPU time", cost.cpu_s)
