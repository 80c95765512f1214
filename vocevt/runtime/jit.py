"""How every hot loop is compiled: cached on disk, and without the GIL so that threads run side by side."""

import atexit
import os
import pickle
import re
import shutil
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from numba.core import event
from numba.extending import register_jitable

from vocevt.runtime.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from vocevt\.([\w.]+) import", re.MULTILINE)
_may_compile = ContextVar("may_compile", default=True)


def kernel(function: Function) -> Function:
    """Compile a function of arrays and numbers. Arithmetic keeps its order, so results repeat exactly."""
    # numba names the cache's files after the function, and notices changes to the function's own file alone.
    function.__qualname__ += f"_{_sources_digest(Path(function.__code__.co_filename))[:8]}"
    compile_cached = numba.njit(nogil=True, error_model="numpy", cache=True, no_cfunc_wrapper=True)
    try:
        compiled = compile_cached(function)
    except RuntimeError:  # a read-only install and no home: numba has nowhere to write
        numba.config.CACHE_DIR = _private_folder()
        compiled = compile_cached(function)
    if not numba.config.DISABLE_JIT:
        _remove_unfinished_files(compiled.stats.cache_path)
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It needs no way in from Python, and no file in the cache."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it."""
    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))


def is_compiled(call: Callable[[], object]) -> bool:
    """Make a call that has no side effects, and give it up if any of its kernels is not in numba's cache."""
    token = _may_compile.set(False)
    try:
        call()
    except _NotCompiledError:
        return False
    finally:
        _may_compile.reset(token)
    return True


@cache
def say_compiling() -> None:
    log.info("Compiling for this machine's CPU. That takes some seconds, and is kept for later commands.")


class _NotCompiledError(Exception):
    pass


class _Listener(event.Listener):  # type: ignore[misc]
    """numba tells it of each function that it is about to compile, having not found it in its cache."""

    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("vocevt."):
            if not _may_compile.get():
                raise _NotCompiledError
            say_compiling()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Listener())


@cache
def _remove_unfinished_files(folder: str) -> None:
    """Remove cached kernels that a crash cut short or left as zeros, on which numba would fail for ever."""
    for path in Path(folder).glob("*.nb[ic]"):
        with suppress(OSError):
            if not path.read_bytes().endswith(pickle.STOP):
                path.unlink()


@cache
def _sources_digest(path: Path) -> str:
    """Digest a module and, if it has kernels, the modules whose helpers and constants they may take in."""
    source = path.read_bytes() if path.is_file() else b""
    names = [name.decode().replace(".", "/") for name in _IMPORT.findall(source)]
    imported = [_PACKAGE / f"{name}.py" for name in names] if "runtime/jit" in names else []
    return xxhash.xxh3_64_hexdigest(source + "".join(map(_sources_digest, imported)).encode())


def _private_folder() -> str:
    """Return a temporary folder that nobody else can write to, since numba's cache holds code."""
    if hasattr(os, "getuid"):
        folder = Path(tempfile.gettempdir()) / f"vocevt-numba-{os.getuid()}"
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
            return str(folder)
    fresh = tempfile.mkdtemp(prefix="vocevt-numba-")
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return fresh
