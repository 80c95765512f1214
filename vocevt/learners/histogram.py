"""Sums by bin, from which trees choose their splits."""

import numpy as np

from vocevt.arrays import Array
from vocevt.runtime.jit import subroutine
from vocevt.runtime.simd import prefetch

_N_ROWS_AHEAD = 8
_CACHE_LINE_BYTES = 64


@subroutine
def fill_histogram(
    histogram: Array, bins: Array, rows: Array, columns: Array, channels: Array, weights: Array
) -> None:
    """Set `histogram[channels[i], bins[rows[i] + columns[j]], j]` to the sum of `weights[i]`.

    `histogram` is (n_channels, N_BINS, at least n_columns), so that a scan over bins runs on all columns at
    once. `bins` is flat; `rows` and `columns` are offsets into it, and a column may reach into other frames.
    """
    _, n_bins, width = histogram.shape
    sums = histogram.reshape(-1)
    sums[:] = 0
    lowest = highest = columns[0]
    for column in columns:
        lowest, highest = min(lowest, column), max(highest, column)
    step, last = np.uint64(width), len(rows) - 1
    # Two rows at a time share each column's offset. A last odd row is paired with itself at no weight.
    for i in range(0, len(rows), 2):
        for ahead in range(i + _N_ROWS_AHEAD, min(i + _N_ROWS_AHEAD + 2, len(rows))):
            for offset in range(lowest, highest + _CACHE_LINE_BYTES, _CACHE_LINE_BYTES):
                prefetch(bins, rows[ahead] + min(offset, highest))
        k = min(i + 1, last)
        row_i, row_k, weight_i, weight_k = rows[i], rows[k], weights[i], weights[k] * (k > i)
        sums_i, sums_k = np.uint64(channels[i] * n_bins * width), np.uint64(channels[k] * n_bins * width)
        for j in range(len(columns)):
            bin_i, bin_k = bins[np.uint64(row_i + columns[j])], bins[np.uint64(row_k + columns[j])]
            sums[sums_i + bin_i * step + np.uint64(j)] += weight_i
            sums[sums_k + bin_k * step + np.uint64(j)] += weight_k
