"""Arrays with a description: `NAME.json` and `NAME.safetensors`. Reading one runs no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from vocevt.arrays import Arrays
from vocevt.errors import VocevtError
from vocevt.store.atomic import write_bytes, write_text
from vocevt.store.keys import digest_bytes, key_of
from vocevt.store.refusals import MISSING, refusal


class DamagedError(VocevtError):
    """A stored file is missing, cut short or changed."""


def write_bundle(path: Path, version: int, description: dict[str, Any], arrays: Arrays) -> None:
    """Write the JSON file `path` and the arrays beside it. The JSON goes last, with both checksums."""
    content = serialise(arrays)
    write_bytes(path.with_suffix(".safetensors"), content)
    document = {"format_version": version, **description, "arrays_digest": digest_bytes(content)}
    write_text(path, json.dumps({**document, "digest": key_of(document)}, indent=1) + "\n")


def serialise(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def read_description(path: Path, version: int) -> dict[str, Any]:
    """The JSON alone, after checking that it is as written."""
    with _reading(path):
        document = dict(json.loads(path.read_bytes()))
        refuse_newer(path, "format", document["format_version"], version)
        if document.pop("digest") != key_of(document):
            raise DamagedError(f"{path} is damaged: it was changed after it was written.")
        return document


def read_bundle(path: Path, version: int) -> tuple[dict[str, Any], Arrays]:
    """The description and the arrays, after checking that they are as written."""
    document, arrays_path = read_description(path, version), path.with_suffix(".safetensors")
    with _reading(path):
        content = arrays_path.read_bytes()
        if digest_bytes(content) != document["arrays_digest"]:
            raise DamagedError(f"{arrays_path} is damaged: it does not match the checksum in {path.name}.")
        return document, safetensors.numpy.load(content)


def refuse_newer(path: Path, what: str, found: int, newest_known: int) -> None:
    """Refuse what a later release wrote. Every earlier version is read; tests/stored has a sample of each."""
    if found > newest_known:
        raise VocevtError(
            f"{path} has {what} version {found}, and this vocevt reads up to {newest_known}. Upgrade vocevt."
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MISSING as error:
        raise DamagedError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except OSError as error:
        raise refusal("read", error.filename or path, error) from None
    except (ValueError, KeyError, TypeError, RecursionError, safetensors.SafetensorError):
        raise DamagedError(f"{path} is damaged: it is not as vocevt wrote it.") from None
