"""The forests from WAV files to metrics, through the command line: with one job and more, and with nothing compiled."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from scripts.bench.harness import VOCEVT, Bench, Cost, digests, run_process, show
from scripts.bench.peers import lightgbm_forest, opensmile_extraction
from vocevt.runtime.parallel import allowed_cpus

N_ROUNDS = 5


def run(bench: Bench) -> None:
    for part in (first_run, two_jobs, many_jobs, beside_peers, nothing_to_do):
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
        rounds = [
            [_from_nothing(bench, config, 1), _from_nothing(bench, config, 2), _side_by_side(bench, config)]
            for _ in range(N_ROUNDS)
        ]
        one, two, pair = map(_median, zip(*rounds, strict=True))
        speed_up = one.wall_s / two.wall_s
        show(
            f"{config}.yaml: {one.wall_s:.1f} s with one job, over {two.wall_s:.1f} s with two",
            speed_up,
            at_least=least,
        )
        show("  what this machine's second CPU adds to two separate runs", 2 * one.wall_s / pair.wall_s)
        show(
            "  the serial share: of one job's time, how long a CPU idles",
            (2 * two.wall_s - two.cpu_s) / one.wall_s,
        )
        _show_differing(bench, 2)
        show("  peak memory with two jobs, MB", two.peak_mb, at_most=1000)


def many_jobs(bench: Bench) -> None:
    counts = [2**power for power in range(allowed_cpus().bit_length())]
    if len(counts) <= 2:
        print("  Skipped a part: there are fewer than four CPUs.")
        return
    rounds = [[_from_nothing(bench, "forest-tuned", n_jobs) for n_jobs in counts] for _ in range(3)]
    costs = list(map(_median, zip(*rounds, strict=True)))
    for n_jobs, cost in zip(counts, costs, strict=True):
        what = (
            f"forest-tuned.yaml, {n_jobs} job(s): {cost.wall_s:.1f} s in {cost.peak_mb:.0f} MB, times as fast"
        )
        show(what, costs[0].wall_s / cost.wall_s)
    _show_differing(bench, counts[-1])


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


def _show_differing(bench: Bench, n_jobs: int) -> None:
    differing = digests(bench.work / "jobs1").items() ^ digests(bench.work / f"jobs{n_jobs}").items()
    show(f"  files that differ between 1 and {n_jobs} jobs", len(differing), at_most=0)


def _side_by_side(bench: Bench, config: str) -> Cost:
    """The slower of two runs with one job each, which share nothing but the machine."""
    benches = [Bench(bench.corpus, bench.work / side) for side in ("left", "right")]
    with ThreadPoolExecutor(2) as pool:
        costs = list(pool.map(lambda side: _from_nothing(side, config, 1), benches))
    for side in benches:
        shutil.rmtree(side.work)
    return max(costs, key=lambda cost: cost.wall_s)


def _from_nothing(bench: Bench, config: str, n_jobs: int, **variables: str) -> Cost:
    name, cache = f"jobs{n_jobs}", bench.work / "empty-cache"
    for folder in (bench.work / name, cache):
        shutil.rmtree(folder, ignore_errors=True)
    words = bench.arguments("run", config, "--jobs", str(n_jobs), name=name, sets=(f"cache={cache}",))
    return run_process(words, **variables)
