"""The one way a file is written: beside its target, then renamed."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vocevt.store.refusals import refusal

PARTIAL = ".partial-"
"""How the names of unfinished files begin."""


def hidden_beside(target: Path) -> Path:
    """Name an unfinished file in the target's folder, which no other job will name."""
    return target.with_name(f"{PARTIAL}{secrets.token_hex(8)}{target.suffix}")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write to. It becomes `target` only if the block ends without an error."""
    folder, is_draft = target.parent, target.name.startswith(PARTIAL)  # its caller renames a draft
    partial = target if is_draft else hidden_beside(target)
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if not is_draft:
                os.replace(partial, target)  # noqa: PTH105 (Path.replace makes a new path, which is slow)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise refusal("write", target, error) from None


def write_bytes(target: Path, content: bytes) -> None:
    with replacing(target) as partial:
        partial.write_bytes(content)


def write_text(target: Path, text: str) -> None:
    write_bytes(target, text.encode(errors="surrogateescape"))
