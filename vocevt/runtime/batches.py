"""Work on many files, in batches of like size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

from vocevt.runtime.parallel import (
    Result,
    Task,
    map_in_processes,
    n_jobs,
    n_workers,
    on_cluster,
    parallel_map,
)

_BATCHES_A_WORKER = 8
_LEAST_FORKED_FILES = 100


def in_batches(files: Iterable[Task], size_of: Callable[[Task], int], batch_size: int) -> list[list[Task]]:
    """Group consecutive files into batches of about `batch_size`."""
    batches: dict[int, list[Task]] = {}
    size_before = 0
    for file in files:
        batches.setdefault(size_before // batch_size, []).append(file)
        size_before += size_of(file)
    return list(batches.values())


def spread(files: Sequence[Task], size_of: Callable[[Task], int], largest_batch: int) -> list[list[Task]]:
    """Group files into batches that are small enough for every worker to get several."""
    share = sum(map(size_of, files)) // (_BATCHES_A_WORKER * n_workers()) + 1
    return in_batches(files, size_of, min(largest_batch, share))


def map_files(function: Callable[[Task], Result], batches: Sequence[list[Task]]) -> Iterator[Result]:
    """`map_batches` for a function that takes one file."""
    return map_batches(partial(_apply_to_each, function), batches)


def _apply_to_each(function: Callable[[Task], Result], files: list[Task]) -> list[Result]:
    return list(map(function, files))


def map_batches(
    function: Callable[[list[Task]], list[Result]], batches: Sequence[list[Task]]
) -> Iterator[Result]:
    """Yield each file's result, in order. `function` takes a batch, and returns a result for each of its files.

    Opening a short file and writing its outputs is mostly Python, so many of those go to child processes. One
    file is then done here and at once, so that the children inherit the kernels and libraries that it loads.
    """
    if n_jobs() == 1 or on_cluster() or sum(map(len, batches)) < max(_LEAST_FORKED_FILES, 2 * len(batches)):
        return chain.from_iterable(parallel_map(function, batches))
    middle = len(batches) // 2  # the first file may be very long, and the last one empty
    done_here = function(batches[middle][:1])
    others = list(filter(None, [*batches[:middle], batches[middle][1:], *batches[middle + 1 :]]))
    results = chain.from_iterable(map_in_processes(function, others))
    return chain(islice(results, sum(map(len, batches[:middle]))), done_here, results)
