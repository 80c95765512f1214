"""From times in a recording to times in its edited copy."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from vocevt.editing.splicing import Edit
from vocevt.store.tables import Row

COLUMNS = ("old_start_s", "old_end_s", "new_start_s", "new_end_s", "action", "label", "channel")


class TimeMap:
    def __init__(self, edits: Sequence[Edit], rate: int, n_samples: int) -> None:
        self.edits, self.rate, self.n_samples = edits, rate, n_samples
        self.cuts = [edit for edit in edits if edit.is_cut]
        self._starts = [cut.start for cut in self.cuts]
        self._n_removed = [0, *accumulate(cut.stop - cut.start for cut in self.cuts)]

    def new_position(self, old: int) -> int:
        """Find where a sample went. One that was cut gives the place of the join."""
        n_begun = bisect_right(self._starts, old)
        n_left_of_cut = max(0, self.cuts[n_begun - 1].stop - old) if n_begun else 0
        return old - self._n_removed[n_begun] + n_left_of_cut

    def new_time_s(self, old_s: float) -> float:
        return self.new_position(min(round(old_s * self.rate), self.n_samples)) / self.rate

    def kept(self, edits: Sequence[Edit]) -> list[tuple[int, int]]:
        """List the stretches between the edits, which must be in order and apart."""
        starts, stops = [0, *(edit.stop for edit in edits)], [*(edit.start for edit in edits), self.n_samples]
        return [(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]

    def rows(self) -> list[Row]:
        """List the whole recording in stretches. What was silenced in one channel is a further row within them."""
        in_all_channels = [edit for edit in self.edits if edit.channel is None]
        stretches = [(*ends, "kept", "", None) for ends in self.kept(in_all_channels)]
        edited = [
            (edit.start, edit.stop, "cut" if edit.is_cut else "muted", " ".join(edit.labels), edit.channel)
            for edit in self.edits
        ]
        rows: list[Row] = []
        for start, stop, *rest in sorted([*stretches, *edited], key=lambda row: row[0]):
            positions = start, stop, self.new_position(start), self.new_position(stop)
            rows.append(
                dict(zip(COLUMNS, [*(round(at / self.rate, 6) for at in positions), *rest], strict=True))
            )
        return rows
