"""Features on disk: one memory-mapped file for each recording or excerpt of one, named by its content and the settings.

Entries appear by renaming and never change, so any number of jobs can fill one cache at once. Whether one exists
is told by its size, and whether it is sound by its checksum, when it is read.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from pathlib import Path

import numpy as np

from vocevt import audio
from vocevt.arrays import Array, Features
from vocevt.corpus.manifest import Corpus, GivenFeatures, Recording
from vocevt.corpus.reference import Reference
from vocevt.errors import InputError, VocevtError
from vocevt.features.base import Extractor
from vocevt.features.frameset import FrameSet
from vocevt.frames import HOP_SAMPLES, SAMPLE_RATE, Excerpt, count_frames, cut_excerpts
from vocevt.runtime.batches import map_files, spread
from vocevt.runtime.parallel import parallel_map
from vocevt.runtime.progress import track
from vocevt.store.checksummed import CHECKSUM_BYTES, is_intact, map_checked, writing_with_checksum
from vocevt.store.keys import key_of
from vocevt.store.mapped import MappedArray

FEATURES_FOLDER = "features"
ENTRY_SUFFIX = ".f32"

_FORMAT_VERSION = 3
_TASK_SAMPLES = 300 * SAMPLE_RATE
_FILE_SAMPLES = 3 * SAMPLE_RATE
"""Opening a file and writing its entry take about as long as analysing this many samples."""
_FLOAT = np.dtype("<f4")


class FeatureFile(MappedArray):
    """One recording's features, in a checksummed file."""

    def is_whole(self) -> bool:
        n_bytes = self.shape[0] * self.shape[1] * self.dtype.itemsize + CHECKSUM_BYTES
        try:
            return os.stat(self.path).st_size == n_bytes  # noqa: PTH116 (a Path for each file is slow)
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
        return FeatureFile(f"{self.folder}/{recording.content_key}{ENTRY_SUFFIX}", shape, _FLOAT)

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
            sources = [list(same) for _, same in groupby(by_file, lambda recording: recording.source)]
            results = parallel_map(partial(self._copy, self.source), sources)
        else:
            sources = _by_source(recordings)
            batches = spread(sources, _cost_in_samples, _TASK_SAMPLES)
            results = map_files(partial(self._extract, self.source), batches)
        if problems := list(chain.from_iterable(track(results, "Extracting features", len(sources)))):
            raise InputError(problems)

    def _extract(self, extractor: Extractor, of_source: list[Recording]) -> list[str]:
        """Make the entries of one source, and return its problems."""
        try:
            if wanted := list(filter(self._needs_making, of_source)):
                self._extract_source(extractor, wanted)
        except InputError as error:
            return list(error.problems)
        return []

    def _extract_source(self, extractor: Extractor, recordings: list[Recording]) -> None:
        """Make the entry of a whole recording, or those of its excerpts, in one pass over the audio."""
        extract = partial(_extract_piece, extractor)
        pieces = _pieces(recordings, extractor.context_frames)
        is_long = sum(recording.n_samples for recording in recordings) > _TASK_SAMPLES
        extracted = parallel_map(extract, pieces) if is_long else map(extract, pieces)
        unwritten = dict(enumerate(recordings))
        for index, blocks in groupby(extracted, itemgetter(0)):
            self._write(unwritten.pop(index), map(itemgetter(1), blocks))
        for recording in unwritten.values():  # it is empty, or the audio ended before it
            self._write(recording, [])

    def _copy(self, given: GivenFeatures, recordings: list[Recording]) -> list[str]:
        assert recordings[0].source is not None
        by_name: dict[str, list[Recording]] = {}
        for recording in filter(self._needs_making, recordings):
            by_name.setdefault(recording.name, []).append(recording)
        for name, features in given.read(recordings[0].source) if by_name else ():
            for recording in by_name.get(name, ()):
                frames = recording.excerpt or range(len(features))
                self._write(recording, [features[frames.start : frames.stop]])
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


def _by_source(recordings: Sequence[Recording]) -> list[list[Recording]]:
    """Group the excerpts of each source, in order, and each entry once."""
    by_source: dict[tuple[str, str], dict[str, Recording]] = {}
    for recording in recordings:
        by_source.setdefault((recording.name, recording.digest), {})[recording.content_key] = recording
    return [sorted(excerpts.values(), key=attrgetter("first_frame")) for excerpts in by_source.values()]


def _cost_in_samples(of_source: list[Recording]) -> int:
    return _FILE_SAMPLES + sum(recording.n_samples for recording in of_source)


def _pieces(recordings: list[Recording], context_frames: int) -> Iterator[tuple[int, Excerpt]]:
    """Cut one source's audio into the pieces to extract, each with the index of the recording that it is part of."""
    first, last = recordings[0], recordings[-1]
    assert first.source is not None
    for block in cut_excerpts(audio.stream(first.source, first.channel, first.track), context_frames):
        for index, recording in enumerate(recordings):
            wanted = recording.excerpt or block.frames
            if frames := range(max(wanted.start, block.frames.start), min(wanted.stop, block.frames.stop)):
                first_frame = max(block.first_frame, frames.start - context_frames)
                start, end = (
                    (at - block.first_frame) * HOP_SAMPLES
                    for at in (first_frame, frames.stop + context_frames)
                )
                yield index, Excerpt(block.samples[start:end], first_frame, frames)
        if last.excerpt and block.frames.stop >= last.excerpt.stop:
            return


def _extract_piece(extractor: Extractor, piece: tuple[int, Excerpt]) -> tuple[int, Features]:
    index, excerpt = piece
    return index, extractor.extract_cached(excerpt)
