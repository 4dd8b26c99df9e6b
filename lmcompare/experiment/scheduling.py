"""Running jobs on workers within the memory, and storing each as it ends."""

import sys
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass

from lmcompare.errors import InputError
from lmcompare.experiment.jobs import Job, Outcomes
from lmcompare.experiment.planning import Planned, make_jobs
from lmcompare.experiment.progress import Progress
from lmcompare.experiment.store import Store
from lmcompare.experiment.workers import LocalWorkers, Workers


@dataclass(frozen=True)
class Resources:
    """Where a run happens. None of it changes a number."""

    jobs: int | None = None
    scheduler: str | None = None
    quiet: bool = False

    def start(self, memory_gb: float | None) -> Workers:
        memory = memory_gb * 1e9 if memory_gb else None
        if self.scheduler is None:
            return LocalWorkers(self.jobs, memory)
        try:
            from lmcompare.experiment.cluster import ClusterWorkers
        except ImportError as error:
            raise InputError("--scheduler needs Dask: install lmcompare with its `cluster` extra") from error
        return ClusterWorkers(self.scheduler, memory)


@dataclass(frozen=True)
class Scheduler:
    workers: Workers
    store: Store
    quiet: bool

    def run(self, planned: Sequence[Planned], title: str) -> dict[str, str]:
        """Finish every cell that is not in the store. Returns why each failed cell did, by its key."""
        materials = {item.material.key: item.material for item in planned}
        waiting = make_jobs(planned, self.store.has, self.workers.job_memory)
        cells = {cell.key for item in planned for cell in item.cells}
        if (stored := len(cells) - sum(len(task.cells) for job in waiting for task in job.tasks)) and not self.quiet:
            print(f"{title}: {stored} of {len(cells)} results are already stored", file=sys.stderr)
        running: dict[Future[Outcomes], Job] = {}
        failures: dict[str, str] = {}
        lost_once: set[int] = set()
        with closing(Progress(waiting, self.workers.slots, title, self.quiet)) as progress:
            while waiting or running:
                while (job := self._next(waiting, list(running.values()))) is not None:
                    running[self.workers.submit(job, materials[job.material])] = job
                    progress.started(job)
                self.workers.balance()
                for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                    job = running.pop(future)
                    if (future.cancelled() or future.exception()) and id(job) not in lost_once:
                        lost_once.add(id(job))
                        waiting.insert(0, job)
                        continue
                    for key, outcome in _outcomes(future, job).items():
                        if isinstance(outcome, str):
                            failures[key] = outcome
                        else:
                            self.store.save(key, outcome)
                    progress.finished(job)
                progress.refresh()
        return failures

    def _next(self, waiting: list[Job], running: list[Job]) -> Job | None:
        """Take the longest waiting job that fits beside those that are running."""
        room = self.workers.total_memory - sum(job.bytes for job in running)
        if len(running) < self.workers.slots:
            for index, job in enumerate(waiting):
                if job.bytes <= room:
                    return waiting.pop(index)
        return None


def _outcomes(future: "Future[Outcomes]", job: Job) -> Outcomes:
    try:
        return future.result()
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        reason = f"its worker was lost twice, perhaps to a crash or a lack of memory ({type(error).__name__}: {cause})"
        return {cell.key: reason for task in job.tasks for cell in task.cells}
