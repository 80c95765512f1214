"""The starter detectors: on real calls and meetings, on sounds that hold no events, and their speed.

`starter` runs everything. `starter.accuracy`, `starter.speed`, `starter.large` and `starter.peer` run one part;
the peer alone takes a quarter of an hour. The variable CALLS names the folder that build_calls.py wrote.
"""

import csv
import runpy
import shutil
import sys
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
import soxr

import vocevt
from scripts.bench import transcriber
from scripts.bench.harness import CALLS, DATA, VOCEVT, Bench, Cost, has, run_process, show
from scripts.starter import material, speak
from vocevt import audio
from vocevt.detection.detector import LARGE, Detector, Findings
from vocevt.frames import SAMPLE_RATE
from vocevt.metrics.events import OVERLAP
from vocevt.runtime.parallel import parallel_map, workers
from vocevt.store.tables import read_csv

_LONG_S = 3600


def run(bench: Bench) -> None:
    accuracy(bench)
    speed(bench)
    large(bench)
    peer(bench)


def accuracy(bench: Bench, model: str | None = None) -> None:
    detector = Detector.load(model)
    if has(CALLS, DATA / "calls"):
        calls(bench.work, model)
    with workers():
        without_voices(detector)
        replies(detector)
        if has(DATA / "ami"):
            meetings(detector, model, bench.work)
            stability(detector, "AMI", _meeting_audio(), bench.work)
        if has(DATA / "distractors", DATA / "ami"):
            distractors(detector)
            music_under_speech(detector)
        if has(DATA / "sounds"):
            read_speech(detector, "test")
            bursts(detector, "test")


def large(bench: Bench) -> None:
    print("  The large starter:")
    accuracy(bench, LARGE)
    if has(CALLS, DATA / "calls"):
        _, base_figures = _detect_calls(bench.work, None)
        gain = _score_calls(bench.work / f"calls-{LARGE}")["f1"] - base_figures["f1"]
        show("Calls: the large starter's gain in F1", gain, at_least=0.02)


def peer(bench: Bench) -> None:
    """Compare the whole commands by their CPU time, each on one thread."""
    if not has(CALLS, DATA / "calls"):
        return
    model, found = bench.work / "faster-whisper-small", bench.work / "calls-peer"
    transcriber.convert(model)
    peer_cost = run_process(
        [sys.executable, "-m", transcriber.__name__, str(model), str(CALLS / "audio"), str(found)]
    )
    peer_figures = _score_calls(found)
    _show_calls("faster-whisper small", peer_cost, peer_figures)
    cost, figures = _detect_calls(bench.work, None)
    show("Calls: the starter's F1 less faster-whisper's", figures["f1"] - peer_figures["f1"], at_least=0.001)
    show("Calls: faster-whisper's CPU time over the starter's", peer_cost.cpu_s / cost.cpu_s, at_least=25)


def calls(work: Path, model: str | None) -> None:
    cost, figures = _detect_calls(work, model)
    _show_calls("starter", cost, figures, least_f1=0.87)
    show("Calls, starter: median length of a filler in s", figures["median_length_s"], at_most=0.6)


def _detect_calls(work: Path, model: str | None) -> tuple[Cost, dict[str, float]]:
    found = work / f"calls-{model or 'base'}"
    shutil.rmtree(found, ignore_errors=True)
    return _detect(
        CALLS / "audio", found, "--jobs", "1", *(["--model", model] if model else [])
    ), _score_calls(found)


def _score_calls(found: Path) -> dict[str, float]:
    return runpy.run_path(str(DATA / "score_fillers.py"))["score"](DATA / "calls", found)


def _show_calls(name: str, cost: Cost, figures: dict[str, float], least_f1: float | None = None) -> None:
    bounds = f"95% interval {figures['f1_low']:.3f} to {figures['f1_high']:.3f}"
    show(f"Calls, {name}: filler F1 ({bounds})", figures["f1"], at_least=least_f1)
    for figure in ("precision", "recall", "false_per_hour"):
        show(f"Calls, {name}: {figure.replace('_', ' ')}", figures[figure])
    show(f"Calls, {name}: CPU seconds", cost.cpu_s)


