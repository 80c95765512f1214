"""Ready-made frame features with their labels, in Weka's ARFF, as in the ComParE 2013 release of SVC."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Literal, NamedTuple

import numpy as np

from vocevt.arrays import Features
from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.formats.svc import name_speakers, sample_name
from vocevt.corpus.manifest import SPLIT_NAMES, GivenFeatures
from vocevt.errors import InputError
from vocevt.frames import FRAME_RATE, HOP_SAMPLES
from vocevt.store.file_cache import cached_by_file
from vocevt.store.keys import digest_bytes, key_of
from vocevt.text.strings import quote

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(\S.*)""", re.IGNORECASE)
_NUMERIC = ("numeric", "real", "integer")
_FRAME_INDEX, _FRAME_TIME = "frameindex", "frametime"
_FILES = "[!.]*.[aA][rR][fF][fF]"
_WITHHELD = "?"
_HEADER_LIMIT_BYTES = 16 << 20


class Arff(CorpusFormat):
    """Features in `*.train.arff`, `*.devel.arff` and `*.test.arff`, in the corpus's folder or its `arff/`."""

    format: Literal["arff"] = "arff"

    is_slow_to_list: ClassVar[bool] = True

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        return any(any(place.glob(_FILES)) for place in (folder, folder / "arff"))

    def list_entries(self, cache: Path) -> Listing:
        folder = self.path / "arff" if (self.path / "arff").is_dir() else self.path
        paths = sorted(folder.absolute().glob(_FILES))
        if not paths:
            raise InputError(f"{folder} holds no ARFF files. Set corpus.path to the folder that does.")
        listing = Listing(may_be_svc=True)
        index = cache / "corpora" / f"arff-{key_of(str(self.path.absolute()))}.index"
        scans = cached_by_file(index, paths, _scan, "Reading ARFF files")
        for path in paths:
            words = re.findall("[a-z]+", path.stem.lower())
            split = next((SPLIT_NAMES[word] for word in reversed(words) if word in SPLIT_NAMES), None)
            if isinstance(scan := scans[path], InputError):
                listing.problems += scan.problems
                continue
            features = GivenFeatures(self.format, tuple(scan["features"]), read_features)
            listing.features = listing.features or features
            if features != listing.features:
                listing.problems.append(f"{path} has other features than the ARFF files before it.")
            for name, n_frames, digest, runs in scan["recordings"]:
                entry = CorpusEntry(name, path, name, str(path), split)
                entry.length_and_digest = (n_frames * HOP_SAMPLES, digest)
                _label(entry, runs)
                listing.entries.append(entry)
        name_speakers(listing, self.path)
        return listing


class _Header(NamedTuple):
    n_columns: int
    features: dict[int, str]
    frame_column: int | None
    has_labels: bool
    n_lines: int


def _label(entry: CorpusEntry, runs: list[tuple[str, int]]) -> None:
    entry.labelled = any(label != _WITHHELD for label, _ in runs)
    at = 0
    for label, n_frames in runs:
        span = ListedSpan(at / FRAME_RATE, (at + n_frames) / FRAME_RATE, label, entry.where)
        if label != _WITHHELD:
            entry.spans.append(span)
        elif entry.labelled:
            entry.unscored.append(span._replace(label=""))
        at += n_frames


def read_features(path: Path) -> Iterator[tuple[str, Features]]:
    """Yield each recording's name and features in the order of the file, holding one recording at a time."""
    return ((name, features) for name, features, _ in _read_recordings(path))


def _scan(path: Path) -> dict[str, Any]:
    """Summarise a file: its features' names, and each recording's name, frames, digest and runs of labels."""
    with path.open("rb") as file:
        names = list(_read_header(path, file).features.values())
    recordings = []
    for name, features, labels in _read_recordings(path):
        runs = [(label.strip(" \t'\""), len(list(run))) for label, run in groupby(labels)]
        recordings.append((name, len(features), digest_bytes(features.data), runs))
    return {"features": names, "recordings": recordings}


