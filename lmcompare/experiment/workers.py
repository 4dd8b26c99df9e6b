"""Worker processes on this machine."""

import os
import signal
import threading
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Protocol

import cloudpickle
import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from lmcompare.experiment.jobs import Job, Material, Outcomes, run_job

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_cores = 1  # in a worker: its share


class Workers(Protocol):
    slots: int  # jobs at once
    job_memory: float  # bytes for one job
    total_memory: float  # bytes for all that run at once

    def submit(self, job: Job, material: Material) -> "Future[Outcomes]":
        """The future raises if the worker died."""

    def balance(self) -> None:
        """Called whenever jobs have started or ended."""

    def close(self) -> None: ...


def available_memory() -> float:
    """Free bytes, or the container's limit if that is less."""
    limits = [float(psutil.virtual_memory().available)]
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(float(Path(file).read_text()))
    return min(limits)


class _Worker:
    """One process in a pool of its own, so that if it dies it takes no other job with it."""

    def __init__(self) -> None:
        receiver, self._sender = Pipe(duplex=False)
        self._cores = 1
        # Libraries start with one thread each; `run_job` gives them the job's share.
        environment = dict.fromkeys(_THREAD_VARIABLES, "1")
        self._pool = ProcessPoolExecutor(1, initializer=_start_worker, initargs=(receiver,), env=environment)

    def start(self, job: Job, material: Material) -> "Future[Outcomes]":
        self.future: Future[Outcomes] = Future()
        try:
            self.future = self._pool.submit(_work, cloudpickle.dumps(job), cloudpickle.dumps(material))
        except Exception as error:  # it died while idle, or the model cannot be pickled
            self.future.set_exception(error)
        return self.future

    def allow(self, cores: int) -> None:
        if cores != self._cores:
            self._cores = cores
            with suppress(OSError):
                self._sender.send(cores)

    def stop(self) -> None:
        self._pool.shutdown(kill_workers=not self.future.done())
        self._sender.close()


class LocalWorkers:
    def __init__(self, cores: int | None, memory: float | None) -> None:
        self.slots = cores or cpu_count()
        self.job_memory = self.total_memory = memory or available_memory()
        self._cores = min(self.slots, cpu_count())
        self._workers: list[_Worker] = []

    def submit(self, job: Job, material: Material) -> "Future[Outcomes]":
        for dead in [worker for worker in self._workers if worker.future.done() and worker.future.exception()]:
            self._workers.remove(dead)
            dead.stop()
        idle = [worker for worker in self._workers if worker.future.done()]
        if not idle:
            self._workers.append(_Worker())
        return (idle or self._workers)[-1].start(job, material)

    def balance(self) -> None:
        running = [worker for worker in self._workers if not worker.future.done()]
        for worker in running:
            worker.allow(max(1, self._cores // len(running)))

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


def _start_worker(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # stdout is for results, not for what a model prints
    threading.Thread(target=_listen, args=(parent,), daemon=True).start()


def _listen(parent: Connection) -> None:
    """Take up cores as other jobs end, and do not outlive a parent that was killed."""
    global _cores
    with suppress(EOFError, OSError):
        while True:
            _cores = parent.recv()
    os._exit(1)


def _work(packed_job: bytes, packed_material: bytes) -> Outcomes:
    return run_job(packed_job, packed_material, lambda: _cores)