def meetings(detector: Detector, model: str | None, work: Path) -> None:
    """Intervals come from resampling the excerpts. A filler's span runs on through silence, so a touch finds it."""
    ami, config = DATA / "ami", work / "ami.yaml"
    config.write_text("corpus: {format: table, unlisted: no-events, speaker: file}")
    paths = {"corpus.path": ami / "events.csv", "corpus.unscored_table": ami / "unscored.csv"}
    [outcome] = vocevt.score(
        config, {**paths, "cache": work / "cache"}, model=model, out=work / f"ami-{model or 'base'}"
    )
    [row] = outcome.metrics
    bars = {"auc_laughter": 0.93, "ap_laughter": 0.65}
    events = product(("precision", "recall"), (OVERLAP, "anyoverlap"), detector.classes)
    for name in (*bars, *map("_".join, events)):
        bounds = f"95% interval {row[f'ci_low_{name}']:.3f} to {row[f'ci_high_{name}']:.3f}"
        show(f"AMI, {name} ({bounds})", row[name], at_least=bars.get(name))
    found = {path.name: detector.detect(path) for path in (ami / "audio").iterdir()}
    for label, least_touched, most_events in (("laughter", None, None), ("filler", 16, 30)):
        marked = [row for row in read_csv(ami / "events.csv") if row["label"] == label]
        n_touched = sum(
            any(
                event.label == label
                and event.onset_s < float(row["offset"])
                and float(row["onset"]) < event.offset_s
                for event in found[row["file"]].events
            )
            for row in marked
        )
        show(f"AMI, {label}: marked events touched, of {len(marked)}", n_touched, at_least=least_touched)
        show(f"AMI, {label}: events reported", len(_lengths_s(found.values(), label)), at_most=most_events)


def distractors(detector: Detector) -> None:
    found = _detect_each(detector, material.distractor_clips(DATA, "test"))
    n_with_events = sum(bool(findings.events) for findings in found)
    what = f"Share of held-out distractor clips with an event ({n_with_events} of {len(found)})"
    show(what, n_with_events / len(found), at_most=0.03)


def music_under_speech(detector: Detector) -> None:
    """Put held-out music under each of the meetings' excerpts, at some levels below the excerpt's."""
    held_out = [row for row in material.distractors(DATA) if (row["kind"], row["split"]) == ("music", "test")]
    music = np.concatenate([audio.read(Path(row["file"])) for row in held_out])
    excerpts = [audio.read(path) for path in sorted((DATA / "ami" / "audio").iterdir())]
    ends = np.cumsum([len(excerpt) for excerpt in excerpts])
    pieces = np.split(np.resize(music, ends[-1]), ends[:-1])
    plain = _lengths_s(_detect_each(detector, excerpts), "laughter")
    for below_db in (20, 10):
        mixed = [
            excerpt + piece * excerpt.std() / piece.std() / 10 ** (below_db / 20)
            for excerpt, piece in zip(excerpts, pieces, strict=True)
        ]
        laughs = _lengths_s(_detect_each(detector, mixed), "laughter")
        what = f"AMI with music {below_db} dB below, over AMI alone:"
        show(f"{what} laughs", len(laughs) / len(plain), at_most=1.1)
        show(f"{what} seconds of laughter", sum(laughs) / sum(plain), at_most=1.1)


