"""Progress on stderr: a bar in a terminal, and a line for each finished job in a log."""

import sys
from time import monotonic

from tqdm import tqdm

from lmcompare.experiment.jobs import Job
from lmcompare.experiment.workers import Workers


class Progress:
    """Work is measured in the jobs' estimated seconds, corrected by how long finished jobs really took."""

    def __init__(self, jobs: list[Job], workers: Workers, title: str, quiet: bool) -> None:
        self._waiting, self._workers, self._quiet = list(jobs), workers, quiet
        self._count, self._began = len(jobs), monotonic()
        self._running: dict[Job, float] = {}  # when each began
        self._taken = self._estimated = (
            5.0  # a prior, so that the first short job does not sway the pace
        )
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
        self._title = title
        self._bar = tqdm(
            total=1.0,
            desc=title,
            bar_format=layout,
            disable=quiet or None,
            leave=False,
            dynamic_ncols=True,
        )

    def started(self, job: Job) -> None:
        self._waiting = [other for other in self._waiting if other is not job]
        self._running[job] = monotonic()

    def finished(self, job: Job) -> None:
        taken = monotonic() - self._running.pop(job)
        self._taken, self._estimated = self._taken + taken, self._estimated + job.seconds
        if self._bar.disable and not self._quiet:
            print(
                f"{self._title} {self._status()}: {job.title} took {taken:.0f} s",
                file=sys.stderr,
                flush=True,
            )

    def refresh(self) -> None:
        elapsed = monotonic() - self._began
        self._bar.n = elapsed / max(1e-9, elapsed + self._seconds_left())
        self._bar.set_postfix_str(self._status())

    def close(self) -> None:
        self._bar.close()

    def _seconds_left(self) -> float:
        pace, now = self._taken / self._estimated, monotonic()
        left = {job: pace * job.seconds for job in self._waiting}
        for job, began in self._running.items():
            left[job] = max(pace * job.seconds - (now - began), 0.1 * (now - began))
        in_turn = {job for job in left if job.runs_alone and self._workers.is_one_machine}
        together = [seconds for job, seconds in left.items() if job not in in_turn]
        return sum(left[job] for job in in_turn) + max(
            [sum(together) / self._workers.slots, *together]
        )

    def _status(self) -> str:
        done = self._count - len(self._waiting) - len(self._running)
        return f"{done}/{self._count} jobs, about {tqdm.format_interval(self._seconds_left())} left"
