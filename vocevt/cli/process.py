"""How a command's process behaves: threads, signals, logging, and failures as messages and exit statuses."""

import gc
import logging
import os
import signal
import sys
from typing import Any

import click

from vocevt.errors import ConfigError, VocevtError
from vocevt.runtime.garbage import OBJECTS_BETWEEN_COLLECTIONS
from vocevt.store.refusals import refusal

_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def prepare_process() -> None:
    """Set up threads, signals and streams. Call it before numpy is imported."""
    # Libraries would start a thread for each of the machine's CPUs, whatever this job was granted.
    os.environ.update(dict.fromkeys(_THREAD_POOLS, "1"))
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if (
        not sys.stdout.isatty()
    ):  # a redirected table or config gets a file's bytes, and not Windows' code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """List the commands in the order of use."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        log = logging.getLogger("vocevt")
        log.handlers[:] = [logging.StreamHandler()]
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (VocevtError, OSError, MemoryError) as error:
            failure = click.ClickException(_describe(error))
            failure.exit_code = 2 if isinstance(error, ConfigError) else 1  # type: ignore[misc]
            raise failure from None
        finally:
            log.handlers.clear()
            gc.freeze()  # spares the last collection, at exit


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Give the job more, or use fewer --jobs."
    if isinstance(error, OSError) and error.filename:
        return str(refusal("use", error.filename, error))
    return str(error)
