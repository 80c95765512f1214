"""Each stage at ten times the corpus's size, as medians of three rounds. It needs about 22 GB of disk while it runs."""

import shutil
from dataclasses import astuple
from statistics import median

from scripts.bench.harness import Bench, Cost, build_spliced, show

STAGES = ("extract", "train", "smooth", "evaluate")


def run(bench: Bench) -> None:
    large = bench.work / "spliced-10"
    build_spliced(large, scale=10)
    bench.command("run", "forest", "--force")  # compiles the kernels
    corpora = (bench.corpus, large)
    rounds = [[_stages(Bench(corpus, bench.work / "scale")) for corpus in corpora] for _ in range(3)]
    usual, tenfold = (
        [_median(costs) for costs in zip(*repeats, strict=True)] for repeats in zip(*rounds, strict=True)
    )
    shutil.rmtree(large)
    for stage, one, ten in zip(STAGES, usual, tenfold, strict=True):
        show(
            f"{stage}: {one.wall_s:.1f} s and {ten.wall_s:.1f} s by the clock, ratio",
            ten.wall_s / one.wall_s,
            at_most=13,
        )
        show(f"{stage}: {one.cpu_s:.1f} and {ten.cpu_s:.1f} CPU s, ratio", ten.cpu_s / one.cpu_s, at_most=13)
        show(f"{stage}: peak memory from {one.peak_mb:.0f} MB to", ten.peak_mb, at_most=2000)


def _median(costs) -> Cost:
    """Of the times. Memory is the highest."""
    cpu_s, wall_s, peak_mb = zip(*map(astuple, costs), strict=True)
    return Cost(median(cpu_s), median(wall_s), max(peak_mb))


def _stages(bench: Bench):
    shutil.rmtree(bench.work, ignore_errors=True)
    costs = [bench.command(stage, "forest") for stage in STAGES]
    shutil.rmtree(bench.work)
    return costs
