"""One job at a time in a folder, also across hosts.

The system's file lock ends with its process, so a dead job never blocks. Some shared file systems keep such locks
within one host, or have none. So the holder also rewrites a small file every second, and a newcomer that finds
another host's file watches it: only a file that changes has a live holder.
"""

import json
import os
import random
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from vocevt.errors import VocevtError
from vocevt.runtime.processes import THREAD_NAME
from vocevt.runtime.progress import log

BEAT_S = 1.0
N_MISSED_BEATS = 10

_RETRY_S = 0.25
_LOCK, _HOLDER = ".lock", ".holder"


class BusyError(VocevtError):
    """Another job holds the folder."""


@contextmanager
def locked(folder: Path, *, wait: bool = False) -> Iterator[None]:
    """Hold the folder. If another job does, raise BusyError, or `wait` until it has ended."""
    for n_tries in count():
        try:
            held = _acquire(folder)
            break
        except BusyError:
            if not wait:
                raise
            if not n_tries:
                log.info("Waiting for the job that is using %s", folder)
            time.sleep(_RETRY_S * random.uniform(0.5, 1.5))  # uneven, so that two hosts do not try in step
    with held:
        yield


def _acquire(folder: Path) -> ExitStack:
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            is_enforced = _take_system_lock(folder, stack)
            _refuse_live_holder(folder, trust_this_host=is_enforced)
            stack.enter_context(_heartbeat(folder / _HOLDER))
        except OSError as error:
            raise VocevtError(f"Cannot write in {folder}: {error.strerror}.") from None
        return stack.pop_all()


def _take_system_lock(folder: Path, stack: ExitStack) -> bool:
    from filelock import FileLock, Timeout

    try:
        stack.enter_context(
            FileLock(folder / _LOCK, blocking=False, fallback_to_soft=False, preserve_lock_file=True)
        )
    except Timeout:
        raise _busy(folder, _read_holder(folder)) from None
    except OSError:  # no locks on this file system; if it cannot be written to at all, the first beat says so
        return False
    return True


def _refuse_live_holder(folder: Path, *, trust_this_host: bool) -> None:
    first = _read_holder(folder)
    if not first or (trust_this_host and first.get("host") == socket.gethostname()):
        return
    log.info("Checking whether the job on %s that used %s is still alive", first.get("host"), folder)
    for _ in range(N_MISSED_BEATS):
        time.sleep(BEAT_S)
        if (now := _read_holder(folder)) and now != first:
            raise _busy(folder, now)


def _read_holder(folder: Path) -> dict[str, object]:
    try:
        return dict(json.loads((folder / _HOLDER).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _busy(folder: Path, holder: dict[str, object]) -> BusyError:
    who = f" (process {holder.get('process')} on {holder.get('host')})" if holder else ""
    return BusyError(
        f"{folder} is in use by another job{who}. Wait for it with --wait, or set another output."
    )


@contextmanager
def _heartbeat(path: Path) -> Iterator[None]:
    beats, stop = count(), threading.Event()

    def beat() -> None:
        holder = {"host": socket.gethostname(), "process": os.getpid(), "beat": next(beats)}
        # Overwritten in place and at one length, so that a reader never finds it missing or empty.
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(json.dumps(holder).ljust(400).encode())

    def keep_heartbeat() -> None:
        while not stop.wait(BEAT_S):
            with suppress(OSError):
                beat()

    beat()
    thread = threading.Thread(target=keep_heartbeat, name=f"{THREAD_NAME}-heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        with suppress(
            OSError
        ):  # Windows refuses while a newcomer reads it; a file that is left blocks nobody
            path.unlink()
