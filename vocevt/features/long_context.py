"""Statistics over windows of up to 1.8 s, so that a learner which sees one frame knows what surrounds it."""

from functools import cache
from typing import Literal

from vocevt.arrays import Array, Features
from vocevt.features.base import Extractor
from vocevt.features.tracing import (
    BANDS,
    CONTOURS,
    CONTOURS_REACH_FRAMES,
    MFCCS,
    MODULATIONS,
    SHARES,
    trace_contours,
)
from vocevt.features.windows import Windows, around, to_each_side
from vocevt.frames import Excerpt

_SIDES = ((5, 20), (21, 50), (51, 90))
_HALVES = ((0, 8), (0, 20), (0, 40))
_PEAK_HALVES = ((0, 10), (0, 25), (0, 50))
_WIDTHS = (5, 25, 51, 101)
_FLUXES = ("flux20", "flux60", "flux120", "energy_change")
_VOICE = ("periodicity", "ripple", "steadiness20", "steadiness60", "steadiness120", "pitch_change")


class LongContext(Extractor):
    """Means, deviations and extremes of spectral and harmonic contours, over windows around each frame."""

    type: Literal["long-context"] = "long-context"

    @property
    def names(self) -> tuple[str, ...]:
        return _windows().names

    @property
    def groups(self) -> tuple[str, ...]:
        return _windows().contours

    @property
    def context_frames(self) -> int:
        return CONTOURS_REACH_FRAMES + _windows().reach_frames

    def extract(self, excerpt: Excerpt) -> Features:
        return self.complete(trace_contours(excerpt.samples), excerpt.rows)

    @property
    def n_cached_columns(self) -> int:
        return len(CONTOURS)

    def extract_cached(self, excerpt: Excerpt) -> Features:
        return trace_contours(excerpt.samples)[excerpt.rows]

    def complete(self, cached: Features, frames: slice | Array) -> Features:
        return _windows().measure(cached, frames)


@cache
def _windows() -> Windows:
    windows = [
        *around((*MFCCS, "energy", *_FLUXES, *_VOICE), "mean", _WIDTHS),
        *around((*MFCCS, "energy"), "std", (31, 71)),
        *around(("energy",), "std", (15,)),
        *around((*BANDS, "voicing", "zcr"), "mean", (5, 25, 71)),
        *around((*BANDS, "voicing", "zcr", *_VOICE), "std", (31,)),
        *around((*SHARES, "pitch_slope"), "mean", (15, 51)),
        *around(MODULATIONS, "mean", (31, 91, 161)),
        # Weighted by loudness, a window describes the sound in it, however much of it is a pause.
        *around(
            (*MFCCS[:8], "zcr", "flux60", "energy_change", "pitch_slope", *_VOICE), "mean", (31, 91), "loud"
        ),
        *around(MFCCS[:6], "std", (41, 121), "loud"),
        *around(("pitch", "relative_pitch"), "mean", (15, 51, 121), "loud"),
        *around(("pitch", "relative_pitch"), "mean", (15, 51), "voiced"),
        *around(("pitch",), "std", (21, 51, 121), "voiced"),
        *around(("energy", "periodicity", "steadiness60", "steadiness120"), "max", (11, 31, 81)),
        *around(("flux60",), "min", (25, 61)),
        *to_each_side(("mfcc1", "mfcc2", "energy", "flux20", "energy_change"), "mean", _SIDES),
        *to_each_side(("energy", "flux60", "periodicity", "steadiness20", "pitch_change"), "mean", _HALVES),
        *to_each_side(("energy", "flux60"), "max", _PEAK_HALVES),
        *to_each_side(("energy", "flux60"), "min", _PEAK_HALVES),
    ]
    windows.sort(key=lambda window: (CONTOURS.index(window.contour), window.weight or ""))
    return Windows(CONTOURS, windows)
