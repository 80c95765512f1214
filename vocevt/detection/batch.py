"""Detection over many files and folders. A file that fails is named, and the rest are done."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from vocevt import audio
from vocevt.detection.detector import Detector, Findings
from vocevt.detection.inputs import find_audio, name_outputs
from vocevt.detection.outputs import Outputs, Written
from vocevt.errors import InputError, VocevtError
from vocevt.runtime.batches import map_batches, spread
from vocevt.runtime.parallel import n_jobs, on_cluster, parallel_map
from vocevt.runtime.progress import track

_THREADS_PER_FILE = 4
"""About as many as one file keeps busy with a fast model, since it is decoded from start to end."""
_BATCH_BYTES = 8 << 20
_FILE_BYTES = 100_000
"""Opening a file and writing its outputs take about as long as analysing this many bytes."""


@dataclass
class BatchSummary:
    """Totals over the files that were done, and a message for each that failed."""

    n_files: int = 0
    duration_s: float = 0.0
    n_events: Counter[str] = field(default_factory=Counter)
    paths: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


class Reading(NamedTuple):
    """Which of each file's sound is analysed."""

    track: int | None = None
    """From 1; None for the default track."""
    channel: int | None = None
    """From 0; None for the mix of all."""
    each_channel: bool = False


class Job(NamedTuple):
    source: Path
    name: str
    n_bytes: int


def detect_files(detector: Detector, jobs: list[Job], outputs: Outputs, reading: Reading) -> BatchSummary:
    """Write the outputs for each job of `plan_jobs`.

    The outputs' folder must be absolute, since a cluster's workers have other working directories.
    """
    for label in outputs.labels:
        detector.decoding.require_class(label)
    try:
        outputs.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VocevtError(f"Cannot make the folder {outputs.folder}: {error.strerror}.") from None
    results = _detect_all(partial(_detect_batch, detector, outputs, reading), jobs)
    summary = BatchSummary()
    for result in track(results, "Detecting", len(jobs)) if len(jobs) > 1 else results:
        if isinstance(result, str):
            summary.problems.append(result)
        else:
            summary.n_files += 1
            summary.duration_s += result.annotation.duration_s
            summary.n_events.update(span.label for tier in result.annotation.tiers for span in tier.spans)
            summary.paths += result.paths
    return summary


def plan_jobs(inputs: Iterable[Path], outputs: Outputs, problems: list[str]) -> list[Job]:
    """Make a job of each usable file: the largest first, so that no worker ends alone with a long one."""
    jobs = []
    for source, name in name_outputs(find_audio(inputs, problems)).items():
        try:
            n_bytes = source.stat().st_size + _FILE_BYTES
            outputs.refuse_to_replace(name, source)
            jobs.append(Job(source, name, n_bytes))
        except InputError as error:
            problems += error.problems
        except OSError as error:
            problems.append(f"Cannot use {error.filename}: {error.strerror}.")
    return sorted(jobs, key=lambda job: -job.n_bytes)


def _detect_all(
    detect: Callable[[list[Job]], list[Written | str]], jobs: list[Job]
) -> Iterator[Written | str]:
    """Give the longest files all threads in turn, the next ones a few threads each, and the rest one for a batch."""
    n_threads = 1 if on_cluster() else n_jobs()
    n_longest, n_long = _count_long(jobs, min(n_threads, _THREADS_PER_FILE)), _count_long(jobs, n_threads)
    of_batches = map_batches(detect, spread(jobs[n_long:], attrgetter("n_bytes"), _BATCH_BYTES))
    alone = [[job] for job in jobs[:n_long]]
    of_long = chain(map(detect, alone[:n_longest]), parallel_map(detect, alone[n_longest:]))
    return chain(of_batches, chain.from_iterable(of_long))  # children would not wait for their turn


def _count_long(jobs: list[Job], n_threads: int) -> int:
    """Count the first jobs that would each keep a thread busy for well after the others have done the rest."""
    n_bytes_left, n_long = sum(job.n_bytes for job in jobs), 0
    while n_long < len(jobs) and jobs[n_long].n_bytes * n_threads > 1.3 * n_bytes_left:
        n_bytes_left, n_long = n_bytes_left - jobs[n_long].n_bytes, n_long + 1
    return n_long


def _detect_batch(
    detector: Detector, outputs: Outputs, reading: Reading, jobs: list[Job]
) -> list[Written | str]:
    """Write each job's outputs. Returns, for each job, what was written or why it failed."""
    channels = {job: _channels(job.source, reading) for job in jobs}
    sources = [(job.source, number) for job in jobs for number in channels[job]]
    detected = iter(detector.detect_each(sources, reading.track))
    results: list[Written | str] = []
    for job in jobs:
        try:
            found: dict[int | None, Findings] = {}
            for findings in list(islice(detected, len(channels[job]))):
                if isinstance(findings, VocevtError):
                    raise findings
                found[findings.channel if reading.each_channel else None] = findings
            results.append(outputs.write(job.name, job.source, detector.decoding.rules, found))
        except VocevtError as error:
            results.append(str(error))
    return results


def _channels(source: Path, reading: Reading) -> Sequence[int | None]:
    if not reading.each_channel:
        return [reading.channel]
    try:
        return range(audio.count_channels(source, reading.track))
    except InputError:  # detection meets the same error, and reports it
        return [0]
