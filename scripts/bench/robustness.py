"""That kills, clusters and learning in two steps leave the results as they are."""

import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from scripts.bench.harness import Bench, digests, show
from vocevt.report.results import read_table
from vocevt.store.keys import digest_file
from vocevt.store.scratch import CHECKPOINT_SUFFIX
from vocevt.synthesis.demo import write_demo_corpus

_EVERY_STAGE = ("filters.fitted={type: least-squares}", "select.top=10")
_SMALL_MODELS = {
    "svm": ("model.costs=[0.00001, 0.0001, 0.001, 0.01, 0.1, 1]",),
    "adaboost": ("model.iterations=5000", "model.pairs_per_tree=4096"),
    "dnn": ("model.layers=2", "model.units=32", "model.epochs=6", "model.epoch_frames=15000"),
    "sequence": ("model.layers=2", "model.channels=8", "model.epochs=6", "model.epoch_frames=20000"),
}
"""By config. Each writes five checkpoints or more."""
_STOPS = {signal.SIGTERM: 128 + signal.SIGTERM, signal.SIGKILL: -signal.SIGKILL, None: 0}
"""How a job is ended, with the status that it should give."""


def run(bench: Bench) -> None:
    for part in (kills, resuming, cluster, continuing):
        part(bench)


def _fresh(bench: Bench, name: str) -> tuple[str, ...]:
    """Settings for a run with nothing done yet, features included."""
    for folder in (name, "empty-cache"):
        shutil.rmtree(bench.work / folder, ignore_errors=True)
    return (f"cache={bench.work / 'empty-cache'}", *_EVERY_STAGE)


def _undisturbed(bench: Bench) -> dict[str, str]:
    bench.command("run", "forest", "--force", name="undisturbed", sets=_EVERY_STAGE)
    return digests(bench.work / "undisturbed")


def kills(bench: Bench, n_kills: int = 20) -> None:
    """Whenever the job finishes between two kills, it is checked and begun again from nothing."""
    expected, rng, n_killed, n_differing = _undisturbed(bench), random.Random(0), 0, 0
    while n_killed < n_kills:
        command = bench.arguments("run", "forest", name="killed", sets=_fresh(bench, "killed"))
        while True:
            job = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            try:
                if job.wait(rng.uniform(0.5, 8) if n_killed < n_kills else None):
                    raise SystemExit("The job failed after a kill.")
                break
            except subprocess.TimeoutExpired:
                job.send_signal(rng.choice([signal.SIGKILL, signal.SIGTERM]))
                job.wait()
                n_killed += 1
        n_differing += len(expected.items() ^ digests(bench.work / "killed").items())
    shutil.rmtree(bench.work / "empty-cache")
    show(
        f"files of {len(expected)} that differ from an undisturbed run's after {n_killed} kills",
        n_differing,
        at_most=0,
    )


def resuming(bench: Bench) -> None:
    """Each of the other learners gets SIGTERM after one checkpoint and SIGKILL after the next, on a tiny corpus."""
    write_demo_corpus(corpus := bench.work / "tiny", n_clips=20)
    for config, model in _SMALL_MODELS.items():
        sets, run = (f"corpus.path={corpus}", "filters={}", *model), bench.work / f"{config}-killed"
        for folder in (run, bench.work / f"{config}-whole"):
            shutil.rmtree(folder, ignore_errors=True)
        bench.command("run", config, name=f"{config}-whole", sets=sets)
        command, written = bench.arguments("run", config, name=run.name, sets=sets), {}
        for stop, status in _STOPS.items():
            job, n_before = subprocess.Popen(command, stdout=subprocess.DEVNULL), len(written)
            while job.poll() is None and not (stop and len(written) > n_before):
                time.sleep(0.005)
                _note_checkpoints(run, written)
            if stop:
                job.send_signal(stop)
            if job.wait() != status or (run / "model").exists() == bool(stop):
                raise SystemExit(f"{config}: the job ended with {job.returncode}, or not in mid-training.")
        differing = digests(bench.work / f"{config}-whole").items() ^ digests(run).items()
        show(f"{config}: files that differ after SIGTERM and SIGKILL", len(differing), at_most=0)
        n_repeated = len(written) - len(set(written.values()))
        show(f"{config}: checkpoints of {len(written)} that were made twice", n_repeated, at_most=0)


def _note_checkpoints(run: Path, written: dict[tuple[str, int], str]) -> None:
    """Add the digest of each new one, under its name and time."""
    with suppress(FileNotFoundError):
        for path in run.glob(f".scratch/*/[!.]*{CHECKPOINT_SUFFIX}"):
            if (stamp := (path.name, path.stat().st_mtime_ns)) not in written:
                written[stamp] = digest_file(path)


def cluster(bench: Bench) -> None:
    import psutil
    from distributed import Client, LocalCluster

    expected = _undisturbed(bench)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        sets = _fresh(bench, "cluster")
        command = bench.arguments(
            "run", "forest", "--scheduler", local.scheduler_address, name="cluster", sets=sets
        )
        job = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while job.poll() is None and not any((bench.work / "cluster").glob(".scratch/*/trees-10.*")):
            time.sleep(0.05)
        psutil.Process(local.workers[0].pid).kill()
        if job.wait():
            raise SystemExit("The job failed on the cluster.")
        with Client(local) as client:
            n_tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    shutil.rmtree(bench.work / "empty-cache")
    differing = expected.items() ^ digests(bench.work / "cluster").items()
    show(f"files that differ after {n_tasks} tasks on Dask, with a worker killed", len(differing), at_most=0)


def continuing(bench: Bench) -> None:
    """Continue the paper's forest from one corpus to another. Each has half of the training speakers."""
    train = bench.experiment("forest").corpus.split("train")
    speakers = sorted({recording.speaker for recording in train})
    header, *rows = (bench.corpus / "labels.txt").read_text().splitlines()
    for half in range(2):
        folder, left_out = bench.work / f"half{half}", set(speakers[1 - half :: 2])
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(bench.corpus / "lab", folder / "lab")
        (folder / "lab" / "train.lst").write_text(
            "".join(f"{r.name}\n" for r in train if r.speaker not in left_out)
        )
        (folder / "labels.txt").write_text(
            "\n".join([header, *(r for r in rows if r.split(",")[1] not in left_out)])
        )
        (folder / "data").mkdir()
        for row in rows:
            if row.split(",")[1] not in left_out:
                (folder / "data" / f"{row.split(',')[0]}.wav").symlink_to(
                    bench.corpus / "data" / f"{row.split(',')[0]}.wav"
                )
    first = (f"corpus.path={bench.work / 'half0'}",)
    second = (f"corpus.path={bench.work / 'half1'}", f"continue_from={bench.work / 'first-half'}")
    scores = {}
    for name, sets in (("forest", ()), ("first-half", first), ("continued", second)):
        bench.command("run", "forest", "--force", name=name, sets=sets)
        metrics = read_table(bench.work / name / "reports" / "metrics.csv")
        scores[name] = next(
            row["uaauc"] for row in metrics if (row["split"], row["filter"]) == ("test", "raw")
        )
    show("forest.yaml on half of the speakers, test UAAUC", scores["first-half"])
    show("continued on the rest", scores["continued"], at_least=scores["forest"] - 0.01)
    show("trained on all at once", scores["forest"])
