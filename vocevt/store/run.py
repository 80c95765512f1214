"""A run's folder, and the records in `.stages/` that say which of its files are finished and from what."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from vocevt.errors import VocevtError
from vocevt.runtime.progress import log
from vocevt.store.atomic import PARTIAL, write_text
from vocevt.store.bundle import refuse_newer
from vocevt.store.keys import digest_file
from vocevt.store.lock import locked
from vocevt.store.refusals import MISSING, refusal
from vocevt.store.scratch import Scratch

_VERSION = 1
_RECORDS, _SCRATCH = ".stages", ".scratch"
_OUTPUT_FOLDERS = ("model", "filters", "posteriors", "reports", "report.html", _RECORDS)


@dataclass(frozen=True)
class Stage:
    """Some files of a run that are made together."""

    name: str
    key: str
    """Stands for its settings, its inputs and the version of its algorithm."""
    command: str
    """The command that makes it."""
    files: tuple[str, ...]
    """Patterns within the run's folder."""
    inputs: tuple["Stage", ...] = ()

    @property
    def data_key(self) -> str:
        """The first half of a key `<data>-<settings>`. Files that share it describe the same data."""
        return self.key.partition("-")[0]


@dataclass(frozen=True)
class RunFolder:
    path: Path
    describe_change: Callable[[], str] = lambda: "the settings or the data have changed"
    """Says why stages are out of date, for the message about their removal."""
    _verified: set[str] = field(default_factory=set, repr=False)

    @contextmanager
    def in_use(self, *, wait: bool = False) -> Iterator[None]:
        """Keep other jobs out, and clear away what a killed one left half written."""
        with locked(self.path, wait=wait):
            nested = (path for name in _OUTPUT_FOLDERS for path in (self.path / name).rglob(f"{PARTIAL}*"))
            for partial in (*self.path.glob(f"{PARTIAL}*"), *nested):
                partial.unlink()
            self._verified.clear()
            yield

    def is_finished(self, name: str) -> bool:
        """Whether that stage's files are as it left them. Redoing a stage removes all that was built on it."""
        if name not in self._verified:
            digests = self._record(name).get("digests")
            try:
                if not digests or any(digest_file(self.path / file) != digests[file] for file in digests):
                    return False
            except MISSING:
                return False
            except OSError as error:
                raise refusal("read", error.filename or self.path, error) from None
            self._verified.add(name)
        return True

    def recorded_key(self, name: str) -> str:
        """The key with which that stage was last begun; empty if it never was."""
        return str(self._record(name).get("key", ""))

    def is_current(self, stage: Stage) -> bool:
        return self.recorded_key(stage.name) == stage.key and self.is_finished(stage.name)

    def files_of(self, stages: Iterable[Stage]) -> list[Path]:
        return self._files({"files": [pattern for stage in stages for pattern in stage.files]})

    def require(self, *stages: Stage) -> None:
        """Raise an error that names the earliest command whose work is missing or stale."""
        for stage in stages:
            if not self.is_current(stage):
                self.require(*stage.inputs)
                record = self._record(stage.name)
                state = "is missing"
                if record.get("digests"):
                    state = "is out of date" if record["key"] != stage.key else "is damaged or incomplete"
                raise VocevtError(
                    f"{self.path / stage.files[0]} {state}. Run `vocevt {stage.command}` first."
                )

    @contextmanager
    def making(self, stage: Stage, why: str = "") -> Iterator[None]:
        """Record the files that the block writes as the stage's, if it ends without an error.

        First remove what it replaces. `why` is the reason to give for that, if it is not a change of settings or data.
        """
        outdated = self._with_dependants([stage.name])
        if self.recorded_key(stage.name) == stage.key:
            self._remove(outdated[1:], [], f"{stage.files[0]} was damaged or incomplete, and is made again")
        else:
            self._remove(outdated, [], why)
        self._verified.discard(stage.name)
        record = {
            "format_version": _VERSION,
            "key": stage.key,
            "inputs": [source.name for source in stage.inputs],
            "files": stage.files,
        }
        self._write_record(stage.name, record)
        yield
        digests = {path.relative_to(self.path).as_posix(): digest_file(path) for path in self._files(record)}
        self._write_record(stage.name, {**record, "digests": digests})
        self._verified.add(stage.name)

    def discard(self, *stages: Stage, why: str = "") -> None:
        """Remove the stages and all that was built on them, and their files even if their records are lost."""
        names = self._with_dependants([stage.name for stage in stages if self.recorded_key(stage.name)])
        self._remove(names, self.files_of(stages), why)

    def _with_dependants(self, names: list[str]) -> list[str]:
        """List these stages, and after them every stage that was built on one."""
        inputs = {name: record.get("inputs", ()) for name, record in self._records().items()}
        outdated = list(names)
        for stage in outdated:
            outdated += [other for other in inputs if stage in inputs[other] and other not in outdated]
        return outdated

    def _remove(self, names: list[str], more_files: list[Path], why: str) -> None:
        """Remove these stages, the last first, and `more_files`. Say what went and why, also if one is refused."""
        paths: list[Path] = []
        for name in reversed(names):
            self._verified.discard(name)
            paths += [*self._files(self._record(name)), self._record_path(name)]
        removed = []
        try:
            for path in filter(Path.exists, [*paths, *more_files]):
                path.unlink(missing_ok=True)
                if path.parent.name != _RECORDS:
                    removed.append(path.relative_to(self.path))
        except OSError as error:
            raise refusal("remove", error.filename, error) from None
        finally:
            if removed:
                count = "1 file" if len(removed) == 1 else f"{len(removed)} files"
                reason = why or self.describe_change()
                log.warning("Removed %s from %s, since %s:%s", count, self.path, reason, _listing(removed))

    def scratch(self, key: str) -> Scratch:
        """The folder for the unfinished job of that key. Those of other jobs are removed."""
        self.remove_scratch(but=key)
        scratch = Scratch(self.path.absolute() / _SCRATCH / key)
        scratch.keep_only_checkpoints()
        return scratch

    def remove_scratch(self, but: str | None = None) -> None:
        """Remove the checkpoints of all jobs but the one with that key, and say so if one had not finished."""
        for other in self.path.glob(f"{_SCRATCH}/*"):
            if other.name == but:
                continue
            is_finished = any(record.get("key") == other.name for record in self._records().values())
            if not is_finished and Scratch(other).has_checkpoints():
                log.warning(
                    "Removed %s, since its checkpoints are of an unfinished job with other settings or data.",
                    other,
                )
            Scratch(other).remove()
        with suppress(OSError):
            (self.path / _SCRATCH).rmdir()

    def _files(self, record: dict[str, Any]) -> list[Path]:
        """List a record's files, but none outside the outputs: a run folder may come from anywhere."""
        files: list[Path] = []
        for pattern in map(PurePath, record.get("files", ())):
            if pattern.parts and pattern.parts[0] in _OUTPUT_FOLDERS and ".." not in pattern.parts:
                files += filter(Path.is_file, self.path.glob(str(pattern)))
        return sorted(files)

    def _record_path(self, name: str) -> Path:
        return self.path / _RECORDS / f"{name}.json"

    def _record(self, name: str) -> dict[str, Any]:
        try:
            record = dict(json.loads(self._record_path(name).read_bytes()))
            refuse_newer(self._record_path(name), "format", record.get("format_version", _VERSION), _VERSION)
        except (*MISSING, ValueError, TypeError):
            return {}
        except OSError as error:
            raise refusal("read", self._record_path(name), error) from None
        return record

    def _records(self) -> dict[str, dict[str, Any]]:
        return {path.stem: self._record(path.stem) for path in sorted(self.path.glob(f"{_RECORDS}/*.json"))}

    def _write_record(self, name: str, record: dict[str, Any]) -> None:
        write_text(self._record_path(name), json.dumps(record, indent=1) + "\n")


def _listing(paths: list[Path]) -> str:
    """List files with a line for each folder, as in `reports/: curves.csv, metrics.csv`."""
    by_folder: dict[str, list[str]] = {}
    for path in sorted(paths):
        by_folder.setdefault(f"{path.parent.as_posix()}/: " if path.parent.name else "", []).append(path.name)
    return "".join(f"\n  {folder}{', '.join(names)}" for folder, names in by_folder.items())
