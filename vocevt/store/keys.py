"""Short digests of settings and content, which decide what is up to date."""

import hashlib
import json
from pathlib import Path

import xxhash


def key_of(*parts: object) -> str:
    """The digest of JSON-like values; the order of a mapping's keys is no part of it."""
    return digest_bytes(json.dumps(parts, sort_keys=True).encode())


def digest_bytes(content: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def digest_file(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
