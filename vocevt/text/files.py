"""Users' text files, however they were saved."""

import os
from pathlib import Path

from vocevt.errors import InputError

LIMIT_BYTES = 64_000_000
"""Ten times a TextGrid with every word and phone of a three-hour recording."""


def _read_bytes(path: Path, limit_bytes: int) -> bytes:
    """Without a file object, which for a small file takes longer than all the rest."""
    try:
        file = os.open(path, os.O_RDONLY)
        try:
            size = os.fstat(file).st_size
            content = b"" if size > limit_bytes else os.read(file, size + 1)
            if len(content) != size <= limit_bytes:  # a pipe has no size, and comes in pieces
                content += os.fdopen(file, "rb", closefd=False).read(limit_bytes)
        finally:
            os.close(file)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if max(size, len(content)) > limit_bytes:
        raise InputError(
            f"{path} is larger than {limit_bytes / 1e6:g} MB, the limit for such a file. "
            "Check that it is the right file."
        )
    return content


def read_text(path: Path, limit_bytes: int = LIMIT_BYTES) -> str:
    """The file's text, with every line ending in a line feed."""
    import turbohtml.detect

    content = _read_bytes(path, limit_bytes)
    text = content.decode(turbohtml.detect.detect(content).codec or "utf-8").removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(f"{path} is not plain text: it holds NUL bytes. Save it as text in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
