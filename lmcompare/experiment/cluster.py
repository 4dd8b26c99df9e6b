"""Jobs can run on a Dask cluster. Its workers need lmcompare, but none of the user's files."""

import logging
import sys
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic

import cloudpickle
from distributed import Client, WorkerPlugin, get_worker

from lmcompare.errors import InputError
from lmcompare.experiment.jobs import Job, Outcomes, run_job
from lmcompare.storage import source_digest
from lmcompare.training.keys import is_installed, own_modules

_log = logging.getLogger(__name__)

_WAIT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 60  # enough for a worker to be restarted
_RESUMING = "finished jobs are kept, and the same command resumes"
_USABLE_MEMORY = 0.8  # of its limit: there Dask pauses a worker, and at 95% it kills it
_one_job_at_a_time = threading.Lock()  # thread limits and memory estimates are for a whole process


class _PackedData(WorkerPlugin):
    """Dask hands a plug-in once to every worker, also to one that joins later."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed


def _code_version() -> str:
    return source_digest("**/*.py")


def _work(packed_job: bytes, plugin_name: str) -> Outcomes:
    worker = get_worker()
    with _one_job_at_a_time:
        job = cloudpickle.loads(packed_job)
        data = cloudpickle.loads(worker.plugins[plugin_name].packed)
        return run_job(job, data, lambda: worker.state.nthreads, cache=None, quiet=True)


class ClusterWorkers:
    tries = 1  # Dask itself tries a lost job again, by default three times

    def __init__(self, address: str, memory: float | None) -> None:
        try:
            self._client = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: cannot connect: {error}") from error
        try:
            limits = self._memory_limits()
        except Exception as error:
            self._client.close()
            raise InputError(f"--scheduler {address}: {str(error).splitlines()[0]}") from error
        self.slots = len(limits)
        self.job_memory = memory or min(limits)
        self.total_memory = float("inf")
        self._executor = self._client.get_executor(pure=False)
        self._plugin_names: dict[str, str] = {}  # by the data's key
        self._address = address
        self._deserted_since: float | None = None

    def _memory_limits(self) -> list[float]:
        """Wait for workers that have this version of lmcompare, and return each one's bytes."""
        try:
            self._client.wait_for_workers(1, timeout=3 * _WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"no worker joined in {3 * _WAIT_SECONDS} s; start one with `dask worker`"
            ) from error
        versions = self._client.run(_code_version)
        if set(versions.values()) != {_code_version()}:
            raise InputError(
                "a worker has a different version of lmcompare; install the same on every machine"
            )
        limits = self._client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
        return [_USABLE_MEMORY * limit if limit else float("inf") for limit in limits.values()]

    def placed(self, jobs: list[Job]) -> list[Job]:
        """Each job has a worker to itself, so none waits for the others."""
        return [replace(job, runs_alone=False) for job in jobs]

    def submit(self, job: Job) -> Future[Outcomes]:
        data = job.cells[0].data
        packed = _packed(job)
        with self._reaching_the_scheduler():
            if data.key not in self._plugin_names:
                name = f"lmcompare-{data.key}-{uuid.uuid4().hex}"
                plugin = _PackedData(cloudpickle.dumps(replace(data)))  # a copy has no prefixes
                self._client.register_plugin(plugin, name=name)
                self._plugin_names[data.key] = name
            return self._executor.submit(_work, packed, self._plugin_names[data.key])

    def look_after(self) -> None:
        """Give up on a cluster that stays without workers, for which Dask would wait for ever."""
        with self._reaching_the_scheduler():
            has_workers = bool(self._client.nthreads())
        if has_workers:
            self._deserted_since = None
        elif self._deserted_since is None:
            self._deserted_since = monotonic()
            _log.warning(f"no worker is left; waiting {_SECONDS_WITHOUT_WORKERS} s for one to join")
        elif monotonic() - self._deserted_since > _SECONDS_WITHOUT_WORKERS:
            raise InputError(
                f"--scheduler {self._address}: no worker joined in {_SECONDS_WITHOUT_WORKERS} s; "
                f"start one with `dask worker`; {_RESUMING}"
            )

    @contextmanager
    def _reaching_the_scheduler(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # what Dask raises depends on how much it has noticed
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            message = f"--scheduler {self._address}: the connection was lost; {_RESUMING}"
            raise InputError(message) from error

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(InputError), self._reaching_the_scheduler():
                for name in self._plugin_names.values():
                    self._client.unregister_worker_plugin(name)
        # A client that is closed while it tries to reconnect logs a traceback.
        dask_log = logging.getLogger("distributed.client")
        level = dask_log.level
        dask_log.setLevel(logging.CRITICAL)
        try:
            self._client.close()
        finally:
            dask_log.setLevel(level)


def _packed(job: Job) -> bytes:
    """Pickle a job, with whatever code its models need that is not in an installed package."""
    files: dict[str, Path] = {}
    for base in {base for model_class in job.users_classes for base in model_class.__mro__}:
        files |= own_modules(base.__module__)
    loaded = [name for name in files if name in sys.modules]
    loose = [sys.modules[name] for name in loaded if not is_installed(files[name])]
    for module in loose:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)
