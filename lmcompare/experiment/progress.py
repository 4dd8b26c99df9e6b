"""Progress goes to stderr, as a bar in a terminal, or as lines in a log.

A log gets a line for each finished job, and one a minute in between.
"""

from time import monotonic

from tqdm import tqdm

from lmcompare.experiment.jobs import Job
from lmcompare.experiment.workers import Workers
from lmcompare.models.progress import PacedLog

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
_PRIOR_SECONDS = 5.0  # so that the first short job does not sway the pace


class Progress:
    """Work is measured in the jobs' estimated seconds, corrected by what finished jobs took."""

    def __init__(self, jobs: list[Job], workers: Workers, title: str, quiet: bool) -> None:
        self._workers = workers
        self._title = title
        self._count = len(jobs)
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

    def started(self, job: Job) -> None:
        self._waiting = [other for other in self._waiting if other is not job]
        self._running[job] = monotonic()

    def finished(self, job: Job) -> None:
        taken = monotonic() - self._running.pop(job)
        self._seconds_taken += taken
        self._seconds_estimated += job.seconds
        if self._log:
            self._log.write(f"{self._title} {self._status()}: {job.title} took {taken:.0f} s")

    def refresh(self) -> None:
        elapsed = monotonic() - self._began
        self._bar.n = elapsed / max(1e-9, elapsed + self._seconds_left())
        self._bar.set_postfix_str(self._status())
        if self._log and self._running:
            titles = "; ".join(job.title for job in self._running)
            self._log.offer(f"{self._title} {self._status()}: working on {titles}")

    def close(self) -> None:
        self._bar.close()

    def _seconds_left(self) -> float:
        pace = self._seconds_taken / self._seconds_estimated
        now = monotonic()
        left = {job: pace * job.seconds for job in self._waiting}
        for job, began in self._running.items():
            so_far = now - began
            left[job] = max(pace * job.seconds - so_far, 0.1 * so_far)

        in_turn = []
        together = []
        for job, seconds in left.items():
            if job.runs_alone and self._workers.is_one_machine:
                in_turn.append(seconds)
            else:
                together.append(seconds)
        evenly_shared = sum(together) / self._workers.slots
        longest = max(together, default=0)
        return sum(in_turn) + max(evenly_shared, longest)

    def _status(self) -> str:
        done = self._count - len(self._waiting) - len(self._running)
        jobs = f"{done}/{self._count} jobs"
        # Until a job ends, the machine's pace is unknown. A long training shows its own time left.
        if done == 0 and not self._waiting:
            return jobs
        return f"{jobs}, about {tqdm.format_interval(self._seconds_left())} left"
