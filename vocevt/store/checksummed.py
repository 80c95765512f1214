"""Cached files that end with a checksum of their content.

After a crash, a file system can leave a renamed file at its full size with blocks that were never written.
"""

import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from vocevt.errors import VocevtError
from vocevt.store.atomic import replacing
from vocevt.store.refusals import LIMITS, refusal

CHECKSUM_BYTES = 16

_checked: set[tuple[str, int, int, int]] = set()


class ChecksumError(VocevtError):
    """A cached file is gone or is not as it was written. It can be made again."""


@contextmanager
def writing_with_checksum(target: Path) -> Iterator[Callable[[bytes | memoryview], None]]:
    """Yield a function that appends to the file. As with `replacing`, an error leaves no file."""
    digest = xxhash.xxh3_128()
    with replacing(target) as partial, partial.open("wb") as file:

        def write(content: bytes | memoryview) -> None:
            digest.update(content)
            file.write(content)

        yield write
        file.write(digest.digest())


def map_checked(path: str | Path) -> memoryview:
    """Map the content, read-only, in pages that the system loads and drops as needed.

    It is checked when this process first maps it, which loads the pages that the caller is about to read.
    """
    try:
        with Path(path).open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            pages = memoryview(
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if status.st_size else b""
            )
    except OSError as error:
        if error.errno in LIMITS:
            raise refusal("read", path, error) from None
        raise ChecksumError(f"Cannot read {path}: {error.strerror}.") from None
    stamp = (os.fspath(path), status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    if stamp not in _checked:
        digest = xxhash.xxh3_128()
        digest.update(pages[:-CHECKSUM_BYTES])  # unlike the constructor, it lets other threads run
        if digest.digest() != pages[-CHECKSUM_BYTES:]:
            pages.release()  # the traceback would keep it mapped, and Windows replaces no mapped file
            raise ChecksumError(f"{path} is damaged: it does not match its checksum.")
        _checked.add(stamp)
    return pages[:-CHECKSUM_BYTES]


def is_intact(path: str | Path) -> bool:
    try:
        map_checked(path)
    except ChecksumError:
        return False
    return True
