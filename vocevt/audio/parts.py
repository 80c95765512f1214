"""Finding the recordings within a file whose header covers only the first, or only its start."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_OGG_FIRST_PAGE = re.compile(b"OggS\0\2" + bytes(8))
_OGG_HEADER_BYTES = 27
_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LIST")
_SEARCH_BYTES, _LONGEST_MATCH_BYTES = 1 << 20, 16
_PADDING_BYTES = 512
"""So few stray bytes after a WAV's samples are not taken for sound."""


class Part(NamedTuple):
    """A range of bytes that is a file in its own right."""

    start: int
    stop: int
    is_longer_than_header: bool = False


class PartReader(io.RawIOBase):
    """Reads a part as if it were the whole file."""

    def __init__(self, file: BinaryIO, part: Part) -> None:
        self._file, self._start, self._n_bytes, self._at = file, part.start, part.stop - part.start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(
            0, offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._at, io.SEEK_END: self._n_bytes}[whence]
        )
        return self._at

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        self._file.seek(self._start + self._at)
        content = self._file.read(max(0, min(len(target), self._n_bytes - self._at)))
        target[: len(content)] = content
        self._at += len(content)
        return len(content)


def ogg_parts(file: BinaryIO) -> list[Part]:
    """Find the links of a chain, whatever their serial numbers."""
    starts, page_stop = [0], 0
    for start in _search(file, _OGG_FIRST_PAGE):
        if start > page_stop:  # the first pages of one link's streams follow each other
            starts.append(start)
        file.seek(start + _OGG_HEADER_BYTES - 1)
        n_segments = int.from_bytes(file.read(1))
        page_stop = start + _OGG_HEADER_BYTES + n_segments + sum(file.read(n_segments))
    return [Part(*ends) for ends in pairwise([*starts, file.seek(0, io.SEEK_END)])]


def flac_parts(file: BinaryIO) -> list[Part]:
    """Find FLAC files that were joined end to end."""
    starts = sorted({0, *_search(file, _FLAC_START)})
    return [Part(*ends) for ends in pairwise([*starts, file.seek(0, io.SEEK_END)])]


def _search(file: BinaryIO, pattern: re.Pattern[bytes]) -> Iterator[int]:
    """Yield where each match begins. The file is read in pieces, since a mapped one counts as memory in use."""
    for start in range(0, file.seek(0, io.SEEK_END), _SEARCH_BYTES):
        file.seek(start)
        piece = file.read(_SEARCH_BYTES + _LONGEST_MATCH_BYTES)
        yield from (
            start + match.start() for match in pattern.finditer(piece) if match.start() < _SEARCH_BYTES
        )


def wav_parts(file: BinaryIO) -> list[Part]:
    """Find WAV files that were joined end to end, and samples past the length that a recorder last noted."""
    n_bytes = file.seek(0, io.SEEK_END)
    starts, at, previous = [0], 12, b""
    while at + 8 <= n_bytes:
        file.seek(at)
        head = file.read(12)
        name, size = head[:4], int.from_bytes(head[4:8], "little")
        if name == b"RIFF" and head[8:] == b"WAVE":
            starts.append(at)
            at += 12
        elif _CHUNK_NAME.fullmatch(name) and at + 8 + size <= n_bytes:
            at += 8 + size
            file.seek(at)
            if size % 2 and file.read(1) == b"\0":  # some writers leave out this padding
                at += 1
        else:
            if previous == b"data" and n_bytes - at > _PADDING_BYTES and not head.startswith(_TAGS):
                return [*map(Part, starts, starts[1:]), Part(starts[-1], n_bytes, is_longer_than_header=True)]
            break
        previous = name
    return [Part(*ends) for ends in pairwise([*starts, n_bytes])]
