"""What the cache holds for which corpus, and pruning what has not been used of late."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from vocevt.corpus.manifest import Recording
from vocevt.errors import VocevtError
from vocevt.features.cache import ENTRY_SUFFIX, FEATURES_FOLDER, FeatureCache
from vocevt.runtime.progress import log
from vocevt.store.atomic import PARTIAL, write_text
from vocevt.store.keys import key_of
from vocevt.store.refusals import refusal
from vocevt.store.tables import Row

_VERSION = 1
_DAY_S = 86_400
_PARTIAL_GRACE_S = 3600
"""A half-written entry younger than this may belong to a job that is still running."""


def record_use(cache: FeatureCache, recordings: Sequence[Recording], corpus: Path) -> None:
    """Note, with the time, that this corpus needs these entries. Someone else's cache may be read-only."""
    place = str(corpus.resolve())
    digests = sorted({recording.content_key for recording in recordings})
    use = {"format_version": _VERSION, "corpus": place, "digests": digests}
    channels = sorted({str(recording.channel) for recording in recordings})  # each has other entries
    with suppress(VocevtError):
        write_text(cache.folder / f"used-{key_of(place, channels)}.json", json.dumps(use))


def list_uses(root: Path) -> list[Row]:
    """A row for each corpus and kind of features. Corpora that share audio share its entries."""
    rows: list[Row] = []
    for folder in _folders(root):
        files = folder.glob(f"*{ENTRY_SUFFIX}")
        sizes = {path.name: path.stat().st_size for path in files if not path.name.startswith(PARTIAL)}
        uses = {path: _read_use(path) for path in sorted(folder.glob("used-*.json"))}
        used = {path: _entry_names(use) & sizes.keys() for path, use in uses.items()}
        rows += [
            _row(folder, uses[path].get("corpus"), [sizes[name] for name in names], path.stat().st_mtime)
            for path, names in used.items()
        ]
        if unused := sizes.keys() - {name for names in used.values() for name in names}:
            rows.append(_row(folder, "(no longer in any corpus)", [sizes[name] for name in unused], None))
    return rows


def prune(root: Path, older_than_days: float) -> tuple[int, int]:
    """Remove the entries that no corpus has used in that time. Returns their number and their bytes."""
    now, n_entries, n_bytes = time.time(), 0, 0
    for folder in _folders(root):
        found, kept = list(folder.glob(f"*{ENTRY_SUFFIX}")), set()
        for path in folder.glob("used-*.json"):
            if now - path.stat().st_mtime > older_than_days * _DAY_S:
                path.unlink()
            else:
                kept |= _entry_names(_read_use(path))
        for entry in found:
            try:
                is_young = entry.name.startswith(PARTIAL) and now - entry.stat().st_mtime < _PARTIAL_GRACE_S
                if entry.name not in kept and not is_young:
                    size = entry.stat().st_size
                    entry.unlink()
                    n_entries, n_bytes = n_entries + 1, n_bytes + size
            except FileNotFoundError:
                continue
            except PermissionError as error:  # as on Windows, while a job reads it
                log.warning("%s", refusal("remove", entry, error))
        with suppress(OSError):
            folder.rmdir()
    return n_entries, n_bytes


def _folders(root: Path) -> list[Path]:
    return sorted(path for path in (root / FEATURES_FOLDER).glob("*-" + "[0-9a-f]" * 32) if path.is_dir())


def _read_use(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _entry_names(use: dict[str, Any]) -> set[str]:
    return {f"{digest}{ENTRY_SUFFIX}" for digest in use.get("digests", ())}


def _row(folder: Path, corpus: str | None, sizes: list[int], used_at: float | None) -> Row:
    kind, _, key = folder.name.rpartition("-")
    return {
        "features": f"{kind}-{key[:8]}",
        "corpus": corpus,
        "recordings": len(sizes),
        "MB": round(sum(sizes) / 1e6),
        "last used": used_at and f"{datetime.fromtimestamp(used_at):%Y-%m-%d %H:%M}",
    }
