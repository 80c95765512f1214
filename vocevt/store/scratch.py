"""A folder for one unfinished job: checkpoints to resume from, and large temporary arrays."""

from dataclasses import dataclass
from pathlib import Path

from vocevt.arrays import Arrays
from vocevt.store.atomic import PARTIAL
from vocevt.store.bundle import DamagedError, read_bundle, write_bundle

_VERSION = 1


@dataclass(frozen=True)
class Scratch:
    """The folder is named after the job's key, so whatever is found in it belongs to this very job."""

    folder: Path

    def save(self, name: str, arrays: Arrays) -> None:
        write_bundle(self.folder / f"{name}.json", _VERSION, {}, arrays)

    def load(self, name: str) -> Arrays | None:
        """The checkpoint, or None if there is no whole one."""
        try:
            return read_bundle(self.folder / f"{name}.json", _VERSION)[1]
        except DamagedError:
            return None

    def keep_only_checkpoints(self) -> None:
        """A dead job's large arrays have no checksum, and making them again costs little more than one would."""
        for path in self.folder.glob("*"):
            if path.name.startswith(PARTIAL) or path.suffix not in (".json", ".safetensors"):
                path.unlink()
