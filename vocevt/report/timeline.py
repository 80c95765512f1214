"""A picture of one recording: each class's posteriors, threshold and events over time."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vocevt.arrays import Posteriors
from vocevt.detection.decoding import Detection, Rule
from vocevt.frames import FRAME_RATE
from vocevt.report.figures import MUTED, colour, printable, saved_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_POINTS = 1500
_TICK_STEPS_S = (10, 15, 30, 60, 120, 300, 600, 900, 1800)


def draw_timeline(
    path: Path, name: str, posteriors: Posteriors, events: Sequence[Detection], rules: Mapping[str, Rule]
) -> None:
    """Save the picture to a .png or .svg `path`. A long recording shows the highest posterior within each point."""
    duration_s = max(len(posteriors), 1) / FRAME_RATE
    step = len(posteriors) // _N_POINTS + 1
    firsts = np.arange(0, len(posteriors), step)
    note = f" The curve is the peak in each {step / FRAME_RATE:g} s." if step >= 10 else ""
    times, peaks = (firsts + step / 2) / FRAME_RATE, np.maximum.reduceat(posteriors, firsts)
    with saved_figure(name, [path]) as figure:
        figure.set_size_inches(11, 0.7 + 1.4 * len(rules))
        panels = figure.subplots(len(rules), sharex=True, squeeze=False)[:, 0]
        for index, (axes, (label, rule)) in enumerate(zip(panels, rules.items(), strict=True)):
            spans = [(e.onset_s, e.offset_s - e.onset_s) for e in events if e.label == label]
            axes.set_title(f"{printable(label)}: {len(spans)} {'event' if len(spans) == 1 else 'events'}")
            needs = f"threshold {rule.threshold:.2f} (dashed), least duration {rule.min_duration_s:g} s"
            axes.set_title(needs, loc="right", fontsize=9, fontweight="normal", color=MUTED)
            axes.fill_between(times, peaks[:, 1 + index], color=colour(index), alpha=0.15, linewidth=0)
            axes.plot(times, peaks[:, 1 + index], color=colour(index), linewidth=0.8)
            axes.axhline(rule.threshold, color=MUTED, linestyle="--", linewidth=0.8)
            # The outline keeps an event in sight that is narrower than a pixel.
            axes.broken_barh(spans, (1.07, 0.12), color=colour(index), linewidth=0.6)
            axes.set(ylabel="Posterior", xlim=(0, duration_s), ylim=(0, 1.22), yticks=[0, 0.5, 1])
        unit = _mark_time(panels[-1], duration_s)
        panels[-1].set_xlabel(f"Time ({unit}). Bars are events.{note}")


def _mark_time(axes: "Axes", duration_s: float) -> str:
    """Label the time axis, past a minute as a player does, and return its unit."""
    if duration_s <= 60:
        return "s"
    hourly_step_s = 3600 * math.ceil(duration_s / 12 / 3600)
    step_s = next((step for step in _TICK_STEPS_S if duration_s <= 12 * step), hourly_step_s)
    ticks = range(0, int(duration_s) + 1, step_s)
    if duration_s < 3600:
        axes.set_xticks(ticks, [f"{at // 60}:{at % 60:02}" for at in ticks])
        return "min:s"
    axes.set_xticks(ticks, [f"{at // 3600}:{at // 60 % 60:02}:00" for at in ticks])
    return "h:min:s"
