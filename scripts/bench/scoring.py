"""`score` beside `detect`, on an hour of the corpus's test split as one recording, with nothing cached."""

import shutil
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

from scripts.bench.harness import VOCEVT, Bench, Cost, run_process, show
from vocevt import audio
from vocevt.corpus.formats.svc import Svc
from vocevt.frames import SAMPLE_RATE

N_REPEATS = 3


def run(bench: Bench) -> None:
    for config in ("forest", "forest-tuned"):
        bench.command("run", config, "--force")
        measure(bench, bench.work / config, f"{config}.yaml")


def starter(bench: Bench) -> None:
    measure(bench, None, "the starter", n_repeats=1)


def measure(bench: Bench, model: Path | None, what: str, n_repeats: int = N_REPEATS) -> None:
    folder = bench.work / "scoring"
    if not (config := folder / "hour.yaml").exists():
        _write_hour(bench, folder / "hour")
        config.write_text(f"corpus: {{format: folder, path: {folder / 'hour'}}}\ncache: {folder / 'cache'}\n")

    def cost(*words: object) -> Cost:
        for name in ("out", "cache"):
            shutil.rmtree(folder / name, ignore_errors=True)
        options = ["--out", folder / "out", "--jobs", 1, "--quiet", *(["--model", model] if model else [])]
        return run_process([VOCEVT, *map(str, [*words, *options])])

    costs = [(cost("detect", folder / "hour/hour.wav"), cost("score", config)) for _ in range(n_repeats)]
    detect_s, score_s = (np.median([one.wall_s for one in side]) for side in zip(*costs, strict=True))
    show(f"{what}: an hour by detect, seconds by the clock with one job", detect_s)
    show(f"{what}: an hour by score, seconds by the clock with one job", score_s)
    show(f"{what}: score over detect", score_s / detect_s, at_most=1.2)


def _write_hour(bench: Bench, folder: Path) -> None:
    """Join test recordings, again and again if they are few, and write their labels as Audacity does."""
    folder.mkdir(parents=True, exist_ok=True)
    recordings, lines = cycle(Svc(path=bench.corpus).load(bench.work / "cache").split("test")), []
    with soundfile.SoundFile(folder / "hour.wav", "w", SAMPLE_RATE, 1) as file:
        while (origin := file.frames) < 3600 * SAMPLE_RATE:
            recording = next(recordings)
            file.write(audio.read(recording.source))
            for onset, offset, label in recording.events:
                lines.append(
                    f"{(origin + onset) / SAMPLE_RATE}\t{(origin + offset) / SAMPLE_RATE}\t{label}\n"
                )
    (folder / "hour.txt").write_text("".join(lines))
