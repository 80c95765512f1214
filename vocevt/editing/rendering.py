"""One pass over a recording, which yields it with its events cut or silenced."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from vocevt import audio
from vocevt.arrays import Array
from vocevt.audio.source import Source
from vocevt.editing.crosstalk import talked_over
from vocevt.editing.splicing import Splicer
from vocevt.editing.times import TimeMap
from vocevt.errors import InputError
from vocevt.events.recording import Event, Recording
from vocevt.runtime.parallel import read_ahead
from vocevt.runtime.progress import track

_N_BLOCKS_AHEAD = 8


class Rendering:
    """Decides which events are cut and which are silenced, and does it."""

    def __init__(self, recording: Recording, source: Source, events: Sequence[Event], *, mute: bool) -> None:
        self._recording, self._source, self._n_samples = recording, source, 0
        with closing(audio.decode_exact(source.path, source.track)) as blocks:
            if (first := next(blocks, None)) is None:
                raise InputError(f"{source.path} holds no sound.")
        self.rate, self.sample = first[0], first[1][:1].copy()
        self._n_blocks = math.ceil(source.stated_s * self.rate / len(first[1])) or None
        self.n_channels: int = self.sample.shape[1]
        recording.require_channels(self.n_channels)
        if self.n_channels == 1:
            events = [event._replace(channel=None) for event in events]
        muted = set(events) if mute else talked_over(self._original(), self.rate, events)
        self.to_mute = [event for event in events if event in muted]
        self.to_cut = [event for event in events if event not in muted]
        self._splicer = Splicer(self.rate, source.video)

    def blocks(self) -> Iterator[Array]:
        """Yield the edited samples. Only at the end can it tell that an event lies past it, and raise InputError."""
        self._splicer = splicer = Splicer(self.rate, self._source.video)
        blocks = iter(track(self._original(), f"Editing {self._source.path.name}", self._n_blocks))
        for channel in dict.fromkeys(event.channel for event in self.to_mute):
            blocks = splicer.mute(
                blocks, [event for event in self.to_mute if event.channel == channel], channel
            )
        is_empty = True
        for block in read_ahead(splicer.cut(blocks, self.to_cut), _N_BLOCKS_AHEAD):
            is_empty = False
            yield block
        self._recording.require_within(self._n_samples / self.rate)
        if is_empty:
            raise InputError(
                f"{self._recording.path}: its events cover all of {self._source.path}, so nothing is left."
            )

    def times(self) -> TimeMap:
        """Map old times to new, once all of `blocks` was taken."""
        return TimeMap(self._splicer.edits, self.rate, self._n_samples)

    def _original(self) -> Iterator[Array]:
        self._n_samples = 0
        for rate, block in audio.decode_exact(self._source.path, self._source.track):
            where = f"{self._source.path}, at about {self._n_samples / self.rate:.1f} s,"
            if (rate, block.shape[1], block.dtype) != (self.rate, self.n_channels, self.sample.dtype):
                raise InputError(
                    f"{where} changes its rate, channels or depth, as files do that were joined end to end. "
                    "Export it again in one format."
                )
            if block.dtype.kind == "f" and not np.isfinite(block.sum()):
                raise InputError(f"{where} has NaN or infinite samples. Export it again.")
            self._n_samples += len(block)
            yield block
