"""The scheduler runs jobs on workers within the memory, and stores each as it ends."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from tqdm import tqdm

from lmcompare.errors import InputError, install_advice
from lmcompare.experiment.grid import Cell
from lmcompare.experiment.jobs import Job, Outcomes, make_jobs
from lmcompare.experiment.settings import Experiment
from lmcompare.experiment.workers import LocalWorkers
from lmcompare.models.progress import PacedLog
from lmcompare.results.folder import jobs_folder
from lmcompare.results.store import Store
from lmcompare.storage import sweep_partial_files
from lmcompare.training.cache import ModelCache

if TYPE_CHECKING:
    from lmcompare.experiment.cluster import ClusterWorkers

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
_PRIOR_SECONDS = 5.0  # so that the first short job does not sway the pace
_TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Resources:
    """Where a run happens, which changes no number beyond rounding."""

    jobs: int | None = None
    scheduler: str | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("jobs must be at least 1")

    def start(self, experiment: Experiment, folder: Path) -> "LocalWorkers | ClusterWorkers":
        if self.scheduler is None:
            cache = ModelCache(jobs_folder(folder) / "models", experiment.model_cache_gb * 1e9)
            sweep_partial_files(cache.folder)
            return LocalWorkers(self.jobs, experiment.memory_bytes, cache, self.quiet)
        try:
            from lmcompare.experiment.cluster import ClusterWorkers
        except ImportError as error:
            raise InputError(f"--scheduler needs Dask: {install_advice('cluster')}") from error
        return ClusterWorkers(self.scheduler, experiment.memory_bytes)


@dataclass(frozen=True)
class Scheduler:
    workers: "LocalWorkers | ClusterWorkers"
    store: Store
    quiet: bool

    def unfinished(self, cells: Sequence[Cell]) -> list[Job]:
        """Return jobs for the cells that are not in the store."""
        missing = [cell for cell in cells if not self.store.has(cell.key)]
        return self.workers.placed(make_jobs(missing, self.workers.job_memory))

    def run(self, cells: Sequence[Cell], title: str) -> dict[str, str]:
        """Finish every cell that is not in the store. Return each failure's reason, by cell key."""
        jobs = self.unfinished(cells)
        wanted = len({cell.key for cell in cells})
        stored = wanted - sum(len(job.cells) for job in jobs)
        if stored and not self.quiet:
            print(f"{title}: {stored} of {wanted} results are already stored", file=sys.stderr)
        with Progress(jobs, self.workers.slots, title, self.quiet).shown() as progress:
            return self._work_through(jobs, progress)

    def _work_through(self, waiting: list[Job], progress: "Progress") -> dict[str, str]:
        running: dict[Future[Outcomes], Job] = {}
        failures: dict[str, str] = {}
        tries: Counter[Job] = Counter()
        while waiting or running:
            job = self._next(waiting, list(running.values()))
            if job is not None:
                tries[job] += 1
                progress.started(job)
                running[self.workers.submit(job)] = job
                continue  # start all that fit before waiting for any

            if not any(future.done() for future in running):
                self.workers.look_after()
            ended, _ = wait(running, timeout=_TICK_SECONDS, return_when=FIRST_COMPLETED)
            for future in ended:
                job = running.pop(future)
                if future.cancelled() or future.exception():
                    self.workers.look_after()  # no model is to blame if the whole cluster has gone
                    if tries[job] < self.workers.tries:
                        waiting.insert(0, job)
                        continue
                for key, outcome in _outcomes(future, job).items():
                    if isinstance(outcome, str):
                        failures[key] = outcome
                    else:
                        self.store.save(key, outcome)
                progress.finished(job)
        return failures

    def _next(self, waiting: list[Job], running: list[Job]) -> Job | None:
        """Take the first waiting job that fits beside those that are running."""
        if len(running) >= self.workers.slots or any(job.runs_alone for job in running):
            return None
        room = self.workers.total_memory - sum(job.bytes for job in running)
        for index, job in enumerate(waiting):
            if job.bytes <= room and not (job.runs_alone and running):
                return waiting.pop(index)
        return None


def _outcomes(future: Future[Outcomes], job: Job) -> Outcomes:
    """Return what a job gave, or a failure for each of its cells if its worker was lost."""
    try:
        return future.result()
    except Exception as error:
        on_one_line = " ".join(str(error).split())
        cause = f"{type(error).__name__}: {on_one_line[:200]}"
        lost = "its worker was lost on each try, perhaps to a crash or a lack of memory"
        return {cell.key: f"{lost} ({cause})" for cell in job.cells}


class Progress:
    """A bar in a terminal, or in a log a line for each finished job and one a minute in between.

    Work is measured in the jobs' estimated seconds, corrected by what finished jobs took.
    """

    def __init__(self, jobs: list[Job], slots: int, title: str, quiet: bool) -> None:
        self._slots = slots
        self._title = title
        self._count = len(jobs)
        # These two are replaced and never changed, since the other thread reads them.
        self._waiting = list(jobs)
        self._running: dict[Job, float] = {}  # when each began
        self._began = monotonic()
        self._seconds_taken = _PRIOR_SECONDS
        self._seconds_estimated = _PRIOR_SECONDS
        self._bar = tqdm(
            total=1.0,
            desc=title,
            bar_format=_LAYOUT,
            disable=quiet or None,
            leave=False,
            dynamic_ncols=True,
        )
        self._log = PacedLog() if self._bar.disable and not quiet else None

    @contextmanager
    def shown(self) -> Iterator["Progress"]:
        """Refresh it from another thread, since this one may be busy with a job."""
        over = threading.Event()

        def tick() -> None:
            while not over.wait(_TICK_SECONDS):
                self._refresh()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield self
        finally:
            over.set()
            ticker.join()
            self._bar.close()

    def started(self, job: Job) -> None:
        self._waiting = [other for other in self._waiting if other is not job]
        self._running = {**self._running, job: monotonic()}

    def finished(self, job: Job) -> None:
        taken = monotonic() - self._running[job]
        self._running = {other: at for other, at in self._running.items() if other is not job}
        self._seconds_taken += taken
        self._seconds_estimated += job.seconds
        if self._log:
            self._log.write(f"{self._title} {self._status()}: {job.title} took {taken:.0f} s")

    def _refresh(self) -> None:
        elapsed = monotonic() - self._began
        self._bar.n = elapsed / max(1e-9, elapsed + self._seconds_left())
        self._bar.set_postfix_str(self._status())
        if self._log and self._running:
            titles = "; ".join(job.title for job in self._running)
            self._log.offer(f"{self._title} {self._status()}: working on {titles}")

    def _seconds_left(self) -> float:
        pace = self._seconds_taken / self._seconds_estimated
        now = monotonic()
        left = {job: pace * job.seconds for job in self._waiting}
        for job, began in self._running.items():
            so_far = now - began
            left[job] = max(pace * job.seconds - so_far, 0.1 * so_far)
        in_turn = sum(seconds for job, seconds in left.items() if job.runs_alone)
        together = [seconds for job, seconds in left.items() if not job.runs_alone]
        return in_turn + max([sum(together) / self._slots, *together])

    def _status(self) -> str:
        done = self._count - len(self._waiting) - len(self._running)
        jobs = f"{done}/{self._count} jobs"
        # Until a job ends, the machine's pace is unknown. A long training shows its own time left.
        if done == 0 and not self._waiting:
            return jobs
        return f"{jobs}, about {tqdm.format_interval(self._seconds_left())} left"
