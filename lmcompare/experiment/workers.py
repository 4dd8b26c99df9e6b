"""Workers run jobs. On this machine they are processes, which start only where they are needed."""

import os
import signal
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, Pipe

import cloudpickle
from loky import ProcessPoolExecutor, cpu_count
from tqdm import tqdm

from lmcompare.experiment.jobs import Job, Outcomes, run_job
from lmcompare.numerics.memory import available_memory
from lmcompare.numerics.threads import default_threads
from lmcompare.training.cache import ModelCache

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_cores = 1  # in a worker: its share


class _Worker:
    """Each process has a pool of its own, so that if it dies it takes no other job with it."""

    def __init__(self) -> None:
        # Loky replaces a worker that has kept much memory after a job. That needs no warning.
        warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")
        receiver, self._sender = Pipe(duplex=False)
        self._cores = 1
        # Libraries start with one thread each; `run_job` gives them the job's share.
        environment = dict.fromkeys(_THREAD_VARIABLES, "1")
        self._pool = ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=(receiver,), env=environment
        )

    def start(self, job: Job, *arguments: object) -> Future[Outcomes]:
        self.future: Future[Outcomes] = Future()
        data = job.cells[0].data
        try:
            packed = cloudpickle.dumps((job, replace(data, train=data.prefix(job.size), tasks={})))
        except Exception as error:  # a user's model can hold anything
            reason = (
                f"it cannot be sent to a worker ({error}); "
                "make such things in fit, not in the constructor"
            )
            self.future.set_result({cell.key: reason for cell in job.cells})
            return self.future
        try:
            with _ctrl_c_held_back():
                self.future = self._pool.submit(_work, packed, *arguments)
        except Exception as error:  # it died while idle
            self.future.set_exception(error)
        return self.future

    def allow(self, cores: int) -> None:
        """Tell the process how many cores it may use from now on."""
        if cores != self._cores:
            self._cores = cores
            with suppress(OSError):
                self._sender.send(cores)

    def stop(self) -> None:
        self._pool.shutdown(kill_workers=not self.future.done())
        self._sender.close()


class LocalWorkers:
    tries = 2  # for a job whose worker is lost

    def __init__(
        self, cores: int | None, memory: float | None, cache: ModelCache, quiet: bool
    ) -> None:
        self.slots = cores or cpu_count()  # jobs at once
        self.total_memory = memory or available_memory()  # bytes for all that run at once
        self.job_memory = self.total_memory
        self._cache = cache
        self._quiet = quiet
        self._cores = min(cores, cpu_count()) if cores else default_threads()
        self._workers: list[_Worker] = []
        self._packed_tasks: dict[str, bytes] = {}  # by the data's key; BLiMP's take seconds to pack

    def placed(self, jobs: list[Job]) -> list[Job]:
        """Keep in this process all but training in parallel, and a user's code, which may crash."""
        trains_in_parallel = self.slots > 1 and sum(job.trains for job in jobs) > 1
        here = []
        elsewhere = []
        for job in jobs:
            if job.users_classes or (job.trains and trains_in_parallel):
                elsewhere.append(job)
            else:
                here.append(replace(job, runs_alone=True, in_this_process=True))
        return here + elsewhere

    def submit(self, job: Job) -> Future[Outcomes]:
        """Start a job. Its future raises if the worker died."""
        data = job.cells[0].data
        if job.in_this_process:
            future: Future[Outcomes] = Future()
            future.set_result(run_job(job, data, lambda: self._cores, self._cache, self._quiet))
            return future
        cores = self._cores if job.runs_alone else None
        if data.key not in self._packed_tasks:
            self._packed_tasks[data.key] = cloudpickle.dumps(data.tasks)
        tasks = self._packed_tasks[data.key]
        return self._idle_worker().start(job, tasks, self._cache, cores, self._quiet)

    def _idle_worker(self) -> _Worker:
        for worker in [worker for worker in self._workers if worker.future.done()]:
            if worker.future.exception() is None:
                return worker
            self._workers.remove(worker)  # it died
            worker.stop()
        self._workers.append(_Worker())
        return self._workers[-1]

    def look_after(self) -> None:
        """Share the cores among those at work. A dead worker is replaced for the next job."""
        running = [worker for worker in self._workers if not worker.future.done()]
        for worker in running:
            worker.allow(max(1, self._cores // len(running)))

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Block Ctrl-C, so that a worker that is started meanwhile is deaf to it as it imports."""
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
    packed: bytes, tasks: bytes, cache: ModelCache, cores: int | None, quiet: bool
) -> Outcomes:
    """Run a job in a worker, on a fixed number of cores or else on the worker's changing share.

    Each job unpacks its own text, so no model can change another's.
    """
    job, data = cloudpickle.loads(packed)
    data = replace(data, tasks=cloudpickle.loads(tasks))
    return run_job(job, data, lambda: cores or _cores, cache, quiet)
