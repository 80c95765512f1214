"""python -m scripts.bench CORPUS WORK [NAME | NAME.FUNCTION]...

Times each stage beside its peers on a corpus in the layout of SVC, which is made if the folder has none.
Run nothing else meanwhile.
"""

import compileall
import importlib
import os
import platform
import sys
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from scripts.bench import corpus
from scripts.bench.harness import ROOT, VOCEVT, Bench, run_process

USUAL = (
    "short_files",
    "extraction",
    "forest",
    "pipeline",
    "filters",
    "formats",
    "detection",
    "editing",
    "scoring",
    "review",
    "learners",
    "importance",
    "starter",
    "drafts",
    "ablation",
)
"""`robustness`, `scale` and `commands` run only when they are named."""


def main(folder: str, work: str, *names: str) -> None:
    bench = Bench(Path(folder).absolute(), Path(work).absolute())
    bench.work.mkdir(parents=True, exist_ok=True)
    corpus.build(bench.corpus)
    print(f"The corpus in {folder}: {corpus.describe(bench.corpus)}")
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} CPUs.")
    compileall.compile_dir(ROOT / "vocevt", quiet=2)  # as pip does when it installs
    run_process([VOCEVT, "compile"])
    for name in names or USUAL:
        module, _, function = name.partition(".")
        print(name, flush=True)
        getattr(importlib.import_module(f"scripts.bench.{module}"), function or "run")(bench)


if __name__ == "__main__":
    main(*sys.argv[1:])
