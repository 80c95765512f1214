"""A picture of one recording: each class's posteriors, threshold and events over time."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vocevt.arrays import Array, Posteriors
from vocevt.detection.decoding import Detection, Rule
from vocevt.frames import FRAME_RATE
from vocevt.report.figures import MUTED, colour, printable, saved_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_N_POINTS = 1200
_ROW_LENGTHS_S = (120, 300, 600, 900, 1800)
_MOST_ROWS = 8
_TICK_STEPS_S = (10, 15, 30, 60, 120, 300, 600, 900, 1800)
_LANE_HEIGHT = 1.45
"""Of one class within a row: posteriors up to 1, and the events above them."""


def draw_timeline(
    path: Path, name: str, posteriors: Posteriors, events: Sequence[Detection], rules: Mapping[str, Rule]
) -> None:
    """Save the picture to a .png or .svg `path`. A long recording is broken into rows, like text."""
    duration_s = max(len(posteriors), 1) / FRAME_RATE
    with saved_figure(name, [path]) as figure:
        if duration_s <= 1.5 * _ROW_LENGTHS_S[0]:
            _draw_panels(figure, posteriors, events, rules, duration_s)
        else:
            _draw_rows(figure, posteriors, events, rules, duration_s)


def _draw_panels(
    figure: "Figure",
    posteriors: Posteriors,
    events: Sequence[Detection],
    rules: Mapping[str, Rule],
    duration_s: float,
) -> None:
    """Draw a panel for each class."""
    figure.set_size_inches(11, 0.7 + 1.4 * len(rules))
    panels = figure.subplots(len(rules), sharex=True, squeeze=False)[:, 0]
    for index, (axes, (label, rule)) in enumerate(zip(panels, rules.items(), strict=True)):
        of_class = [event for event in events if event.label == label]
        _draw_class(axes, index, posteriors[:, 1 + index], of_class, rule, (0, duration_s))
        axes.set_title(_count(label, events))
        needs = f"threshold {rule.threshold:.2f} (dashed), least duration {rule.min_duration_s:g} s"
        axes.set_title(needs, loc="right", fontsize=9, fontweight="normal", color=MUTED)
        axes.set(ylabel="Posterior", ylim=(0, 1.32), yticks=[0, 0.5, 1])
    unit = _mark_time(panels[-1], 0, duration_s, duration_s)
    panels[-1].set_xlabel(f"Time ({unit}). Bars are events.")


def _draw_rows(
    figure: "Figure",
    posteriors: Posteriors,
    events: Sequence[Detection],
    rules: Mapping[str, Rule],
    duration_s: float,
) -> None:
    """Draw a row for each few minutes, with a lane for each class."""
    hourly_s = 3600 * math.ceil(duration_s / _MOST_ROWS / 3600)
    row_s = next((length for length in _ROW_LENGTHS_S if duration_s <= _MOST_ROWS * length), hourly_s)
    n_rows = math.ceil(duration_s / row_s)
    figure.set_size_inches(13, 1 + n_rows * (0.3 + 0.42 * len(rules)))
    bases = -_LANE_HEIGHT * np.arange(len(rules))
    for row, axes in enumerate(figure.subplots(n_rows, squeeze=False)[:, 0]):
        start_s, stop_s = row * row_s, (row + 1) * row_s
        within = [event for event in events if event.onset_s < stop_s and event.offset_s > start_s]
        for index, (label, rule) in enumerate(rules.items()):
            of_class = [event for event in within if event.label == label]
            _draw_class(
                axes, index, posteriors[:, 1 + index], of_class, rule, (start_s, stop_s), bases[index]
            )
        axes.set_yticks(bases + 0.6, list(map(printable, rules)))
        axes.set_ylim(bases[-1], _LANE_HEIGHT)
        axes.tick_params(axis="y", length=0)
        axes.grid(visible=False, axis="y")
        unit = _mark_time(axes, start_s, stop_s, duration_s)
    keys = [figure.axes[0].fill_between([], [], color=colour(index)) for index in range(len(rules))]
    figure.legend(keys, [_count(label, events) for label in rules], loc="outside upper right", ncols=4)
    axes.set_xlabel(
        f"Time ({unit}). Bars are events. Below them is the highest posterior in each "
        f"{_step_frames(row_s) / FRAME_RATE:g} s, from 0 to 1, with the threshold dashed."
    )


def _draw_class(
    axes: "Axes",
    index: int,
    scores: Array,
    events: Sequence[Detection],
    rule: Rule,
    shown_s: tuple[float, float],
    base: float = 0.0,
) -> None:
    """Draw one class's peak posteriors, threshold and events between two times, with 0 at the height `base`."""
    start_s, stop_s = shown_s
    shown, step = (
        scores[round(start_s * FRAME_RATE) : round(stop_s * FRAME_RATE)],
        _step_frames(stop_s - start_s),
    )
    firsts = np.arange(0, len(shown), step)
    times_s, peaks = start_s + (firsts + step / 2) / FRAME_RATE, base + np.maximum.reduceat(shown, firsts)
    axes.fill_between(times_s, base, peaks, color=colour(index), alpha=0.2, linewidth=0, rasterized=True)
    axes.plot(times_s, peaks, color=colour(index), alpha=0.6, linewidth=0.8 if step == 1 else 0.4)
    axes.hlines(base + rule.threshold, start_s, start_s + len(shown) / FRAME_RATE, MUTED, "--", linewidth=0.6)
    # The outline keeps an event in sight that is narrower than a pixel.
    spans = [(event.onset_s, event.offset_s - event.onset_s) for event in events]
    axes.broken_barh(spans, (base + 1.07, 0.23), color=colour(index), linewidth=0.9)
    axes.set_xlim(start_s, stop_s)


def _step_frames(shown_s: float) -> int:
    return math.ceil(shown_s * FRAME_RATE / _N_POINTS)


def _count(label: str, events: Sequence[Detection]) -> str:
    n_events = sum(event.label == label for event in events)
    return f"{printable(label)}: {n_events} {'event' if n_events == 1 else 'events'}"


def _mark_time(axes: "Axes", start_s: int, stop_s: float, duration_s: float) -> str:
    """Label the time axis, past a minute as a player does, and return its unit."""
    if duration_s <= 60:
        return "s"
    hourly_step_s = 3600 * math.ceil((stop_s - start_s) / 12 / 3600)
    step_s = next((step for step in _TICK_STEPS_S if stop_s - start_s <= 12 * step), hourly_step_s)
    ticks = range(start_s, int(stop_s) + 1, step_s)
    if duration_s < 3600:
        axes.set_xticks(ticks, [f"{at // 60}:{at % 60:02}" for at in ticks])
        return "min:s"
    axes.set_xticks(ticks, [f"{at // 3600}:{at // 60 % 60:02}:00" for at in ticks])
    return "h:min:s"
