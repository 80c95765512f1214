"""The one way a file is written: beside its target, then renamed."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vocevt.store.refusals import refusal

PARTIAL = ".partial-"
"""How the names of unfinished files begin."""


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write to. It becomes `target` only if the block ends without an error."""
    is_draft = target.name.startswith(PARTIAL)  # which its caller renames
    partial = target if is_draft else target.parent / f"{PARTIAL}{secrets.token_hex(8)}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(target)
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
