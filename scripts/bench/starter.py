"""The starter detector: on real meetings, on sounds that hold no events, and on a long file."""

import csv
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
import soxr

from scripts.bench.harness import ROOT, VOCEVT, Bench, run_process, show
from vocevt import audio
from vocevt.corpus.formats.table import TableCorpus
from vocevt.corpus.reference import Reference
from vocevt.detection.detector import Detector
from vocevt.frames import SAMPLE_RATE
from vocevt.metrics.bootstrap import interval
from vocevt.metrics.events import COLLAR, OVERLAP
from vocevt.metrics.scoring import score_split
from vocevt.runtime.parallel import parallel_map, workers

DATA = ROOT.parent / "shared" / "data"
_LEAST_AUC = {"laughter": 0.93, "filler": 0.92}
_LONG_S = 3600


def run(bench: Bench) -> None:
    if not (DATA / "ami").is_dir():
        print(f"  Skipped: there is no {DATA / 'ami'}.")
        return
    with workers():
        accuracy(Detector.load(), bench.work)
    speed(bench.work)
    short_files(bench.work)


def accuracy(detector: Detector, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    meetings(detector, work)
    without_voices(detector)
    read_speech(detector, "test")
    bursts(detector, "test")
    stability(detector, "AMI", _meeting_audio(), work)


def meetings(detector: Detector, work: Path) -> None:
    """Intervals come from resampling the excerpts."""
    ami = DATA / "ami"
    table = TableCorpus(path=ami / "events.csv", unscored_table=ami / "unscored.csv", unlisted="no-events")
    recordings = table.inspect(work / "cache")[0].recordings
    assert len(recordings) == len(list((ami / "audio").iterdir()))
    reference = Reference(
        detector.classes, tuple(replace(recording, speaker=recording.name) for recording in recordings)
    )
    posteriors = np.concatenate([detector.detect(recording.source).posteriors for recording in recordings])
    counts = score_split(
        posteriors, reference, detector.decoding.decode(posteriors, reference.starts), 0
    ).counts
    values, resampled = counts.values(), counts.resampled(0)
    for label in detector.classes:
        events = [f"{name}_{rule}" for rule in (OVERLAP, COLLAR) for name in ("precision", "recall")]
        for name in ("auc", *events):
            low, high = interval(resampled[f"{name}_{label}"])
            what = f"AMI, {label}: {name} (95% interval {low:.3f} to {high:.3f})"
            show(what, values[f"{name}_{label}"], at_least=_LEAST_AUC[label] if name == "auc" else None)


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


def speed(work: Path) -> None:
    """The whole command, start-up included, on two cores."""
    work.mkdir(parents=True, exist_ok=True)
    path = work / "hour.wav"
    soundfile.write(path, np.resize(_meeting_audio(), _LONG_S * SAMPLE_RATE), SAMPLE_RATE)
    cost = run_process([VOCEVT, "detect", str(path), "--out", str(work / "hour"), "--jobs", "2"])
    show("Starter on an hour of meetings: times real time", _LONG_S / cost.wall_s, at_least=100)
    show("Starter on an hour of meetings: CPU seconds", cost.cpu_s)
    show("Starter on an hour of meetings: peak MB", cost.peak_mb, at_most=1500)


def short_files(work: Path) -> None:
    def detect_s(source: Path) -> float:
        return run_process([VOCEVT, "detect", str(source), "--out", str(work / "found"), "--quiet"]).wall_s

    samples, folder = _meeting_audio(), work / "seconds"
    folder.mkdir(exist_ok=True)
    soundfile.write(work / "clip.wav", samples[: 10 * SAMPLE_RATE], SAMPLE_RATE)
    for number, second in enumerate(np.resize(samples, (1000, SAMPLE_RATE))):
        soundfile.write(folder / f"{number}.wav", second, SAMPLE_RATE)
    show(
        "Starter on a 10 s clip: median s by the clock", median(detect_s(work / "clip.wav") for _ in range(5))
    )
    show("Starter on 1000 files of 1 s: s by the clock", detect_s(folder))


def _meeting_audio() -> np.ndarray:
    return np.concatenate([audio.read(path) for path in sorted((DATA / "ami" / "audio").iterdir())])


def _sounds(kind: str, split: str) -> list[dict[str, str]]:
    with (DATA / "sounds" / "sounds.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if (row["kind"], row["split"]) == (kind, split)]
