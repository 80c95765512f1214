"""The record of the part that each speaker was given, which keeps them there as the corpus grows."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from vocevt.corpus.entries import CorpusEntry
from vocevt.corpus.settings import CorpusSettings
from vocevt.errors import InputError
from vocevt.store.atomic import write_bytes, write_text
from vocevt.store.bundle import refuse_newer
from vocevt.store.keys import key_of

_VERSION = 1
_FOLDER = "splits"


def record_path(settings: CorpusSettings, folder: Path, cache: Path) -> Path:
    """Name the record within the cache or a run's folder. All runs with one corpus and shares use the same."""
    corpus, project = settings.path.resolve(), cache.resolve().parent
    name = corpus.relative_to(project) if corpus.is_relative_to(project) else corpus
    shares = settings.folds or [settings.dev_share, settings.test_share]
    return folder / _FOLDER / f"{key_of(name.as_posix(), shares, settings.split_seed)[:16]}.json"


def keep_record(settings: CorpusSettings, cache: Path, run: Path) -> None:
    """Copy the record into a run's folder, so that it outlasts the cache."""
    if (source := record_path(settings, cache, cache)).is_file():
        write_bytes(record_path(settings, run, cache), source.read_bytes())


def restore_record(settings: CorpusSettings, cache: Path, run: Path) -> None:
    """Copy a run's record into a cache that has none."""
    source, target = record_path(settings, run, cache), record_path(settings, cache, cache)
    if source.is_file() and not target.exists():
        write_bytes(target, source.read_bytes())


@dataclass
class SplitRecord:
    people: dict[str, int] = field(default_factory=dict)
    recordings: dict[str, int] = field(default_factory=dict)
    """The first part of each. It finds a speaker again whom a new rule names otherwise."""
    blocks: dict[str, int] = field(default_factory=dict)
    """The stretches of a split by time."""

    @classmethod
    def read(cls, path: Path, n_parts: int) -> "SplitRecord":
        if not path.exists():
            return cls()
        try:
            document = json.loads(path.read_bytes())
            refuse_newer(path, "format", document["format_version"], _VERSION)
            document.setdefault("blocks", {})
            people, recordings, blocks = (
                {name: range(n_parts).index(part) for name, part in document[key].items()}
                for key in ("people", "recordings", "blocks")
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f"{path}, which keeps each speaker in their split, is damaged. Delete it to divide them anew."
            ) from None
        return cls(people, recordings, blocks)

    def write(self, path: Path) -> None:
        document = {"format_version": _VERSION, **asdict(self)}
        write_text(path, json.dumps(document, indent=1, sort_keys=True) + "\n")

    def part_of(self, people: Iterable[str], entries: Sequence[CorpusEntry]) -> int | None:
        """Find the part that most of a group's people had, or else the one that all its recordings had."""
        if votes := Counter(self.people[person] for person in people if person in self.people):
            return min(votes, key=lambda part: (-votes[part], part))
        parts = {self.recordings[entry.name] for entry in entries if entry.name in self.recordings}
        return parts.pop() if len(parts) == 1 else None

    def extended(self, people: Mapping[str, int], recordings: Mapping[str, int]) -> "SplitRecord":
        return SplitRecord({**self.people, **people}, {**recordings, **self.recordings}, self.blocks)
