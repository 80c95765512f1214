import os
import subprocess
import sys

from vocevt.synthesis.demo import write_demo_corpus

EVERY_KERNEL_IN_USE = """
import gc, numba, vocevt
from vocevt.experiment.compiling import compile_all

def specialisations():
    kind = type(numba.njit(lambda: 0))
    kernels = (found for found in gc.get_objects() if type(found) is kind)
    ours = (kernel for kernel in kernels if kernel.stats.cache_path and kernel.__module__.startswith("vocevt"))
    return {(kernel.__name__, str(types)) for kernel in ours for types in kernel.signatures}

compile_all()
rehearsed = specialisations()
filters = {name: {"type": name} for name in ("exponential", "median", "best")}
for name, features, model in [
    ("forest", "long-context", {"type": "online-forest", "trees": 4, "second_trees": 1, "bagging": "poisson"}),
    ("paper", "compare2013", {"type": "online-forest", "trees": 2}),
    ("boosted", "log-mel", {"type": "adaboost-mh", "iterations": 10}),
]:
    changes = {"features.type": features, "model": model, "output": name, "importance": {}, "filters": filters}
    vocevt.run("my.yaml", changes)
    vocevt.detect("demo/data", model=name, out=f"{name}-found")
    filters = {}
print(len(rehearsed) > 20, sorted(specialisations() - rehearsed))
"""

TWO_REHEARSALS = """
import logging, sys
from vocevt.experiment import compiling
from vocevt.runtime import jit, parallel
parallel.allowed_cpus = lambda: 2
logging.basicConfig(format="%(message)s", level="INFO", stream=sys.stdout)
rehearsals = [compiling._filtering, compiling._scoring]
print(list(map(jit.is_compiled, rehearsals)))
with parallel.workers(2):
    compiling._compile(rehearsals)
print(list(map(jit.is_compiled, rehearsals)))
"""


def test_after_compile_no_run_needs_another_kernel(tmp_path):
    write_demo_corpus(tmp_path / "demo", 5)
    (tmp_path / "my.yaml").write_text("corpus: {format: svc, path: demo}")
    assert subprocess.check_output([sys.executable, "-c", EVERY_KERNEL_IN_USE], cwd=tmp_path) == b"True []\n"


def test_compiling_is_announced_once_and_serves_later_processes(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (
        subprocess.check_output([sys.executable, "-c", TWO_REHEARSALS], env=environment, text=True)
        for _ in range(2)
    )
    before, message, after = first.splitlines()
    assert (before, after) == ("[False, False]", "[True, True]") and message.startswith("Compiling")
    assert later == "[True, True]\n" * 2
