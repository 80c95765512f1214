"""The reference label of each frame of some recordings, laid end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vocevt.arrays import Starts
from vocevt.corpus.manifest import Recording
from vocevt.frames import count_frames, frames_within

UNSCORED = -1


@dataclass(frozen=True)
class Reference:
    classes: tuple[str, ...]
    """The event classes, without garbage."""
    recordings: tuple[Recording, ...]

    def __reduce__(self) -> tuple[type["Reference"], tuple[object, ...]]:
        """Pickle without the per-frame arrays, which are far larger than the events."""
        return Reference, (self.classes, self.recordings)

    @cached_property
    def starts(self) -> Starts:
        return np.cumsum([0, *(count_frames(r.n_samples) for r in self.recordings)], dtype=np.int64)

    @property
    def first_frames(self) -> NDArray[np.int64]:
        """The frame of its source that each recording begins with."""
        return np.array([recording.first_frame for recording in self.recordings], np.int64)

    @property
    def n_frames(self) -> int:
        return int(self.starts[-1])

    def frames(self, index: int) -> slice:
        """Where one recording's frames lie."""
        return slice(int(self.starts[index]), int(self.starts[index + 1]))

    @cached_property
    def truth(self) -> NDArray[np.int8]:
        """(n_event_classes, n_frames) for scoring: 1 in the class's own events, else 0 or UNSCORED."""
        truth = np.zeros((len(self.classes), self.n_frames), np.int8)
        rows: dict[str, int | slice] = {"": slice(None), **{c: row for row, c in enumerate(self.classes)}}
        for index, recording in enumerate(self.recordings):
            recording_truth = truth[:, self.frames(index)]
            if not recording.labelled:
                recording_truth[:] = UNSCORED
            for value, events in ((UNSCORED, recording.unscored), (1, recording.events)):
                for onset, offset, label in events:
                    recording_truth[rows[label], frames_within(onset, offset)] = value
        return truth

    @cached_property
    def labels(self) -> NDArray[np.int8]:
        """(n_frames,) for training: the posteriors' column, or UNSCORED. The earlier class wins an overlap."""
        labels = self.truth.min(axis=0).clip(max=0)
        for row in reversed(range(len(self.classes))):
            labels[self.truth[row] == 1] = row + 1
        return np.asarray(labels, np.int8)
