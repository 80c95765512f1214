"""A review page of 500 events: how long it takes to make and to open, and its size. It needs chromium on PATH."""

import time
from pathlib import Path

import numpy as np
import soundfile

from scripts.bench.harness import VOCEVT, Bench, has, run_process, show
from tests.browser import chromium
from vocevt import audio
from vocevt.annotations import table
from vocevt.annotations.tiers import Annotation, Span, Tier
from vocevt.corpus.formats.svc import Svc
from vocevt.frames import SAMPLE_RATE

N_EVENTS = 500


def join_recordings(bench: Bench, path: Path) -> None:
    """Join the corpus's recordings until they hold enough events, and write those beside the audio."""
    spans, scores = [], np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as joined:
        for recording in Svc(path=bench.corpus).load(bench.work / "cache").recordings:
            for onset, offset, label in recording.events:
                times_s = ((joined.frames + sample) / SAMPLE_RATE for sample in (onset, offset))
                spans.append(Span(*times_s, label, scores.uniform(0.5, 1)))
            joined.write(audio.read(recording.source))
            if len(spans) >= N_EVENTS:
                break
    table.write(path.with_suffix(".csv"), Annotation([Tier("events", spans[:N_EVENTS])]))


def run(bench: Bench) -> None:
    recording, path = bench.work / "review.wav", bench.work / "review.html"
    join_recordings(bench, recording)
    making = run_process([VOCEVT, "review", str(recording), "--out", str(path), "--quiet"])
    show(
        f"seconds to make the page, from {soundfile.info(recording).duration / 60:.0f} min of WAV",
        making.wall_s,
    )
    show("its size in MB", path.stat().st_size / 1e6)
    if not has("chromium"):
        return
    opening_s, deciding_s = [], []
    with chromium() as browser:
        for _ in range(3):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(path.as_uri())
            wait_until_drawn(page, 0)
            opened = time.perf_counter()
            page.keyboard.press("a")
            wait_until_drawn(page, 1)
            opening_s.append(opened - start)
            deciding_s.append(time.perf_counter() - opened)
            page.close()
    show(f"seconds to open {N_EVENTS} events in Chromium, the slowest of 3", max(opening_s), at_most=2)
    show("seconds from the first key to the next card, the slowest of 3", max(deciding_s))


def wait_until_drawn(page, n_checked: int) -> None:
    page.get_by_text(f"{n_checked} of {N_EVENTS} checked").wait_for()
    page.evaluate(
        "document.getElementById('spectrogram').decode().then(() => new Promise(requestAnimationFrame))"
    )
