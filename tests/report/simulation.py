"""Simulated studies, for the error rates of intervals. `python -m tests.report.simulation` prints them.

A run's figure is a mean over its speakers of: the speaker's level, the speaker's fit to the settings, the seed's
luck, and noise. No settings are better than others unless `gain` says so.
"""

from dataclasses import dataclass

import numpy as np

from vocevt.metrics.bootstrap import SpeakerCounts, with_intervals
from vocevt.report.estimates import Estimate, Run
from vocevt.report.results import dev_marks

CASE, LEVEL = ("test", "raw"), 0.8


class MeanOfSpeakers(SpeakerCounts):
    def _figures(self, weights):
        return {"uaauc": weights @ self.totals["wins"] / self.n_groups}


class OneFigure(Estimate):
    _with_intervals = with_intervals(())[:1]


@dataclass
class Study:
    n_seeds: tuple[int, int]
    seed_sds: tuple[float, float]
    n_speakers: int = 20
    gain: float = 0.0

    def sides(self, rng):
        sample, levels = f"{rng.integers(2**62):x}", rng.normal(LEVEL, 0.02, self.n_speakers)
        sides = []
        for side, (n_seeds, seed_sd) in enumerate(zip(self.n_seeds, self.seed_sds, strict=True)):
            fits, runs = levels + rng.normal(side * self.gain, 0.005, self.n_speakers), []
            for seed in range(n_seeds):
                values = fits + rng.normal(0, seed_sd) + rng.normal(0, 0.002, self.n_speakers)
                counts = MeanOfSpeakers((), sample, {"wins": values}, {})
                row = {"split": "test", "filter": "raw", "uaauc": values.mean(), **dev_marks("test", False)}
                runs.append(Run("", "", "", str(side), {}, seed, None, {CASE: row}, {CASE: counts}))
            sides.append(runs)
        return [OneFigure("", CASE, runs, sides[0] + sides[1]) for runs in sides]

    def rates(self, n_studies):
        """Give the shares of gains whose interval leaves out 0, and of means whose interval misses the truth."""
        rng, outcomes = np.random.default_rng(0), []
        for _ in range(n_studies):
            first, second = self.sides(rng)
            gains, row = second.gains_over(first), first.row
            is_found = not gains["diff_low_uaauc"] <= 0 <= gains["diff_high_uaauc"]
            outcomes.append((is_found, not row["ci_low_uaauc"] <= LEVEL <= row["ci_high_uaauc"]))
        return np.mean(outcomes, axis=0)


if __name__ == "__main__":
    for n_seeds in (2, 2), (3, 3), (5, 5), (2, 5), (3, 1):
        for seed_sds in (0, 0), (0.002, 0.002), (0.02, 0.02), (0.02, 0.005):
            study = Study(n_seeds, seed_sds)
            print(study, study.rates(1000), flush=True)
    for n_speakers in 2, 3, 5, 10:
        study = Study((3, 3), (0, 0), n_speakers)
        print(study, study.rates(1000), flush=True)
