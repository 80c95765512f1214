"""Finding the events of one channel that someone on another talks over. Cutting those would cut that talk too."""

from collections.abc import Iterable, Sequence

import numpy as np

from vocevt.arrays import Array
from vocevt.editing.tape import Tape
from vocevt.events.recording import Event

_STEP_S = 0.05
_LONGEST_S = 600.0
"""No more of an event is listened to, so that a mistyped time takes no memory."""
_BLEED = 10 ** (-15 / 10)
"""Sound that is this far below the event is taken for the event itself, as another microphone hears it."""


def talked_over(blocks: Iterable[Array], rate: int, events: Sequence[Event]) -> set[Event]:
    """Find the events during which a channel that has no event comes within 15 dB of their own loudest moment."""
    step = round(_STEP_S * rate)
    steps_of = {
        event: range(
            max(0, round(event.onset_s / _STEP_S)),
            round(min(event.offset_s, event.onset_s + _LONGEST_S) / _STEP_S),
        )
        for event in events
        if event.channel
    }
    tape, powers = Tape(blocks), {}
    for number in sorted({number for steps in steps_of.values() for number in steps}):
        tape.skip(round(number * _STEP_S * rate))
        if len(samples := tape.peek(tape.at + step)):
            powers[number] = samples.var(axis=0, dtype=np.float64)
    in_events = {(number, event.channel) for event, steps in steps_of.items() for number in steps}
    found = set()
    for event, steps in steps_of.items():
        by_step = [(number, powers[number]) for number in steps if number in powers]
        loudest = max((power[(event.channel or 1) - 1] for _, power in by_step), default=0.0)
        others = (
            value
            for number, power in by_step
            for channel, value in enumerate(power, 1)
            if (number, channel) not in in_events
        )
        if max(others, default=0.0) > _BLEED * loudest:
            found.add(event)
    return found
