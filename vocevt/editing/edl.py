"""Edit decision lists in the format of the CMX 3600, which video editors import."""

import re
from fractions import Fraction
from typing import NamedTuple

from vocevt.audio.source import Video
from vocevt.editing.times import TimeMap
from vocevt.text.strings import escape

MOST_EVENTS = 999
"""The format numbers its events with three digits."""
_TITLE_CHARACTERS = 70
_SHORTEST_TAIL_S = 0.1
"""A picture that outlasts its sound by no more than this ends with a cut that reaches the sound's end."""
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.,])(\d{2,3})")
_DROP_FRAME_RATES = (Fraction(30_000, 1001), Fraction(60_000, 1001))


class Timecodes(NamedTuple):
    n_per_second: int
    n_dropped: int
    """Drop-frame timecode skips so many numbers each minute, except in every tenth."""

    def format(self, frame: int) -> str:
        n_per_minute = 60 * self.n_per_second - self.n_dropped
        n_tens, rest = divmod(frame, 10 * n_per_minute + self.n_dropped)
        frame += self.n_dropped * (9 * n_tens + max(0, rest - self.n_dropped) // n_per_minute)
        seconds, number = divmod(frame, self.n_per_second)
        separator = ";" if self.n_dropped else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{separator}{number:02}"

    def to_frame(self, hours: int, minutes: int, seconds: int, number: int) -> int:
        minutes += 60 * hours
        return (
            (60 * minutes + seconds) * self.n_per_second + number - self.n_dropped * (minutes - minutes // 10)
        )


def format_edls(name: str, video: Video, times: TimeMap, n_channels: int) -> list[str]:
    """Write the stretches that are kept as the events of a list, or of several that follow each other."""
    stated = _TIMECODE.fullmatch(video.timecode)
    drops = video.frame_rate in _DROP_FRAME_RATES and not (stated and stated[4] == ":")
    n_per_second = max(1, round(video.frame_rate))
    timecodes = Timecodes(n_per_second, n_per_second // 15 if drops else 0)
    origin = timecodes.to_frame(*map(int, stated.group(1, 2, 3, 5))) if stated else 0
    name, tracks = escape(name), "B" if n_channels == 1 else "AA/V"
    events, recorded = [], 0
    for index, (start, stop) in enumerate(_kept_frames(video, times)):
        frames = origin + start, origin + stop, recorded, recorded + stop - start
        recorded += stop - start
        events.append(
            f"{index % MOST_EVENTS + 1:03}  AX       {tracks:<5} C        {' '.join(map(timecodes.format, frames))}\n"
            f"* FROM CLIP NAME: {name}\n\n"
        )
    head = f"TITLE: {name[:_TITLE_CHARACTERS]}\nFCM: {'DROP' if drops else 'NON-DROP'} FRAME\n\n"
    return [
        head + "".join(events[at : at + MOST_EVENTS]) for at in range(0, max(1, len(events)), MOST_EVENTS)
    ]


def _kept_frames(video: Video, times: TimeMap) -> list[tuple[int, int]]:
    def frame_at(position: int) -> int:
        return min(max(0, round((position / times.rate - video.start_s) * video.frame_rate)), video.n_frames)

    starts = [0, *(frame_at(cut.stop) for cut in times.cuts)]
    stops = [*(frame_at(cut.start) for cut in times.cuts), video.n_frames]
    ends_in_cut = bool(times.cuts) and times.cuts[-1].stop == times.n_samples
    if ends_in_cut and video.n_frames - starts[-1] <= _SHORTEST_TAIL_S * video.frame_rate:
        starts[-1] = video.n_frames
    return [(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]
