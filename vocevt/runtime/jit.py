"""How every hot loop is compiled: cached on disk, and without the GIL so that threads run side by side."""

import atexit
import os
import pickle
import re
import shutil
import stat
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from vocevt\.([\w.]+) import", re.MULTILINE)
_LAST_TRIED_NUMBA = (0, 68)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Before it reads a compiled kernel, numba sets up its whole compiler, scipy's BLAS included.

    That is a third of a short command's time, and machine code needs only the runtime. Compiling sets up the rest.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            try:
                return self._load_overload(sig, target_context)
            except (EOFError, pickle.UnpicklingError):  # a crash cut it short, so it is compiled again
                self.flush()


def kernel(function: Function) -> Function:
    """Compile a function of arrays and numbers. Arithmetic keeps its order, so results repeat exactly."""
    # numba names the cache's files after the function, and notices changes to the function's own file alone.
    function.__qualname__ += f"_{_sources_digest(Path(function.__code__.co_filename))[:8]}"
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    if not numba.config.DISABLE_JIT:
        try:
            _enable_caching(compiled)
        except RuntimeError:  # a read-only install and no home: numba has nowhere to write
            numba.config.CACHE_DIR = _private_folder()
            _enable_caching(compiled)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it."""
    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))


def cache_folder(compiled: Any) -> Path:
    """Where that kernel's machine code is kept: a place for what else is slow to make and never changes."""
    return Path(_private_folder() if numba.config.DISABLE_JIT else compiled.stats.cache_path)


def _enable_caching(compiled: Any) -> None:
    if numba.version_info.short <= _LAST_TRIED_NUMBA:  # the quick way relies on names that are not public
        compiled._cache = _QuickCache(compiled.py_func)
    else:
        compiled.enable_caching()


@cache
def _sources_digest(path: Path) -> str:
    """Stands for a module and, if it has kernels, for the modules whose helpers and constants they may take in."""
    source = path.read_bytes() if path.is_file() else b""
    imported = [name.decode().replace(".", "/") for name in _IMPORT.findall(source)]
    is_compiled = b"\n@kernel" in source or b"\n@inline" in source or "runtime/intrinsics" in imported
    others = [_PACKAGE / f"{name}.py" for name in imported] if is_compiled else []
    return xxhash.xxh3_64_hexdigest(source + "".join(map(_sources_digest, others)).encode())


def _private_folder() -> str:
    """numba's cache holds code, so it must be a folder that nobody else can write to."""
    folder = Path(tempfile.gettempdir()) / f"vocevt-numba-{os.getuid()}"
    if not os.path.lexists(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
        return str(folder)
    fresh = tempfile.mkdtemp(prefix="vocevt-numba-")
    atexit.register(shutil.rmtree, fresh, ignore_errors=True)
    return fresh
