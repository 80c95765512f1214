"""Audio to cached features, beside openSMILE making the same features and writing nothing."""

import shutil
from statistics import median

from scripts.bench.harness import Bench, show, timed
from scripts.bench.peers import opensmile_extraction
from vocevt.frames import FRAME_RATE


def run(bench: Bench) -> None:
    before = [_write_and_read(bench) for _ in range(3)]
    theirs_s = opensmile_extraction(bench).cpu_s
    writing_s, both_s, n_frames = map(
        median, zip(*before, *(_write_and_read(bench) for _ in range(2)), strict=True)
    )
    show("vocevt extract, with start-up, checks and writing, median of 5, CPU s", writing_s)
    show("and reading all columns back, CPU s", both_s)
    show("openSMILE, CPU s", theirs_s)
    show("vocevt, times real time", n_frames / FRAME_RATE / both_s)
    show("times as fast as openSMILE", theirs_s / both_s, at_least=20)


def _write_and_read(bench: Bench) -> tuple[float, float, int]:
    """The cache holds a third of the columns, and the rest are made at each reading. So one reading counts too."""
    shutil.rmtree(empty := bench.work / "empty-cache", ignore_errors=True)
    writing = bench.command("extract", "forest", "--jobs", "1", sets=(f"cache={empty}",))
    splits = map(bench.experiment("forest", sets=(f"cache={empty}",)).frames, ("train", "dev", "test"))
    recordings = [(frames, at) for frames in splits for at in range(len(frames.entries))]
    n_frames, reading = timed(sum, (len(frames.features(at)) for frames, at in recordings))
    return writing.cpu_s, writing.cpu_s + reading.cpu_s, n_frames
