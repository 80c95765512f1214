"""Detection over many files and folders. A file that fails is named, and the rest are done."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from vocevt import audio
from vocevt.detection.detector import Detector, Findings
from vocevt.detection.inputs import find_audio, name_outputs
from vocevt.detection.outputs import Outputs
from vocevt.errors import InputError, VocevtError
from vocevt.runtime.parallel import n_jobs, on_cluster, parallel_map
from vocevt.runtime.progress import track

_THREADS_PER_FILE = 4
"""About as many as one file keeps busy, since it is decoded from start to end."""
_TASK_BYTES = 8 << 20
_FILE_BYTES = 100_000
"""A file costs as much to open and answer as this many bytes cost to analyse."""


@dataclass
class Tally:
    """What a batch came to."""

    n_files: int = 0
    """Those that were done."""
    duration_s: float = 0.0
    n_events: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


class Job(NamedTuple):
    source: Path
    name: str
    n_bytes: int


class _Done(NamedTuple):
    duration_s: float
    labels: list[str]


def detect_files(
    detector: Detector,
    jobs: list[Job],
    outputs: Outputs,
    *,
    channel: int | None = None,
    each_channel: bool = False,
) -> Tally:
    """Write the outputs for each job of `plan_jobs`. `channel` counts from 0.

    The outputs' folder must be absolute, since a cluster's workers have other working directories.
    """
    tally = Tally()
    try:
        outputs.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VocevtError(f"Cannot make the folder {outputs.folder}: {error.strerror}.") from None
    results = _run(_Worker(detector, outputs, channel, each_channel), jobs)
    for result in track(results, "Detecting", len(jobs)) if len(jobs) > 1 else results:
        if isinstance(result, str):
            tally.problems.append(result)
        else:
            tally.n_files += 1
            tally.duration_s += result.duration_s
            tally.n_events.update(result.labels)
    return tally


def plan_jobs(inputs: Iterable[Path], outputs: Outputs, problems: list[str]) -> list[Job]:
    """One for each usable file. Largest first, so that no worker is left alone with a long file at the end."""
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


def _run(worker: "_Worker", jobs: list[Job]) -> Iterator[_Done | str]:
    alone, tasks = _divide(jobs) if len(jobs) > 1 else ([], [jobs])
    for results in chain((worker([job]) for job in alone), parallel_map(worker, tasks)):
        yield from results


def _divide(jobs: list[Job]) -> tuple[list[Job], list[list[Job]]]:
    """Files with much more than one thread's share of the work, which all threads take in turn; and tasks."""
    n_left, n_alone = sum(job.n_bytes for job in jobs), 0
    n_sharing = 1 if on_cluster() else min(n_jobs(), _THREADS_PER_FILE)
    while n_alone < len(jobs) and jobs[n_alone].n_bytes * n_sharing > 1.3 * n_left:
        n_left, n_alone = n_left - jobs[n_alone].n_bytes, n_alone + 1
    tasks: dict[int, list[Job]] = {}
    task_bytes, at = min(_TASK_BYTES, n_left // (8 * n_jobs()) + 1), 0
    for job in jobs[n_alone:]:
        tasks.setdefault(at // task_bytes, []).append(job)
        at += job.n_bytes
    return jobs[:n_alone], list(tasks.values())


@dataclass(frozen=True)
class _Worker:
    detector: Detector
    outputs: Outputs
    channel: int | None
    each_channel: bool

    def __call__(self, jobs: list[Job]) -> list[_Done | str]:
        """For each job, what was found or why it failed."""
        channels = [self._channels(job.source) for job in jobs]
        sources = [(job.source, one) for job, own in zip(jobs, channels, strict=True) for one in own]
        results = iter(self.detector.detect_each(sources))
        return [
            self._write(job, list(islice(results, len(own)))) for job, own in zip(jobs, channels, strict=True)
        ]

    def _channels(self, source: Path) -> Sequence[int | None]:
        if not self.each_channel:
            return [self.channel]
        try:
            return range(audio.count_channels(source))
        except InputError:  # detection meets the same error, and reports it
            return [0]

    def _write(self, job: Job, results: list[Findings | VocevtError]) -> _Done | str:
        found: dict[int | None, Findings] = {}
        for own in results:
            if isinstance(own, VocevtError):
                return str(own)
            found[own.channel if self.each_channel else None] = own
        try:
            self.outputs.write(job.name, job.source, self.detector.decoding.rules, found)
        except VocevtError as error:
            return str(error)
        labels = [event.label for findings in found.values() for event in findings.events]
        return _Done(max(findings.duration_s for findings in found.values()), labels)
