"""Damage, kills, full disks, clusters and bare environments."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import vocevt
from scripts.bench.harness import digests
from tests.experiment.conftest import invoke
from vocevt.runtime.parallel import parallel_map, workers
from vocevt.store.scratch import CHECKPOINT_SUFFIX

RUN = Path("runs/my")
COMMAND = [sys.executable, "-m", "vocevt", "run", "my.yaml", "--set", "output=new", "--set", "cache=fresh"]


def wait_for(pattern, job):
    while not any(Path().glob(pattern)):
        assert job.poll() is None
        time.sleep(0.002)


@pytest.mark.parametrize(
    "pattern",
    [
        "model/model.safetensors",
        "model/model.json",
        "posteriors/raw/dev.csv",
        "filters/fitted.safetensors",
        "reports/metrics.csv",
        ".stages/model.json",
    ],
)
def test_a_truncated_file_is_made_again(here, pattern):
    before = digests(RUN)
    os.truncate(RUN / pattern, 100)
    if not pattern.startswith("reports"):
        assert (
            "Run `vocevt"
            in invoke("importance my.yaml" if "model" in pattern else "smooth my.yaml", status=1).stderr
        )
    invoke("run my.yaml")
    assert digests(RUN) == before


def test_a_truncated_cache_entry_is_made_again(here):
    for entry in list(Path(".vocevt-cache").rglob("*.f32"))[:3]:
        os.truncate(entry, 141 * 4 * 500)
    assert "Run `vocevt extract` first" in invoke("train my.yaml --set output=new", status=1).stderr
    assert "extract: 3 of 20" in invoke("run my.yaml --set output=new").stderr
    assert digests(Path("new")) == digests(RUN)


def zero_a_block(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(min(4096, path.stat().st_size // 4)))


def test_cache_entries_with_zeroed_blocks_are_made_again(here):
    before = digests(Path(".vocevt-cache/features"))
    for entry in sorted(Path(".vocevt-cache").rglob("*.f32"))[::3]:
        zero_a_block(entry)
    assert "checksum" not in invoke("run my.yaml").stderr  # with nothing to do, no entry is read
    assert invoke("run my.yaml --set output=new --jobs 2").stderr.count("checksum") == 1
    assert digests(Path("new")) == digests(RUN)
    assert digests(Path(".vocevt-cache/features")).items() >= before.items()


def test_zeroed_blocks_in_what_a_killed_job_left_change_no_result(here):
    job = subprocess.Popen(COMMAND, stderr=subprocess.DEVNULL)
    wait_for("new/.scratch/*/trees-0.*", job)
    job.kill()
    job.wait()
    left = [*Path("new").glob(".scratch/*/*"), *Path("fresh").glob("corpora/*")]
    assert {path.suffix for path in left} > {CHECKPOINT_SUFFIX}
    for path in left:
        zero_a_block(path)
    invoke(COMMAND[3:])
    assert digests(Path("new")) == digests(RUN)


def test_a_write_that_runs_out_of_space_gives_an_error_and_no_result(here):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    failed = subprocess.run(COMMAND, preexec_fn=limit, capture_output=True, text=True)
    assert (
        failed.returncode == 1 and "Error: Cannot write" in failed.stderr and "Traceback" not in failed.stderr
    )
    invoke(COMMAND[3:])
    assert digests(Path("new")) == digests(RUN)


def test_after_kills_in_every_stage_the_same_command_gives_the_same_files(here):
    moments = [
        "fresh/features/*/*.f32",
        "new/.scratch/*/trees-0.*",
        "new/posteriors/raw/*",
        "new/posteriors/mean13/*",
    ]
    for number, moment in enumerate(moments):
        job = subprocess.Popen(COMMAND, stderr=subprocess.DEVNULL)
        wait_for(moment, job)
        job.send_signal(signal.SIGTERM if number == 2 else signal.SIGKILL)
        assert job.wait() in (-signal.SIGKILL, 128 + signal.SIGTERM)
    invoke(COMMAND[3:])
    assert digests(Path("new")) == digests(RUN)


def test_jobs_fill_one_cache_at_once_but_do_not_share_a_run(here):
    first = subprocess.Popen(COMMAND, stdout=subprocess.DEVNULL)
    wait_for("fresh/features/*/*.f32", first)
    first.send_signal(signal.SIGSTOP)
    try:
        assert f"in use by another job (process {first.pid}" in invoke(COMMAND[3:], status=1).stderr
    finally:
        first.send_signal(signal.SIGCONT)
    invoke("run my.yaml --set output=second --set cache=fresh")
    assert first.wait() == 0
    assert digests(Path("new")) == digests(Path("second")) == digests(RUN)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_files(here, tmp_path):
    from distributed import LocalCluster

    more = ["--set", "importance={}"]
    invoke(["run", "my.yaml", *more])
    invoke("detect corpus/data --model runs/my --out found")
    os.chdir(tmp_path)  # workers have another working directory
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        os.chdir(here)
        job = subprocess.Popen([*COMMAND, *more, "--scheduler", cluster.scheduler_address])
        wait_for("new/.scratch/*/trees-*", job)
        psutil.Process(cluster.workers[0].pid).kill()
        assert job.wait() == 0
        n_tasks = cluster.scheduler.n_tasks
        invoke(f"detect corpus/data --model new --out found2 --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > n_tasks > 5
        for entry in Path("fresh").rglob("*.f32"):
            zero_a_block(entry)
        shutil.rmtree("new/posteriors/raw")  # so that the workers are the first to read them
        assert "checksum" in invoke([*COMMAND[3:], *more, "--scheduler", cluster.scheduler_address]).stderr
    assert digests(Path("new")) == digests(RUN)
    assert digests(Path("found2")) == digests(Path("found"))


def test_a_task_that_dask_gives_up_is_an_error_and_no_hang():
    from distributed import LocalCluster

    with (
        LocalCluster(
            n_workers=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"allowed_failures": 0}
        ) as cluster,
        pytest.raises(vocevt.VocevtError, match="lost a task"),
        workers(scheduler=cluster.scheduler_address),
    ):
        list(parallel_map(os._exit, [1]))


def test_on_one_allowed_cpu_only_one_thread_works(here):
    job = psutil.Popen(
        [*COMMAND, "--jobs", "8"], env=os.environ | {"SLURM_CPUS_PER_TASK": "1", "OMP_NUM_THREADS": "8"}
    )
    working = set()
    while job.poll() is None:
        working |= {thread.id for thread in job.threads() if thread.user_time > 0.03}
        time.sleep(0.01)
    assert (job.returncode, working) == (0, {job.pid})
