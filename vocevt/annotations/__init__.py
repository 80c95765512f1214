"""Annotation files: one module for each format, reader and writer together.

`--help` lists the formats, so these modules must not import numpy or anything else that is slow to load.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from vocevt.annotations import audacity, ctm, eaf, json_events, rttm, subtitles, table, textgrid
from vocevt.annotations.tiers import Annotation


class Reader(Protocol):
    def __call__(self, path: Path, audio: Path | None = None) -> Annotation:
        """Read what the file says about `audio`, or raise an InputError that says why it cannot be read."""


class Writer(NamedTuple):
    suffix: str
    write: Callable[[Path, Annotation], None]


READERS: dict[str, Reader] = {}
"""By suffix in lower case. Where a recording has several files, the earliest here is read."""
WRITERS: dict[str, Writer] = {}
"""By the name that `detect --format` takes."""
TIERED_SUFFIXES: set[str] = set()
"""The keys of `READERS` whose files have named tiers."""


def register(
    name: str,
    suffix: str,
    read: Reader | None = None,
    write: Callable[[Path, Annotation], None] | None = None,
    *,
    has_tiers: bool = False,
) -> None:
    """Add a format that corpora can be read from, that `detect` can write, or both."""
    if read:
        READERS[suffix.lower()] = read
    if write:
        WRITERS[name] = Writer(suffix, write)
    if has_tiers:
        TIERED_SUFFIXES.add(suffix.lower())


register("textgrid", ".TextGrid", textgrid.read, textgrid.write, has_tiers=True)
register("eaf", ".eaf", eaf.read, eaf.write, has_tiers=True)
register("audacity", ".txt", audacity.read, audacity.write)
register("csv", ".csv", table.read, table.write)
register("tsv", ".tsv", table.read)
register("json", ".json", json_events.read, json_events.write)
register("rttm", ".rttm", rttm.read, rttm.write)
register("srt", ".srt", write=subtitles.write_srt)
register("vtt", ".vtt", write=subtitles.write_vtt)
register("ctm", ".ctm", ctm.read)
