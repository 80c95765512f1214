"""`detect` with the forests: a 10 s clip, an hour of WAV, and three hours of MP3."""

import shutil
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from scripts.bench.harness import VOCEVT, Bench, Cost, run_process, show
from vocevt import audio
from vocevt.detection.detector import Detector
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE
from vocevt.posteriors.files import read_posteriors

MP3_RATE, MP3_FRAME = 44_100, 1152
PERIOD_FRAMES, PERIOD_PACKETS = 6144, 2352
"""61.44 s is a whole number both of our frames and of the MP3's."""
N_PERIODS = 176


def run(bench: Bench) -> None:
    bench.command("run", "forest", name="forest")
    measure(bench.corpus, bench.work / "forest", bench.work / "detection")
    tuned_forest(bench)


def tuned_forest(bench: Bench) -> None:
    bench.command("run", "forest-tuned", "--force")
    folder = bench.work / "detection"
    folder.mkdir(exist_ok=True)
    _write_wavs(folder, _speech(bench.corpus))
    _clip_and_hour(partial(_detect, bench.work / "forest-tuned", folder), "forest-tuned.yaml")


def _speech(corpus: Path) -> np.ndarray:
    return np.concatenate([audio.read(path) for path in sorted((corpus / "data").iterdir())[:60]])


def _detect(model: Path, folder: Path, name: str, jobs: int, *options: str) -> Cost:
    shutil.rmtree(folder / "found", ignore_errors=True)
    words = [folder / name, "--model", model, "--out", folder / "found", "--jobs", jobs, "--quiet"]
    return run_process([VOCEVT, "detect", *map(str, words), *options])


def _clip_and_hour(detect, what: str) -> None:
    detect("clip.wav", 2)
    clip_s = np.median([detect("clip.wav", 2).wall_s for _ in range(5)])
    show(f"{what}: a 10 s clip, warm, seconds by the clock", clip_s, at_most=1.5)
    speed = 3600 / detect("hour.wav", 1).cpu_s
    show(f"{what}: an hour of WAV, times real time per core, with start-up", speed, at_least=1000)


def measure(corpus: Path, model: Path, folder: Path) -> None:
    speech = _speech(corpus)
    period = speech[: PERIOD_FRAMES * HOP_SAMPLES]
    if not (folder / "long.mp3").exists():
        _write_inputs(folder, speech, period)
    detect = partial(_detect, model, folder)
    _clip_and_hour(detect, "forest.yaml")

    long = detect("long.mp3", 2, "--posteriors")
    show("3-hour stereo MP3, peak MB", long.peak_mb, at_most=500)
    show("3-hour stereo MP3, seconds by the clock with two jobs", long.wall_s)
    show("3-hour stereo MP3, cores busy", long.cpu_s / long.wall_s)
    due = Detector.load(model).detect(np.tile(period, 3), SAMPLE_RATE).posteriors
    n_frames = N_PERIODS * PERIOD_FRAMES
    found = read_posteriors(folder / "found" / "long.posteriors.csv", n_frames, due.shape[1])
    for end, frames in (("start", slice(PERIOD_FRAMES)), ("end", slice(-PERIOD_FRAMES, None))):
        show(
            f"3-hour stereo MP3, frames of shift at its {end}",
            abs(_lag(found[frames], due[frames])),
            at_most=1,
        )


def _lag(found: np.ndarray, due: np.ndarray) -> int:
    """The shift, of up to 50 frames, at which two runs of posteriors agree best."""
    return min(range(-50, 51), key=lambda lag: np.abs(np.roll(found, lag, axis=0) - due)[50:-50].sum())


def _write_wavs(folder: Path, speech: np.ndarray) -> None:
    soundfile.write(folder / "clip.wav", speech[: 10 * SAMPLE_RATE], SAMPLE_RATE)
    soundfile.write(folder / "hour.wav", np.resize(speech, 3600 * SAMPLE_RATE), SAMPLE_RATE)


def _write_inputs(folder: Path, speech: np.ndarray, period: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _write_wavs(folder, speech)
    _write_long_mp3(folder / "partial.mp3", period)
    (folder / "partial.mp3").replace(folder / "long.mp3")


def _write_long_mp3(path: Path, period: np.ndarray) -> None:
    """Three periods are encoded and the middle one is repeated: with no reservoir, packets stand alone."""
    mono = soxr.resample(np.tile(period, 3), SAMPLE_RATE, MP3_RATE)
    frame = av.AudioFrame.from_ndarray(np.stack([mono, 0.8 * mono]), "fltp", "stereo")
    frame.sample_rate, frame.pts = MP3_RATE, 0
    with av.open(str(path), "w") as container:
        track = container.add_stream(
            "libmp3lame", MP3_RATE, {"reservoir": "0"}, layout="stereo", bit_rate=128_000
        )
        coded = [*track.encode(frame), *track.encode()]
        middle = [bytes(packet) for packet in coded[PERIOD_PACKETS : 2 * PERIOD_PACKETS]] * (N_PERIODS - 3)
        for index, packet in enumerate(
            chain(coded[:PERIOD_PACKETS], map(av.Packet, middle), coded[PERIOD_PACKETS:])
        ):
            packet.stream, packet.time_base = track, Fraction(1, MP3_RATE)
            packet.pts = packet.dts = index * MP3_FRAME
            container.mux(packet)
