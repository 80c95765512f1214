"""The starter's thresholds, from how many false events people will put up with.

`tune-filter` maximises F1 on scenes that are crowded with events, which says little about that.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vocevt.detection.decoding import load_decodings, save_decodings
from vocevt.detection.detector import Detector, Findings
from vocevt.runtime.parallel import parallel_map

_FALSE_PER_HOUR = {"laughter": 3, "filler": 12}
_BURSTS_CALLED_LAUGHTER = 0.08


def set_thresholds(run: Path, speech: list[str], bursts: list[str]) -> None:
    """Give each class the lowest threshold that keeps to the limits on these files, which hold no events."""
    eager = Detector.load(run)
    for label, rule in eager.decoding.rules.items():
        eager = eager.overridden(label, threshold=rule.low_threshold)
    in_speech = list(parallel_map(eager.detect, speech, "Read speech"))
    hours = sum(findings.duration_s for findings in in_speech) / 3600
    decoding = eager.decoding
    for label, rule in eager.decoding.rules.items():
        scores = [score for findings in in_speech for score in _scores(findings, label)]
        limits = [rule.low_threshold, _passing(scores, _FALSE_PER_HOUR[label] * hours)]
        if label == "laughter":
            peaks = [
                max(_scores(findings, label), default=0)
                for findings in parallel_map(eager.detect, bursts, "Bursts")
            ]
            limits.append(_passing(peaks, _BURSTS_CALLED_LAUGHTER * len(bursts)))
        decoding = decoding.overridden(label, threshold=max(limits))
    stored = load_decodings(run / "filters")
    by_filter = {**stored.by_filter, stored.detect_filter: decoding}
    save_decodings(run / "filters", replace(stored, by_filter=by_filter))


def _scores(findings: Findings, label: str) -> list[float]:
    return [event.score for event in findings.events if event.label == label]


def _passing(scores: list[float], n_allowed: float) -> float:
    """The lowest threshold, in hundredths, that no more than `n_allowed` of the scores reach."""
    return next(t for t in (np.arange(101) / 100).tolist() if sum(s >= t for s in scores) <= n_allowed)
