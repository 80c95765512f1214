"""Audio to cached features, beside openSMILE making the same features and writing nothing."""

import shutil
from statistics import median

from scripts.bench.harness import Bench, show, timed
from scripts.bench.peers import opensmile_extraction
from vocevt.frames import SAMPLE_RATE


def run(bench: Bench) -> None:
    audio_s = (
        sum(recording.n_samples for recording in bench.experiment("forest").corpus.recordings) / SAMPLE_RATE
    )
    before_s = [_extract_s(bench) for _ in range(3)]
    theirs = opensmile_extraction(bench)
    extract_s = median(before_s + [_extract_s(bench) for _ in range(2)])
    # The cache holds a third of the columns, and the rest are made at each reading. So one reading counts too.
    splits = [bench.experiment("forest").frames(split) for split in ("train", "dev", "test")]
    _, reading = timed(
        lambda: [frames.features(at).shape for frames in splits for at in range(len(frames.entries))]
    )
    ours_s = extract_s + reading.cpu_s
    show("vocevt extract, with start-up, checks and writing, median of 5, CPU s", extract_s)
    show("and reading all columns back, CPU s", ours_s)
    show("openSMILE, CPU s", theirs.cpu_s)
    show("vocevt, times real time", audio_s / ours_s)
    show("times as fast as openSMILE", theirs.cpu_s / ours_s, at_least=20)


def _extract_s(bench: Bench) -> float:
    shutil.rmtree(empty := bench.work / "empty-cache", ignore_errors=True)
    return bench.command("extract", "forest", "--jobs", "1", sets=(f"cache={empty}",)).cpu_s
