"""Running jobs on workers within the memory, and storing each as it ends."""

import logging
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lmcompare.errors import InputError
from lmcompare.experiment.grid import Cell, Material
from lmcompare.experiment.jobs import Finished, Job
from lmcompare.experiment.planning import make_jobs
from lmcompare.experiment.progress import Progress
from lmcompare.experiment.settings import Experiment
from lmcompare.experiment.workers import LocalWorkers, Workers
from lmcompare.results.store import Store
from lmcompare.storage import sweep_partial_files
from lmcompare.training.cache import ModelCache

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resources:
    """Where a run happens. None of it changes a number, beyond rounding."""

    jobs: int | None = None
    scheduler: str | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("jobs must be at least 1")

    def start(self, experiment: Experiment, folder: Path) -> Workers:
        if self.scheduler is None:
            cache = ModelCache(folder / "jobs" / "models", experiment.model_cache_gb * 1e9)
            sweep_partial_files(cache.folder)
            return LocalWorkers(self.jobs, experiment.memory_bytes, folder, cache, self.quiet)
        try:
            from lmcompare.experiment.cluster import ClusterWorkers
        except ImportError as error:
            raise InputError(
                "--scheduler needs Dask: install lmcompare with its `cluster` extra"
            ) from error
        return ClusterWorkers(self.scheduler, experiment.memory_bytes)


@dataclass(frozen=True)
class Scheduler:
    workers: Workers
    store: Store
    quiet: bool

    def unfinished(self, cells: Sequence[Cell], materials: Sequence[Material]) -> list[Job]:
        return make_jobs(
            [cell for cell in cells if not self.store.has(cell.key)],
            materials,
            self.workers.job_memory,
        )

    def run(
        self, cells: Sequence[Cell], materials: Sequence[Material], title: str
    ) -> dict[str, str]:
        """Finish every cell that is not in the store. Returns why each failed cell did, by its key."""
        by_key = {material.key: material for material in materials}
        waiting, wanted = self.unfinished(cells, materials), len({cell.key for cell in cells})
        if (stored := wanted - sum(len(job.cells) for job in waiting)) and not self.quiet:
            print(f"{title}: {stored} of {wanted} results are already stored", file=sys.stderr)
        running: dict[Future[Finished], Job] = {}
        failures: dict[str, str] = {}
        tries: Counter[Job] = Counter()
        with closing(Progress(waiting, self.workers, title, self.quiet)) as progress:
            while waiting or running:
                while (job := self._next(waiting, list(running.values()))) is not None:
                    running[self.workers.submit(job, by_key[job.cells[0].material])] = job
                    tries[job] += 1
                    progress.started(job)
                self.workers.balance()
                for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                    job = running.pop(future)
                    is_lost = future.cancelled() or future.exception()
                    if is_lost:  # no model is to blame if the whole cluster has gone
                        self.workers.require_alive()
                    if is_lost and tries[job] < self.workers.tries:
                        waiting.insert(0, job)
                        continue
                    failures |= self._keep(_result(future, job))
                    progress.finished(job)
                progress.refresh()
                if waiting or running:
                    self.workers.require_alive()
        return failures

    def _keep(self, finished: Finished) -> dict[str, str]:
        for key, scores in finished.scores.items():
            self.store.save(key, scores)
        for notice in finished.notices:
            _log.warning(notice)
        return finished.failures

    def _next(self, waiting: list[Job], running: list[Job]) -> Job | None:
        """Take the first waiting job that fits beside those that are running."""
        room = self.workers.total_memory - sum(job.bytes for job in running)
        if len(running) < self.workers.slots:
            for index, job in enumerate(waiting):
                is_crowded = running and any(other.runs_alone for other in (job, *running))
                if job.bytes <= room and not (is_crowded and self.workers.is_one_machine):
                    return waiting.pop(index)
        return None


def _result(future: "Future[Finished]", job: Job) -> Finished:
    try:
        return future.result()
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        reason = (
            f"its worker was lost on each try, perhaps to a crash or a lack of memory ({cause})"
        )
        return Finished(failures={cell.key: reason for cell in job.cells})
