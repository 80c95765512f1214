"""Audio to cached features, beside openSMILE making the same features and writing nothing."""

import shutil

from scripts.bench.harness import Bench, show, timed
from scripts.bench.peers import opensmile_extraction
from vocevt.frames import SAMPLE_RATE


def run(bench: Bench) -> None:
    bench.command("run", "forest", "--force")  # compiles the kernels
    audio_s = (
        sum(recording.n_samples for recording in bench.experiment("forest").corpus.recordings) / SAMPLE_RATE
    )
    empty = bench.work / "empty-cache"
    shutil.rmtree(empty, ignore_errors=True)
    ours = bench.command("extract", "forest", "--jobs", "1", sets=(f"cache={empty}",))
    shutil.rmtree(empty)
    # The cache holds a third of the columns, and the rest are made at each reading. So one reading counts too.
    splits = [bench.experiment("forest").frames(split) for split in ("train", "dev", "test")]
    _, reading = timed(
        lambda: [frames.features(at).shape for frames in splits for at in range(len(frames.entries))]
    )
    ours_s = ours.cpu_s + reading.cpu_s
    theirs = opensmile_extraction(bench)
    show("vocevt extract, with start-up, checks and writing, CPU s", ours.cpu_s)
    show("and reading all columns back, CPU s", ours_s)
    show("openSMILE, CPU s", theirs.cpu_s)
    show("vocevt, times real time", audio_s / ours_s)
    show("times as fast as openSMILE", theirs.cpu_s / ours_s, at_least=8)
