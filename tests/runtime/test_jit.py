import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vocevt
from vocevt.runtime import jit, progress

KERNEL = """
import numpy
from vocevt.features.contours import deltas
print(deltas(numpy.float32([[0], [10]])).sum(), len(deltas.stats.cache_hits))
"""


def test_kernels_are_cached_privately_from_a_read_only_install_without_a_home(tmp_path):
    package = tmp_path / "site" / "vocevt"
    shutil.copytree(
        Path(vocevt.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__", "starter")
    )
    (package / "features" / "__pycache__").touch()  # a file in its place stops even root
    (tmp_path / "tmp").mkdir()
    code = "import numpy as n, vocevt.features.contours as c; print(c.__file__, c.deltas(n.eye(2, dtype='f'))[0, 1])"
    environment = {
        "PYTHONPATH": str(package.parent),
        "HOME": "/dev/null/none",
        "TMPDIR": str(tmp_path / "tmp"),
    }
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path, text=True)
    assert printed.split() == [str(package / "features" / "contours.py"), "0.3"]
    [cache] = (tmp_path / "tmp").iterdir()
    assert cache.stat().st_mode & 0o777 == 0o700 and list(cache.rglob("*.nbi"))


def test_a_cached_kernel_is_compiled_again_when_a_helper_in_another_file_changes(tmp_path):
    package = tmp_path / "vocevt"
    (package / "runtime").mkdir(parents=True)
    for module in (jit, progress):
        shutil.copy(module.__file__, package / "runtime")
    (package / "__init__.py").touch()
    head = "from vocevt.runtime.jit import kernel\nfrom vocevt.{} import {}\n@kernel\n"
    (package / "outer.py").write_text(head.format("inner", "inner") + "def outer(): return inner()")
    (package / "inner.py").write_text(head.format("sizes", "SIZE") + "def inner(): return SIZE")
    for size in ("1", "22"):
        (package / "sizes.py").write_text(f"SIZE = {size}")
        command = [sys.executable, "-c", "from vocevt.outer import outer; print(outer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == size


@pytest.mark.parametrize(("suffix", "damage"), [("nbi", b""), ("nbc", bytes(500))], ids=["cut", "zeroed"])
def test_a_damaged_compiled_kernel_is_compiled_again(tmp_path, suffix, damage):
    def call():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", KERNEL], env=environment, text=True)

    call()
    next(tmp_path.rglob(f"*.{suffix}")).write_bytes(damage)
    assert [call(), call()] == ["6.0 0\n", "6.0 1\n"]
