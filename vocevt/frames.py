"""Frame timing, defined once.

Time is counted in samples at 16 kHz. A recording has `n_samples // 160` frames. Frame i is centred on
sample `160 i + 80` and belongs to an event if `onset <= that sample < offset`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vocevt.arrays import Samples

SAMPLE_RATE = 16_000
HOP_SAMPLES = 160
FRAME_RATE = SAMPLE_RATE // HOP_SAMPLES
GARBAGE = "garbage"

BLOCK_FRAMES = 12_000
"""Long recordings are worked on two minutes at a time."""

GRID_FRAMES = 16
"""A model is given stretches that start on multiples of this, so it may stride by any divisor."""


def count_frames(n_samples: int) -> int:
    return n_samples // HOP_SAMPLES


def to_samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def frames_within(onset_sample: int, offset_sample: int) -> slice:
    """The frames whose centres lie in [onset, offset)."""
    first, stop = (max(0, -((HOP_SAMPLES // 2 - at) // HOP_SAMPLES)) for at in (onset_sample, offset_sample))
    return slice(first, stop)


def widen(frames: range, context_frames: int, n_frames: int) -> range:
    """`frames` with context on both sides, from a point of the grid, within a recording of `n_frames`."""
    first = max(0, frames.start - context_frames) // GRID_FRAMES * GRID_FRAMES
    return range(first, min(n_frames, frames.stop + context_frames))


@dataclass(frozen=True)
class Excerpt:
    """Audio around some frames of a recording. Context falls short only where the recording ends."""

    samples: Samples
    first_frame: int
    """The recording's frame that `samples` begins with."""
    frames: range
    """The recording's frames that are wanted."""

    @classmethod
    def whole(cls, samples: Samples) -> "Excerpt":
        return cls(samples, 0, range(count_frames(len(samples))))

    @property
    def stop_frame(self) -> int:
        return self.first_frame + count_frames(len(self.samples))

    @property
    def rows(self) -> slice:
        """Where the wanted frames are among those of `samples`."""
        return slice(self.frames.start - self.first_frame, self.frames.stop - self.first_frame)


def cut_excerpts(
    blocks: Iterable[Samples], context_frames: int, block_frames: int = BLOCK_FRAMES
) -> Iterator[Excerpt]:
    """Cover a stream of audio with excerpts, holding little more than one at a time."""
    held: list[Samples] = []
    n_samples = first_frame = next_frame = 0

    def cut() -> Excerpt:
        nonlocal first_frame, next_frame
        samples = held[0] if len(held) == 1 else np.concatenate(held)
        frames = range(next_frame, min(next_frame + block_frames, count_frames(n_samples)))
        n_needed = (frames.stop + context_frames - first_frame) * HOP_SAMPLES
        excerpt = Excerpt(samples[:n_needed], first_frame, frames)
        next_frame, first_frame = frames.stop, max(0, frames.stop - context_frames)
        held[:] = [samples[(first_frame - excerpt.first_frame) * HOP_SAMPLES :]]
        return excerpt

    for block in blocks:
        held.append(block)
        n_samples += len(block)
        while count_frames(n_samples) >= next_frame + block_frames + context_frames:
            yield cut()
    while next_frame < count_frames(n_samples):
        yield cut()
