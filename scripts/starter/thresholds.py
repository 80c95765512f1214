"""The starter's rules for turning posteriors into events.

`tune-filter` maximises F1 on scenes that are crowded with events, which says little about real recordings.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from scripts.starter.material import distractor_clips
from vocevt import audio
from vocevt.detection.decoding import load_decodings, save_decodings
from vocevt.detection.detector import Detector
from vocevt.frames import SAMPLE_RATE
from vocevt.runtime.parallel import parallel_map
from vocevt.store.tables import read_csv

_FILLER_RULE = {"low_threshold": 0.2, "max_gap_s": 0, "min_duration_s": 0.06}
_LAUGHTER_RULE = {"low_threshold": 0.35, "max_gap_s": 0.15, "min_duration_s": 0.15}
_MOST_CALLED_LAUGHTER = {"speech": 0.005, "burst": 0.08, "distractor": 0.025}
"""The share of the dev clips of each kind."""


def set_thresholds(run: Path, data: Path, filler_threshold: float) -> None:
    """Give fillers their threshold, and laughter the lowest one that keeps to the limits on the dev clips."""
    eager = Detector.load(run).overridden(
        "laughter", **_LAUGHTER_RULE, threshold=_LAUGHTER_RULE["low_threshold"]
    )

    def peak(samples: np.ndarray) -> float:
        events = eager.detect(samples, SAMPLE_RATE).events
        return max((event.score for event in events if event.label == "laughter"), default=0)

    limits = [_LAUGHTER_RULE["low_threshold"]]
    for kind, share in _MOST_CALLED_LAUGHTER.items():
        peaks = list(parallel_map(peak, _dev_clips(data, kind), f"Dev clips of {kind}"))
        limits.append(float(np.floor(100 * np.quantile(peaks, 1 - share, method="higher")) + 1) / 100)
    decoding = eager.decoding.overridden("laughter", threshold=max(limits))
    decoding = decoding.overridden("filler", **_FILLER_RULE, threshold=filler_threshold)
    stored = load_decodings(run / "filters")
    save_decodings(
        run / "filters", replace(stored, by_filter={**stored.by_filter, stored.detect_filter: decoding})
    )


def _dev_clips(data: Path, kind: str) -> list[np.ndarray]:
    if kind == "distractor":
        return distractor_clips(data, "dev")
    rows = read_csv(data / "sounds" / "sounds.csv")
    return [
        audio.read(data / "sounds" / row["file"])
        for row in rows
        if (row["kind"], row["split"]) == (kind, "dev")
    ]
