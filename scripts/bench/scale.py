"""Each stage of forest-tuned.yaml at ten times the size, as medians of three rounds. It needs 20 GB of disk."""

import shutil
from dataclasses import astuple
from statistics import median

from scripts.bench import corpus
from scripts.bench.harness import Bench, Cost, show

STAGES = ("extract", "train", "smooth", "evaluate")


def run(bench: Bench) -> None:
    corpus.build(large := bench.work / "tenfold", scale=10)
    rounds = [
        [_stages(Bench(folder, bench.work / "scale")) for folder in (bench.corpus, large)] for _ in range(3)
    ]
    usual, tenfold = (
        [_median(costs) for costs in zip(*repeats, strict=True)] for repeats in zip(*rounds, strict=True)
    )
    for stage, one, ten in zip(STAGES, usual, tenfold, strict=True):
        show(
            f"{stage}: {one.wall_s:.1f} s and {ten.wall_s:.1f} s by the clock, ratio",
            ten.wall_s / one.wall_s,
            at_most=12,
        )
        show(f"{stage}: {one.cpu_s:.1f} and {ten.cpu_s:.1f} CPU s, ratio", ten.cpu_s / one.cpu_s)
        show(f"{stage}: peak memory from {one.peak_mb:.0f} MB to", ten.peak_mb, at_most=2000)
    one_s, ten_s = (sum(cost.wall_s for cost in costs) for costs in (usual, tenfold))
    show(f"all four: {one_s:.1f} s and {ten_s:.1f} s by the clock, ratio", ten_s / one_s, at_most=12)


def _median(costs) -> Cost:
    """Of the times. Memory is the highest."""
    cpu_s, wall_s, peak_mb = zip(*map(astuple, costs), strict=True)
    return Cost(median(cpu_s), median(wall_s), max(peak_mb))


def _stages(bench: Bench):
    shutil.rmtree(bench.work, ignore_errors=True)
    costs = [bench.command(stage, "forest-tuned") for stage in STAGES]
    shutil.rmtree(bench.work)
    return costs
