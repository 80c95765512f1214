"""`extract` and `detect` on 3000 one-second files, beside their floors, with one job and with two."""

import os
import shutil
from itertools import count
from statistics import median

import vocevt
from scripts.bench import floors
from scripts.bench.commands import recut
from scripts.bench.harness import ROOT, VOCEVT, Bench, run_process, show, timed
from vocevt.learners.stored import load_model

N_CLIPS = {"train": 157, "dev": 50, "test": 66}
N_ROUNDS = 7


def run(bench: Bench) -> None:
    bench.command("run", "forest", "--force")
    experiment, model, work = bench.experiment("forest"), bench.work / "forest", bench.work / "short-files"
    clips = [clip for split, n_clips in N_CLIPS.items() for clip in experiment.corpus.split(split)[:n_clips]]
    table, sound, config = recut(clips, work, 1), work / "audio", ROOT / "configs" / "forest.yaml"
    corpus = {"corpus.format": "table", "corpus.path": table, "corpus.audio": sound}
    sets = [word for key, value in corpus.items() for word in ("--set", f"{key}={value}")]

    def from_python(command, out, jobs):
        os.sync()
        if command == "extract":
            return timed(vocevt.run, config, corpus | {"cache": out}, command=command, jobs=jobs)[1]
        return timed(vocevt.detect, sound, model=model, out=out, jobs=jobs)[1]

    def from_shell(command, out, jobs):
        words = (
            [config, *sets, "--set", f"cache={out}"]
            if command == "extract"
            else [sound, "-m", model, "--out", out]
        )
        return run_process([VOCEVT, *map(str, [command, *words, "--jobs", jobs, "--quiet"])])

    files, outs = sorted(sound.iterdir()), (work / f"out{number}" for number in count())
    frame_s = floors.predicting_s(load_model(model / "model").model, experiment.frames("dev"))
    for command, predicting_s in (("extract", 0), ("detect", frame_s)):
        for through, call, start_s in (
            ("Python", from_python, 0),
            ("the shell", from_shell, floors.start_up_s()),
        ):
            rounds = [
                [
                    floors.from_audio_s(files, predicting_s),
                    *(call(command, next(outs), jobs).wall_s for jobs in (1, 2)),
                ]
                for _ in range(N_ROUNDS)
            ]
            floor_s, one_s, two_s = map(median, zip(*rounds, strict=True))
            what = f"{command}, {len(files)} files, {through}:"
            show(
                f"{what} {two_s:.2f} s over a floor of {floor_s:.2f} + {start_s:.2f}",
                two_s / (floor_s + start_s),
                at_most=2,
            )
            show(f"{what} one job, {one_s:.2f} s, over two", one_s / two_s, at_least=1.5)
    shutil.rmtree(work)
