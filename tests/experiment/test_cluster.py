"""A real scheduler and two worker processes on loopback, which cannot see the run's files."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cloudpickle
import psutil
import pytest

from lmcompare import compare
from lmcompare.experiment.jobs import Job
from tests.support import ENVIRONMENT, scores_in, start, wait_until, write

distributed = pytest.importorskip("distributed")


class Cluster(NamedTuple):
    address: str
    processes: list[subprocess.Popen]  # the scheduler, and then the workers
    add_worker: Callable[[], None]


@pytest.fixture
def address(cluster):
    return cluster.address


@pytest.fixture
def cluster(tmp_path_factory):
    home, processes = tmp_path_factory.mktemp("cluster"), []

    def dask(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        processes.append(
            subprocess.Popen(
                command, cwd=home, env=os.environ | ENVIRONMENT, stderr=subprocess.DEVNULL
            )
        )

    def add_worker():
        dask("worker", "--nthreads", "1", "--no-nanny")

    try:
        dask("scheduler", "--port", "0")
        for _ in range(2):
            add_worker()
        with distributed.Client(scheduler_file=home / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        address = json.loads((home / "scheduler.json").read_text(encoding="utf-8"))["address"]
        yield Cluster(address, processes, add_worker)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_numbers_equal_a_local_runs_though_a_worker_is_killed(address, cli, data, tmp_path):
    write(tmp_path / "its_helper.py", ["def size(): return 1"])
    lines = ["from tests.plugins import Gated", "from its_helper import size", "class Mine(Gated):"]
    write(tmp_path / "only_here.py", [*lines, "    def parameters(self): return size()"])
    write(tmp_path / "e.toml", ["sizes = [100, 300]"])
    assert cli("train", "kn2", *data, "--out", "m", "--arpa", "m.arpa").status == 0
    models = (
        "sp",
        "kn3-both",
        "arpa:path=m.arpa",
        "mixture:members=kn2+sp",
        f"only_here:Mine:folder={tmp_path}",
    )
    arguments = "run", "e.toml", *data, "--models", *models
    process = start(*arguments, "--scheduler", address, "--out", "cluster", cwd=tmp_path)
    marks = wait_until(lambda: list(tmp_path.glob("*.pid")) or process.poll() is not None)
    assert process.poll() is None, process.communicate()[1]
    psutil.Process(int(marks[0].stem)).kill()
    (tmp_path / "go").touch()
    err = process.communicate()[1]
    assert process.returncode == 0, err
    assert cli(*arguments, "--out", "local", "--jobs", 1).status == 0
    assert scores_in(tmp_path / "cluster") == scores_in(tmp_path / "local")


def test_the_text_is_sent_once_and_not_with_each_job(address, data, monkeypatch):
    sent = []
    for method in ("register_plugin", "submit"):
        original = getattr(distributed.Client, method)

        def spy(client, *arguments, method=method, original=original, **options):
            sent.append(
                (method, b"w17" in cloudpickle.dumps(arguments))
            )  # a word of the vocabulary
            return original(client, *arguments, **options)

        monkeypatch.setattr(distributed.Client, method, spy)
    compare(
        ["uniform"],
        train=data[1],
        test=data[3],
        tokenized=True,
        sizes=[10, 20, 30],
        scheduler=address,
    )
    assert sent == [("register_plugin", True), *[("submit", False)] * 3]


def gated_run(cluster, data, folder):
    """The arguments of a run that stores kn2, and then waits in a model until it is let go."""
    models = "--models", "kn2", f"tests.plugins:Gated:folder={folder}"
    return "run", *data, "--sizes", "all", *models, "--scheduler", cluster.address, "--out", "r"


def kill_midway(processes, folder):
    wait_until(lambda: list(folder.glob("*.pid")) and list(folder.glob("r/jobs/[!t.]*.npz")))
    for process in processes:
        process.kill()
        process.wait()


def test_a_run_with_no_worker_gives_up_and_resumes(cluster, cli, data, tmp_path, monkeypatch):
    monkeypatch.setattr("lmcompare.experiment.cluster._SECONDS_WITHOUT_WORKERS", 1)
    arguments = gated_run(cluster, data, tmp_path)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(kill_midway, cluster.processes[1:], tmp_path)
        stopped = cli(*arguments)
    assert stopped.status == 2
    assert stopped.err.count("no worker is left; waiting 1 s") == 1
    assert "no worker joined in 1 s" in stopped.err
    (tmp_path / "go").touch()
    cluster.add_worker()
    resumed = cli(*arguments)
    assert resumed.status == 0
    assert "1 of 2 results are already stored" in resumed.err


def test_a_worker_that_joins_in_time_finishes_the_run(cluster, data, tmp_path):
    process = start(*gated_run(cluster, data, tmp_path), cwd=tmp_path)
    kill_midway(cluster.processes[1:], tmp_path)
    assert any("no worker is left; waiting 60 s" in line for line in process.stderr)
    (tmp_path / "go").touch()
    cluster.add_worker()
    err = process.communicate()[1]
    assert process.returncode == 0, err
    assert len(scores_in(tmp_path / "r")) == 2


def test_a_lost_scheduler_is_named_and_no_model_is_blamed(cluster, data, tmp_path):
    process = start(*gated_run(cluster, data, tmp_path), cwd=tmp_path)
    kill_midway(cluster.processes[:1], tmp_path)
    err = process.communicate()[1]
    assert process.returncode == 2, err
    assert "the connection was lost; finished jobs are kept" in err
    assert "Traceback" not in err


def test_on_a_cluster_no_job_waits_for_the_others():
    from lmcompare.experiment.cluster import ClusterWorkers

    (job,) = ClusterWorkers.placed(None, [Job(1, [], seconds=1, bytes=0, runs_alone=True)])
    assert not job.runs_alone
