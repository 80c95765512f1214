"""python -m scripts.bench CORPUS WORK [NAME | NAME.FUNCTION]...

Times each stage beside its peers on a corpus in the layout of SVC. Run nothing else meanwhile.
"""

import importlib
import os
import platform
import sys
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from scripts.bench.harness import Bench

USUAL = (
    "extraction",
    "forest",
    "pipeline",
    "filters",
    "importance",
    "formats",
    "detection",
    "editing",
    "scoring",
    "review",
    "learners",
    "starter",
    "drafts",
)
"""`robustness`, `scale` and `commands` run only when they are named."""


def main(corpus: str, work: str, *names: str) -> None:
    bench = Bench(Path(corpus).absolute(), Path(work).absolute())
    bench.work.mkdir(parents=True, exist_ok=True)
    print(
        f"Corpus: {corpus}. Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} CPUs."
    )
    for name in names or USUAL:
        module, _, function = name.partition(".")
        print(name, flush=True)
        getattr(importlib.import_module(f"scripts.bench.{module}"), function or "run")(bench)


if __name__ == "__main__":
    main(*sys.argv[1:])
