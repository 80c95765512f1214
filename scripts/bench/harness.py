"""What every benchmark shares: its inputs, its clocks and how a figure is shown."""

import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("DATA") or ROOT.parent / "shared" / "data").absolute()
"""The public sounds, if they are at hand."""
CALLS = Path(os.environ.get("CALLS") or ROOT / "data" / "calls").absolute()
VOCEVT = str(Path(sys.executable).with_name("vocevt"))


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float = 0.0


@dataclass(frozen=True)
class Bench:
    corpus: Path
    """A corpus in the layout of SVC."""
    work: Path
    """Holds the feature cache and the runs."""

    def overrides(self, name: str, *more: str) -> list[str]:
        paths = [f"corpus.path={self.corpus}", f"cache={self.work / 'cache'}", f"output={self.work / name}"]
        return [*paths, *more]

    def experiment(self, config: str, name: str = "", sets: tuple[str, ...] = ()):
        """That config's run in this process, with its features extracted."""
        from vocevt.experiment.config import load_config
        from vocevt.experiment.extract import extract
        from vocevt.experiment.plan import Experiment

        overrides = self.overrides(name or config, *sets)
        experiment = Experiment(load_config(ROOT / "configs" / f"{config}.yaml", overrides))
        extract(experiment)
        return experiment

    def arguments(self, command: str, config: str, *options: str, name: str = "", sets: tuple[str, ...] = ()):
        """One vocevt command on `configs/<config>.yaml`, into the run folder `work / name`."""
        settings = [word for item in self.overrides(name or config, *sets) for word in ("--set", item)]
        return [VOCEVT, command, str(ROOT / "configs" / f"{config}.yaml"), "--quiet", *settings, *options]

    def command(self, *words: str, name: str = "", sets: tuple[str, ...] = ()) -> Cost:
        return run_process(self.arguments(*words, name=name, sets=sets))


def digests(run: Path) -> dict[str, str]:
    """Digest a run's files, except those that hold its path or how long it took."""
    from vocevt.store.keys import digest_file

    varying = ("config.yaml", "timings.json", "selection.csv", "selection.json")
    files = (path for path in run.rglob("*") if path.is_file() and path.name not in varying)
    return {path.relative_to(run).as_posix(): digest_file(path) for path in files}


def has(*needs: Path | str) -> bool:
    """Whether these folders and programs are there. If not, say that a part is skipped."""
    absent = [need for need in needs if not (need.is_dir() if isinstance(need, Path) else shutil.which(need))]
    for need in absent:
        print(f"  Skipped a part: there is no {need}.")
    return not absent


def timed(function, *arguments, **options):
    """The function's result and what the call cost."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = function(*arguments, **options)
    return result, Cost(time.process_time() - cpu, time.perf_counter() - wall)


def run_process(command: list[str], **variables: str) -> Cost:
    """Peak memory is summed over the process and its children, without the pages of mapped files."""
    os.sync()  # so that it does not wait for the disk on behalf of the one before
    before, wall, has_ended = psutil.Process().cpu_times(), time.perf_counter(), threading.Event()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | variables)
    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(_peak_bytes, process, has_ended)
        try:
            process.communicate()
        finally:
            has_ended.set()
        wall, after = time.perf_counter() - wall, psutil.Process().cpu_times()
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(cpu, wall, peak.result() / 1e6)


def _peak_bytes(process: psutil.Process, has_ended: threading.Event) -> int:
    """Look seldom, since that takes a CPU from the job. Pages that children share with their parent count again."""
    members, peak, n_looks = [process], 0, 0
    while not has_ended.wait(0.05):
        n_looks += 1
        with suppress(psutil.NoSuchProcess):
            if n_looks % 20 == 0:  # this reads every process's entry
                members = [process, *process.children(recursive=True)]
            living = (member.memory_info() for member in members if member.is_running())
            peak = max(peak, sum(memory.rss - memory.shared for memory in living))
    return peak


def show(what: str, value: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    """Print one figure, with its bar if it has one."""
    verdict = ""
    if at_least is not None:
        verdict = f"at least {at_least:.4g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"at most {at_most:.4g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"  {what:<78}{value:>10.4g}  {verdict}", flush=True)
