"""Users' text files, however they were saved."""

import gzip
import zlib
from pathlib import Path

from vocevt.errors import InputError

LIMIT_BYTES = 64_000_000
"""Ten times a TextGrid with every word and phone of a three-hour recording."""


def read_text(path: Path, limit_bytes: int = LIMIT_BYTES) -> str:
    """Read a file in whatever encoding it has, and end every line in a line feed. A `.gz` is unpacked."""
    import turbohtml.detect

    try:
        if (size := path.stat().st_size) > limit_bytes:
            content = b""
        elif path.suffix == ".gz":
            with gzip.open(path) as packed:
                content = packed.read(limit_bytes + 1)
        elif path.is_file():
            content = path.read_bytes()
        else:
            with path.open("rb") as pipe:  # which has no size
                content = pipe.read(limit_bytes + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not gzipped, or is damaged or cut short. Copy it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if max(size, len(content)) > limit_bytes:
        raise InputError(
            f"{path} is larger than {limit_bytes / 1e6:g} MB, the limit for such a file. "
            "Check that it is the right file."
        )
    text = content.decode(turbohtml.detect.detect(content).codec or "utf-8").removeprefix("\ufeff")
    if "\0" in text:
        raise InputError(f"{path} is not plain text: it holds NUL bytes. Save it as text in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