def replies(detector: Detector) -> None:
    """A synthetic voice that was not trained on says each reply, with a second of faint noise around it."""
    voice, rng = speak.Voice(speak.HELD_OUT_VOICE), np.random.default_rng(0)
    for name, forms in (("yeah", [speak.YEAH]), ("mm-hmm", speak.MM_HMM)):
        clips = [np.pad(voice.say(rng.choice(forms), rng), SAMPLE_RATE // 2) for _ in range(20)]
        found = _detect_each(detector, [clip + rng.normal(0, 0.001, len(clip)) for clip in clips])
        show(
            f'Events in {len(clips)} clips of "{name}"',
            sum(len(findings.events) for findings in found),
            at_most=0,
        )


def without_voices(detector: Detector) -> None:
    at_s = np.arange(20 * SAMPLE_RATE) / SAMPLE_RATE
    white = np.random.default_rng(0).standard_normal(len(at_s))
    spectrum, bins = np.fft.rfft(white), np.arange(len(at_s) // 2 + 1) + 400
    tones = [np.sin(2 * np.pi * hz * at_s) for hz in (50, 120, 220, 440, 1000, 3000)]
    groups = {
        "silence": [np.zeros_like(at_s), np.round(white / 2) / 32768],
        "noise": [np.fft.irfft(spectrum * (400 / bins) ** slope) / 10 for slope in (0, 0.5, 1)],
        "tones": [
            *(tone / 4 for tone in tones),
            *(tone * (at_s * rate % 1 < 0.5) / 4 for tone in tones[2:5] for rate in (1, 5)),
            np.sign(tones[1]) / 4,
            np.sin(2 * np.pi * 100 * at_s**2) / 4,
        ],
    }
    for name, sounds in groups.items():
        n_events = sum(len(detector.detect(sound, SAMPLE_RATE).events) for sound in sounds)
        show(f"Events in {len(sounds) * 20} s of {name}", n_events, at_most=0)


def read_speech(detector: Detector, split: str) -> None:
    rows = _sounds("speech", split)
    found = list(parallel_map(detector.detect, [DATA / "sounds" / row["file"] for row in rows]))
    for source in [*sorted({row["source"] for row in rows}), ""]:
        of_source = [
            findings for row, findings in zip(rows, found, strict=True) if source in (row["source"], "")
        ]
        labels = [event.label for findings in of_source for event in findings.events]
        hours = sum(findings.duration_s for findings in of_source) / 3600
        counts = ", ".join(f"{labels.count(label)} {label}" for label in detector.classes)
        what = f"False events an hour, {source or 'all read speech'} ({counts} in {hours:.2f} h)"
        show(what, len(labels) / hours, at_most=None if source else 20)


def bursts(detector: Detector, split: str) -> None:
    """Measure how often vocal bursts are called laughter. Relief is mostly sighs, and pain mostly groans."""
    rows = _sounds("burst", split) + _sounds("laughter", split)
    found = parallel_map(detector.detect, [DATA / "sounds" / row["file"] for row in rows])
    laughs = np.array([any(event.label == "laughter" for event in findings.events) for findings in found])
    for detail in sorted({row["detail"] for row in rows}):
        is_laugh = laughs[[row["detail"] == detail for row in rows]]
        show(f"Share of {len(is_laugh)} bursts of {detail} called laughter", is_laugh.mean())
    others = laughs[[row["kind"] == "burst" for row in rows]]
    show(f"Share of all {len(others)} bursts but amusement called laughter", others.mean(), at_most=0.1)


def stability(detector: Detector, name: str, samples: np.ndarray, work: Path) -> None:
    """The share of the events, before and after a change, that overlap one of their class on the other side."""
    before = detector.detect(samples, SAMPLE_RATE).events
    changes = {
        "20 dB less": ("quiet.wav", samples / 10, SAMPLE_RATE),
        "resampling to 8 kHz": ("narrow.wav", soxr.resample(samples, SAMPLE_RATE, 8000), 8000),
        "MP3 coding": ("coded.mp3", samples, SAMPLE_RATE),
    }
    for change, (file, changed, rate) in changes.items():
        with soundfile.SoundFile(work / file, "w", rate, 1) as sound:
            for first in range(0, len(changed), rate):  # libsndfile's MP3 coder takes only short blocks
                sound.write(changed[first : first + rate])
        after = detector.detect(work / file).events
        kept = [
            any(a.label == b.label and a.onset_s < b.offset_s and b.onset_s < a.offset_s for b in others)
            for events, others in ((before, after), (after, before))
            for a in events
        ]
        show(f"Agreement of {len(before)} events in {name} after {change}", np.mean(kept), at_least=0.9)


def speed(bench: Bench) -> None:
    """Time the whole command, start-up included, on two cores."""
    if not has(DATA / "ami"):
        return
    samples, work = _meeting_audio(), bench.work
    soundfile.write(work / "hour.wav", np.resize(samples, _LONG_S * SAMPLE_RATE), SAMPLE_RATE)
    soundfile.write(work / "clip.wav", samples[: 10 * SAMPLE_RATE], SAMPLE_RATE)
    (work / "seconds").mkdir(exist_ok=True)
    for number, second in enumerate(np.resize(samples, (1000, SAMPLE_RATE))):
        soundfile.write(work / "seconds" / f"{number}.wav", second, SAMPLE_RATE)

    def detect(source: str, *options: str) -> Cost:
        shutil.rmtree(work / "found", ignore_errors=True)
        return _detect(work / source, work / "found", "--jobs", "2", *options)

    clip_s = median(detect("clip.wav").wall_s for _ in range(5))
    show("Starter on a 10 s clip: median s by the clock", clip_s, at_most=1.2)
    cost = detect("hour.wav")
    show("Starter on an hour of meetings: times real time", _LONG_S / cost.wall_s, at_least=200)
    show("Starter on an hour of meetings: CPU seconds", cost.cpu_s)
    show("Starter on an hour of meetings: peak MB", cost.peak_mb, at_most=600)
    show("Starter on 1000 files of 1 s: s by the clock", detect("seconds").wall_s)
    cost = detect("hour.wav", "--model", LARGE)
    show("Large starter on an hour of meetings: times real time", _LONG_S / cost.wall_s)
    show("Large starter on an hour of meetings: peak MB", cost.peak_mb)


def _detect(source: Path, out: Path, *options: str) -> Cost:
    return run_process([VOCEVT, "detect", str(source), "--out", str(out), "--quiet", *options])


def _detect_each(detector: Detector, clips: list[np.ndarray]) -> list[Findings]:
    return list(parallel_map(lambda samples: detector.detect(samples, SAMPLE_RATE), clips))


def _lengths_s(found: Iterable[Findings], label: str) -> list[float]:
    events = (event for findings in found for event in findings.events)
    return [event.offset_s - event.onset_s for event in events if event.label == label]


def _meeting_audio() -> np.ndarray:
    return np.concatenate([audio.read(path) for path in sorted((DATA / "ami" / "audio").iterdir())])


def _sounds(kind: str, split: str) -> list[dict[str, str]]:
    with (DATA / "sounds" / "sounds.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if (row["kind"], row["split"]) == (kind, split)]
