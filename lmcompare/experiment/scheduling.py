"""The scheduler runs jobs on workers within the memory, and stores each as it ends."""

import logging
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from lmcompare.errors import InputError, install_advice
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
    """Resources say where a run happens. None of them changes a number, beyond rounding."""

    jobs: int | None = None
    scheduler: str | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("jobs must be at least 1")

    def start(self, experiment: Experiment, folder: Path) -> Workers:
        """Start workers on this machine, or connect to those of a cluster."""
        if self.scheduler is None:
            cache = ModelCache(folder / "jobs" / "models", experiment.model_cache_gb * 1e9)
            sweep_partial_files(cache.folder)
            return LocalWorkers(self.jobs, experiment.memory_bytes, folder, cache, self.quiet)
        try:
            from lmcompare.experiment.cluster import ClusterWorkers
        except ImportError as error:
            raise InputError(f"--scheduler needs Dask: {install_advice('cluster')}") from error
        return ClusterWorkers(self.scheduler, experiment.memory_bytes)


@dataclass(frozen=True)
class Scheduler:
    workers: Workers
    store: Store
    quiet: bool

    def unfinished(self, cells: Sequence[Cell], materials: Sequence[Material]) -> list[Job]:
        """Return jobs for the cells that are not in the store."""
        missing = [cell for cell in cells if not self.store.has(cell.key)]
        return make_jobs(missing, materials, self.workers.job_memory)

    def run(
        self, cells: Sequence[Cell], materials: Sequence[Material], title: str
    ) -> dict[str, str]:
        """Finish every cell that is not in the store. Return each failure's reason, by cell key."""
        jobs = self.unfinished(cells, materials)
        wanted = len({cell.key for cell in cells})
        stored = wanted - sum(len(job.cells) for job in jobs)
        if stored and not self.quiet:
            print(f"{title}: {stored} of {wanted} results are already stored", file=sys.stderr)
        with closing(Progress(jobs, self.workers, title, self.quiet)) as progress:
            return self._work_through(jobs, materials, progress)

    def _work_through(
        self, waiting: list[Job], materials: Sequence[Material], progress: Progress
    ) -> dict[str, str]:
        by_key = {material.key: material for material in materials}
        running: dict[Future[Finished], Job] = {}
        failures: dict[str, str] = {}
        tries: Counter[Job] = Counter()
        while waiting or running:
            job = self._next(waiting, list(running.values()))
            if job is not None:
                future = self.workers.submit(job, by_key[job.cells[0].material])
                running[future] = job
                tries[job] += 1
                progress.started(job)
                continue  # start all that fit before waiting for any

            self.workers.balance()
            ended, _ = wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
            for future in ended:
                job = running.pop(future)
                is_lost = future.cancelled() or future.exception()
                if is_lost:  # no model is to blame if the whole cluster has gone
                    self.workers.require_alive()
                if is_lost and tries[job] < self.workers.tries:
                    waiting.insert(0, job)
                    continue
                finished = _outcome(future, job)
                self._keep(finished)
                failures |= finished.failures
                progress.finished(job)
            progress.refresh()
            if waiting or running:
                self.workers.require_alive()
        return failures

    def _keep(self, finished: Finished) -> None:
        for key, scores in finished.scores.items():
            self.store.save(key, scores)
        for notice in finished.notices:
            _log.warning(notice)

    def _next(self, waiting: list[Job], running: list[Job]) -> Job | None:
        """Take the first waiting job that fits beside those that are running."""
        if len(running) >= self.workers.slots:
            return None
        room = self.workers.total_memory - sum(job.bytes for job in running)
        for index, job in enumerate(waiting):
            if job.bytes <= room and not self._must_wait_its_turn(job, running):
                return waiting.pop(index)
        return None

    def _must_wait_its_turn(self, job: Job, running: list[Job]) -> bool:
        if not running or not self.workers.is_one_machine:
            return False
        return job.runs_alone or any(other.runs_alone for other in running)


def _outcome(future: "Future[Finished]", job: Job) -> Finished:
    """Return what a job gave, or a failure for each of its cells if its worker was lost."""
    try:
        return future.result()
    except Exception as error:
        on_one_line = " ".join(str(error).split())
        cause = f"{type(error).__name__}: {on_one_line[:200]}"
        lost = "its worker was lost on each try, perhaps to a crash or a lack of memory"
        return Finished(failures={cell.key: f"{lost} ({cause})" for cell in job.cells})
