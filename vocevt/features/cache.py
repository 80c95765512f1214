"""Features on disk: one memory-mapped file for each recording, named by its content and the settings.

Entries appear by renaming and never change, so any number of jobs can fill one cache at once. Whether one exists
is told by its size, and whether it is sound by its checksum, when it is read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from vocevt import audio
from vocevt.arrays import Array, Features
from vocevt.corpus.manifest import Corpus, GivenFeatures, Recording
from vocevt.corpus.reference import Reference
from vocevt.errors import InputError, VocevtError
from vocevt.features.base import Extractor
from vocevt.features.frameset import FrameSet
from vocevt.frames import SAMPLE_RATE, count_frames, cut_excerpts
from vocevt.runtime.parallel import parallel_map
from vocevt.store.checksummed import CHECKSUM_BYTES, is_intact, map_checked, writing_with_checksum
from vocevt.store.keys import key_of
from vocevt.store.mapped import MappedArray

FEATURES_FOLDER = "features"
ENTRY_SUFFIX = ".f32"

_FORMAT_VERSION = 3
_TASK_SAMPLES = 300 * SAMPLE_RATE
_FLOAT = np.dtype("<f4")


class FeatureFile(MappedArray):
    """One recording's features, in a checksummed file."""

    def is_whole(self) -> bool:
        n_bytes = self.shape[0] * self.shape[1] * self.dtype.itemsize + CHECKSUM_BYTES
        try:
            return Path(self.path).stat().st_size == n_bytes
        except OSError:
            return False

    def open(self) -> Array:
        return np.frombuffer(map_checked(self.path), self.dtype).reshape(self.shape)


@dataclass(frozen=True)
class FeatureCache:
    folder: Path
    """Holds the entries of one kind of features."""
    identity: dict[str, object]
    names: tuple[str, ...]
    n_columns: int
    """Of an entry. It is less than the names where some columns are worked out from the others."""
    source: Extractor | GivenFeatures

    @classmethod
    def of(cls, root: Path, corpus: Corpus, extractor: Extractor) -> "FeatureCache":
        """Open the cache of the features that the corpus brings, or else of the extractor's."""
        given = corpus.features
        identity = {"type": given.type, "names": list(given.names)} if given else extractor.identity()
        folder = root.absolute() / FEATURES_FOLDER / f"{identity['type']}-{key_of(_FORMAT_VERSION, identity)}"
        n_columns = len(given.names) if given else extractor.n_cached_columns
        return cls(folder, dict(identity), (given or extractor).names, n_columns, given or extractor)

    @property
    def extractor(self) -> Extractor | None:
        return self.source if isinstance(self.source, Extractor) else None

    def entry(self, recording: Recording) -> FeatureFile:
        shape = (count_frames(recording.n_samples), self.n_columns)
        return FeatureFile(f"{self.folder}/{recording.digest}{ENTRY_SUFFIX}", shape, _FLOAT)

    def missing(self, recordings: Iterable[Recording]) -> list[Recording]:
        """List the recordings whose entry is missing or cut short, without reading any."""
        return [recording for recording in recordings if not self.entry(recording).is_whole()]

    def frameset(self, reference: Reference, names: Sequence[str] | None = None) -> FrameSet:
        """The reference's cached features: all columns, or the named ones."""
        entries = tuple(map(self.entry, reference.recordings))
        if names is None or tuple(names) == self.names:
            return FrameSet(reference, entries, self.names, None, self.extractor)
        return FrameSet(reference, entries, tuple(names), tuple(map(self.names.index, names)), self.extractor)

    def fill(self, recordings: Sequence[Recording]) -> None:
        """Make the entries that are not there or are damaged. All failures are named, and the rest are kept."""
        if isinstance(self.source, GivenFeatures):
            by_file = sorted(recordings, key=lambda recording: str(recording.source))
            tasks = [list(same) for _, same in groupby(by_file, lambda recording: recording.source)]
            work = partial(self._copy, self.source)
        else:
            ends = np.cumsum([recording.n_samples for recording in recordings]) // _TASK_SAMPLES
            runs = groupby(zip(ends, recordings, strict=True), lambda pair: pair[0])
            tasks = [[recording for _, recording in run] for _, run in runs]
            work = partial(self._extract, self.source)
        problems = [
            problem for found in parallel_map(work, tasks, "Extracting features") for problem in found
        ]
        if problems:
            raise InputError(problems)

    def _extract(self, extractor: Extractor, recordings: list[Recording]) -> list[str]:
        problems = []
        for recording in filter(self._needs_making, recordings):
            assert recording.source is not None
            excerpts = cut_excerpts(
                audio.stream(recording.source, recording.channel, recording.track), extractor.context_frames
            )
            try:
                if recording.n_samples > _TASK_SAMPLES:  # share a long recording among the threads
                    self._write(recording, parallel_map(extractor.extract_cached, excerpts))
                else:
                    self._write(recording, map(extractor.extract_cached, excerpts))
            except InputError as error:
                problems += error.problems
        return problems

    def _copy(self, given: GivenFeatures, recordings: list[Recording]) -> list[str]:
        assert recordings[0].source is not None
        by_name = {recording.name: recording for recording in filter(self._needs_making, recordings)}
        for name, features in given.read(recordings[0].source) if by_name else ():
            if name in by_name:
                self._write(by_name[name], [features])
        return []

    def _needs_making(self, recording: Recording) -> bool:
        """Whether its entry is missing or damaged. Ask late, since another job may be filling the cache too."""
        entry = self.entry(recording)
        return not (entry.is_whole() and is_intact(entry.path))

    def _write(self, recording: Recording, blocks: Iterable[Features]) -> None:
        entry = self.entry(recording)
        try:
            with writing_with_checksum(Path(entry.path)) as write:
                n_frames = 0
                for block in blocks:
                    write(np.ascontiguousarray(block, _FLOAT).data)
                    n_frames += len(block)
                if n_frames != entry.shape[0]:
                    raise InputError(f"{recording.source} changed while it was read. Run the command again.")
        except VocevtError:
            # Another job may have made the entry meanwhile, and Windows replaces no file that is in use.
            if self._needs_making(recording):
                raise