def _read_header(path: Path, file: BinaryIO) -> _Header:
    """Read up to and including `@data`."""
    attributes, n_lines = [], 0
    while (raw := file.readline(_HEADER_LIMIT_BYTES)) and file.tell() < _HEADER_LIMIT_BYTES:
        line, n_lines = raw.decode("utf-8-sig", "replace").strip(), n_lines + 1
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            attributes.append((found[1] or found[2] or found[3], found[4].lower().startswith(_NUMERIC)))
        elif line and not line.lower().startswith(("%", "@relation")):
            raise InputError(f"{path}, line {n_lines}: expected @attribute or @data, found {quote(line)}.")
    else:
        raise InputError(f"{path} has no @data line, so it is not ARFF or was cut short.")
    numeric = {column: name for column, (name, is_numeric) in enumerate(attributes) if is_numeric}
    frame_column = next((column for column, name in numeric.items() if name.lower() == _FRAME_INDEX), None)
    has_labels = bool(attributes) and (not attributes[-1][1] or attributes[-1][0].lower() == "class")
    features = {
        column: name
        for column, name in numeric.items()
        if name.lower() not in (_FRAME_INDEX, _FRAME_TIME) and column < len(attributes) - has_labels
    }
    if 0 in numeric or not features or len(set(features.values())) < len(features):
        raise InputError(
            f"{path}: the attributes must be the recording's name, numeric features of distinct names, "
            "and last the class."
        )
    return _Header(len(attributes), features, frame_column, has_labels, n_lines)


def _read_recordings(path: Path) -> Iterator[tuple[str, Features, list[str]]]:
    """Yield each recording's name, checked features and frame labels."""
    import pyarrow

    try:
        with path.open("rb") as file:
            header = _read_header(path, file)
            for name, pieces in groupby(_read_pieces(file, header), itemgetter(0)):
                rows = (
                    pyarrow.Table.from_batches(piece for _, piece in pieces).combine_chunks().to_batches()[0]
                )
                labels = rows.columns[-1].to_pylist() if header.has_labels else [_WITHHELD] * len(rows)
                yield name, _checked_features(path, name, rows, header), labels
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except pyarrow.ArrowInvalid as error:
        raise InputError(_explain(path, header, str(error))) from None


def _read_pieces(file: BinaryIO, header: _Header) -> Iterator[tuple[str, Any]]:
    """Yield Arrow's batches, cut wherever the recording changes, each with the recording's name."""
    from pyarrow import csv

    def on_ragged(row: Any) -> str:
        return "skip" if row.text.lstrip()[:1] in ("%", "") else "error"

    numeric = (*header.features, header.frame_column)
    types = {str(at): "float32" if at in numeric else "string" for at in range(header.n_columns)}
    reading = csv.ReadOptions(column_names=list(types), use_threads=False, block_size=1 << 22)
    parsing = csv.ParseOptions(quote_char="'", escape_char="\\", invalid_row_handler=on_ragged)
    converting = csv.ConvertOptions(column_types=types, null_values=[_WITHHELD, ""])
    for batch in csv.open_csv(file, reading, parsing, converting):
        stop = 0
        for name, run in groupby(batch.column(0).to_pylist()):
            first, stop = stop, stop + len(list(run))
            if not name.startswith("%"):
                yield sample_name(name), batch[first:stop]


def _checked_features(path: Path, name: str, rows: Any, header: _Header) -> Features:
    features = np.asarray(rows.select(list(header.features)).to_tensor(null_to_nan=True).to_numpy())
    if not np.isfinite(features).all():
        frame, column = np.argwhere(~np.isfinite(features))[0]
        feature = list(header.features.values())[column]
        raise InputError(f"{path}: {feature} is missing or not finite in row {frame + 1} of {name}.")
    frames = np.asarray([] if header.frame_column is None else rows.column(header.frame_column))
    if len(jumps := np.flatnonzero(np.diff(frames) != 1)):
        raise InputError(
            f"{path}: frame {frames[jumps[0] + 1]:g} of {name} follows frame {frames[jumps[0]]:g}. "
            "A recording's rows must be all its frames, in order."
        )
    return features


def _explain(path: Path, header: _Header, cause: str) -> str:
    """Reword an error of pyarrow, which counts the rows after `@data` that are not empty."""
    if "Empty CSV" in cause:
        return f"{path} has no rows after @data."
    row = re.search(r"Row #(\d+): (.*)", cause)
    where = f"{path}, row {row[1]} after @data (line {header.n_lines})" if row else str(path)
    return f"{where} cannot be read: {quote(row[2] if row else cause, 100)}."
