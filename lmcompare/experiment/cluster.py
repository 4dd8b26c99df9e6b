"""Workers on a Dask cluster. They need lmcompare installed, and none of the user's files."""

import sys
import threading
import uuid
from concurrent.futures import Future

import cloudpickle
from distributed import Client, WorkerPlugin, get_worker

from lmcompare.errors import InputError
from lmcompare.experiment.jobs import Job, Material, Outcomes, run_job
from lmcompare.models.code_version import is_installed, own_modules
from lmcompare.storage import source_digest

_WAIT_SECONDS = 10
_one_job_at_a_time = threading.Lock()  # thread limits and memory estimates are for a whole process


class _Corpus(WorkerPlugin):
    """Dask hands a plug-in once to every worker, also to one that joins later to replace another."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed


def _code_version() -> str:
    return source_digest("**/*.py")


def _work(packed_job: bytes, corpus: str) -> Outcomes:
    worker = get_worker()
    with _one_job_at_a_time:
        return run_job(packed_job, worker.plugins[corpus].packed, lambda: worker.state.nthreads)


class ClusterWorkers:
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
        self.job_memory, self.total_memory = memory or min(limits), float("inf")
        self._executor = self._client.get_executor(pure=False)
        self._corpora: dict[str, str] = {}

    def _memory_limits(self) -> list[float]:
        try:
            self._client.wait_for_workers(1, timeout=3 * _WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"no worker joined in {3 * _WAIT_SECONDS} s; start one with `dask worker`") from error
        if set(self._client.run(_code_version).values()) != {_code_version()}:
            raise InputError("a worker has a different version of lmcompare; install the same on every machine")
        limits = self._client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
        return [limit or float("inf") for limit in limits.values()]

    def submit(self, job: Job, material: Material) -> "Future[Outcomes]":
        if material.key not in self._corpora:
            self._corpora[material.key] = name = f"lmcompare-{material.key}-{uuid.uuid4().hex}"
            self._client.register_plugin(_Corpus(cloudpickle.dumps(material)), name=name)
        return self._executor.submit(_work, _packed(job), self._corpora[material.key])

    def balance(self) -> None:
        """Each worker keeps its own threads."""

    def close(self) -> None:
        if self._client.status == "running":
            for name in self._corpora.values():
                self._client.unregister_worker_plugin(name)
        self._client.close()


def _packed(job: Job) -> bytes:
    """The job, with whatever code its models need that is not part of an installed package."""
    classes = {base for task in job.tasks for r in task.recipe.family() for base in r.spec.model_class.__mro__}
    files = {name: file for base in classes for name, file in own_modules(base.__module__).items()}
    loose = [sys.modules[name] for name, file in files.items() if name in sys.modules and not is_installed(file)]
    for module in loose:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)
