"""Worker processes on this machine."""

import os
import shutil
import signal
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Protocol

import cloudpickle
import numpy as np
from loky import ProcessPoolExecutor, cpu_count
from tqdm import tqdm

from lmcompare.experiment.grid import Material
from lmcompare.experiment.jobs import Finished, Job, run_job
from lmcompare.numerics.memory import available_memory
from lmcompare.storage import atomic_file
from lmcompare.training.cache import ModelCache

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_cores = 1  # in a worker: its share


class Workers(Protocol):
    slots: int  # jobs at once
    is_one_machine: bool
    tries: int  # for a job whose worker is lost
    job_memory: float  # bytes for one job
    total_memory: float  # bytes for all that run at once

    def submit(self, job: Job, material: Material) -> "Future[Finished]":
        """The future raises if the worker died."""

    def balance(self) -> None:
        """Called whenever jobs have started or ended."""

    def require_alive(self) -> None:
        """Raise InputError if no worker is left to finish the jobs, and none is to be expected."""

    def close(self) -> None: ...


class _Worker:
    """One process in a pool of its own, so that if it dies it takes no other job with it."""

    def __init__(self) -> None:
        # Loky replaces a worker that has kept much memory after a job. That is welcome, and nothing to warn of.
        warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")
        receiver, self._sender = Pipe(duplex=False)
        self._cores = 1
        # Libraries start with one thread each; `run_job` gives them the job's share.
        environment = dict.fromkeys(_THREAD_VARIABLES, "1")
        self._pool = ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=(receiver,), env=environment
        )

    def start(self, job: Job, *arguments: object) -> "Future[Finished]":
        self.future: Future[Finished] = Future()
        try:
            packed = cloudpickle.dumps(job)
        except Exception as error:  # a user's model can hold anything
            reason = f"it cannot be sent to a worker ({error}); make such things in fit, not in the constructor"
            self.future.set_result(Finished(failures={cell.key: reason for cell in job.cells}))
            return self.future
        try:
            with _ctrl_c_held_back():
                self.future = self._pool.submit(_work, packed, *arguments)
        except Exception as error:  # it died while idle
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
    is_one_machine = True
    tries = 2

    def __init__(
        self, cores: int | None, memory: float | None, folder: Path, cache: ModelCache, quiet: bool
    ) -> None:
        self._mapped, self._cache, self._quiet = folder / ".mapped", cache, quiet
        self._packed: dict[str, tuple[bytes, Path]] = {}
        self.slots = cores or cpu_count()
        self.job_memory = self.total_memory = memory or available_memory()
        self._cores = min(self.slots, cpu_count())
        self._workers: list[_Worker] = []

    def submit(self, job: Job, material: Material) -> "Future[Finished]":
        packed = self._pack(material)
        for dead in [
            worker for worker in self._workers if worker.future.done() and worker.future.exception()
        ]:
            self._workers.remove(dead)
            dead.stop()
        idle = [worker for worker in self._workers if worker.future.done()]
        if not idle:
            self._workers.append(_Worker())
        cores = self._cores if job.runs_alone else None
        return (idle or self._workers)[-1].start(job, *packed, self._cache, cores, self._quiet)

    def _pack(self, material: Material) -> tuple[bytes, Path]:
        """The training text's ids go to disk once, where every worker maps them."""
        if material.key not in self._packed:
            path = self._mapped / f"{material.key}.npy"
            with atomic_file(path, durable=False) as stream:
                np.save(stream, material.train.tokens)
            without_ids = replace(
                material, train=replace(material.train, tokens=np.zeros(0, np.int32))
            )
            self._packed[material.key] = cloudpickle.dumps(without_ids), path
        return self._packed[material.key]

    def balance(self) -> None:
        running = [worker for worker in self._workers if not worker.future.done()]
        for worker in running:
            worker.allow(max(1, self._cores // len(running)))

    def require_alive(self) -> None:
        """A worker that has died is replaced when the next job is submitted."""

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        shutil.rmtree(self._mapped, ignore_errors=True)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A worker that is started here is deaf to Ctrl-C even while it is still importing."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # started later, it would let the signal through again
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # stdout is for results, not for what a model prints
    # A progress bar's usual lock is a semaphore, which a worker that is killed would leak.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=_listen, args=(parent,), daemon=True).start()


def _listen(parent: Connection) -> None:
    """Take up cores as other jobs end, and do not outlive a parent that was killed."""
    global _cores
    with suppress(EOFError, OSError):
        while True:
            _cores = parent.recv()
    os._exit(1)


def _work(
    job: bytes, packed: bytes, ids: Path, cache: ModelCache, cores: int | None, quiet: bool
) -> Finished:
    """Each job unpacks text of its own, and the map is copy-on-write, so no model can change another's."""
    material = cloudpickle.loads(packed)
    train = replace(material.train, tokens=np.asarray(np.load(ids, mmap_mode="c")))
    return run_job(
        cloudpickle.loads(job),
        replace(material, train=train),
        lambda: cores or _cores,
        cache,
        quiet,
    )
