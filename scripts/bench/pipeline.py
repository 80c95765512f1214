"""The forests from WAV files to metrics, through the command line: with one job and two, and with nothing compiled."""

import shutil
from statistics import median

from scripts.bench.harness import VOCEVT, Bench, Cost, digests, run_process, show
from scripts.bench.peers import lightgbm_forest, opensmile_extraction

N_ROUNDS = 5


def run(bench: Bench) -> None:
    for part in (first_run, two_jobs, beside_peers, nothing_to_do):
        part(bench)


def first_run(bench: Bench) -> None:
    compiled = bench.work / "compiled"
    for n_jobs in (1, 2):
        rounds = []
        for _ in range(3):
            shutil.rmtree(compiled, ignore_errors=True)
            rounds.append(
                [_from_nothing(bench, "forest", n_jobs, NUMBA_CACHE_DIR=str(compiled)) for _ in range(2)]
            )
        first, later = map(_median, zip(*rounds, strict=True))
        what = (
            f"forest.yaml, {n_jobs} job(s): {first.wall_s:.1f} s uncompiled, over {later.wall_s:.1f} s later"
        )
        show(what, first.wall_s / later.wall_s, at_most=2)
    shutil.rmtree(compiled)
    cost = run_process([VOCEVT, "compile", "--jobs", "2"], NUMBA_CACHE_DIR=str(compiled))
    show("`compile` with two jobs, s by the clock", cost.wall_s)


def two_jobs(bench: Bench) -> None:
    for config, least in (("forest", None), ("forest-tuned", 1.8)):
        rounds = [[_from_nothing(bench, config, n_jobs) for n_jobs in (1, 2)] for _ in range(N_ROUNDS)]
        one, two = map(_median, zip(*rounds, strict=True))
        speed_up = one.wall_s / two.wall_s
        show(
            f"{config}.yaml: {one.wall_s:.1f} s with one job, over {two.wall_s:.1f} s with two",
            speed_up,
            at_least=least,
        )
        show("  the serial share by Amdahl's law", 2 / speed_up - 1)
        differing = digests(bench.work / "jobs1").items() ^ digests(bench.work / "jobs2").items()
        show("  files that differ between them", len(differing), at_most=0)
        show("  peak memory with two jobs, MB", two.peak_mb, at_most=1000)


def beside_peers(bench: Bench) -> None:
    ours_s = median(_from_nothing(bench, "forest", 1).cpu_s for _ in range(3))
    theirs_s = opensmile_extraction(bench).cpu_s + lightgbm_forest(bench, 100)[0].cpu_s
    show("forest.yaml, median of 3, CPU s", ours_s)
    show("openSMILE and training LightGBM's forest, CPU s", theirs_s)
    show("times as fast as those", theirs_s / ours_s, at_least=6)


def nothing_to_do(bench: Bench) -> None:
    bench.command("run", "forest", "--force")
    idle_s = median(bench.command("run", "forest").wall_s for _ in range(5))
    show("`run` with nothing to do, median s", idle_s, at_most=1.5)
    show("`--help`, median s", median(run_process([VOCEVT, "--help"]).wall_s for _ in range(5)), at_most=0.3)


def _median(costs) -> Cost:
    return sorted(costs, key=lambda cost: cost.wall_s)[len(costs) // 2]


def _from_nothing(bench: Bench, config: str, n_jobs: int, **variables: str) -> Cost:
    name, cache = f"jobs{n_jobs}", bench.work / "empty-cache"
    for folder in (bench.work / name, cache):
        shutil.rmtree(folder, ignore_errors=True)
    words = bench.arguments("run", config, "--jobs", str(n_jobs), name=name, sets=(f"cache={cache}",))
    return run_process(words, **variables)
