"""A folder for one unfinished job: checkpoints to resume from, and large temporary arrays."""

import gc
import shutil
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy

from vocevt.arrays import Arrays
from vocevt.store.atomic import PARTIAL
from vocevt.store.bundle import serialise
from vocevt.store.checksummed import ChecksumError, map_checked, writing_with_checksum

CHECKPOINT_SUFFIX = ".checkpoint2"
"""It ends with the format's version."""


@dataclass(frozen=True)
class Scratch:
    """A job's working folder. It is named after the job's key, so all that is in it belongs to this job."""

    folder: Path

    def save(self, name: str, arrays: Arrays) -> None:
        """Write a checkpoint as one file, so that a kill leaves either it or the one of that name before it."""
        with writing_with_checksum(self.folder / f"{name}{CHECKPOINT_SUFFIX}") as write:
            write(serialise(arrays))

    def load(self, name: str) -> Arrays | None:
        """The checkpoint, or None if there is no whole one."""
        try:
            return safetensors.numpy.load(bytes(map_checked(self.folder / f"{name}{CHECKPOINT_SUFFIX}")))
        except ChecksumError:
            return None

    def has_checkpoints(self) -> bool:
        return any(not path.name.startswith(PARTIAL) for path in self.folder.glob(f"*{CHECKPOINT_SUFFIX}"))

    def remove(self) -> None:
        """Remove the folder, if the system allows it. What is left goes with the run's next job."""
        shutil.rmtree(self.folder, ignore_errors=True)
        if self.folder.exists():
            # Windows and NFS keep a mapped file, and compiling a kernel leaves its arguments in a cycle of garbage.
            gc.collect()
            shutil.rmtree(self.folder, ignore_errors=True)

    def keep_only_checkpoints(self) -> None:
        """Remove a dead job's large arrays. They have no checksum, and are quick to make again."""
        for path in self.folder.glob("*"):
            if path.name.startswith(PARTIAL) or path.suffix != CHECKPOINT_SUFFIX:
                gc.collect()  # if the job failed in this process, its traceback may still hold the map
                path.unlink()
