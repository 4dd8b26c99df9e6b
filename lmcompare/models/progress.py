"""The progress of long work: a bar in a terminal, or a line a minute in a log."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

Step = TypeVar("Step")

SECONDS_BETWEEN_LINES = 60.0
_line: ContextVar[int | None] = ContextVar("progress_line", default=None)


@contextmanager
def showing_progress(wanted: bool, line: int = 0) -> Iterator[None]:
    """Turn progress on or off. A worker draws on line 1, below the bar of its run."""
    token = _line.set(line if wanted else None)
    try:
        yield
    finally:
        _line.reset(token)


class PacedLog:
    """Writes a line to stderr, unless it began or last wrote less than a minute ago."""

    def __init__(self) -> None:
        self._last_time = monotonic()

    def offer(self, line: str) -> None:
        if monotonic() - self._last_time >= SECONDS_BETWEEN_LINES:
            self.write(line)

    def write(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)
        self._last_time = monotonic()


def with_progress(steps: Iterable[Step], count: int, title: str) -> Iterator[Step]:
    """Yield the `count` steps of some work, and show how many are done and the time left."""
    line = _line.get()
    if line is None or count <= 1:  # online learning is many calls of one step each
        yield from steps
        return
    log = PacedLog()
    began = monotonic()
    # `disable=None` draws the bar only on a terminal.
    with tqdm(total=count, desc=title, leave=False, position=line, disable=None) as bar:
        for done, step in enumerate(steps, 1):
            yield step
            bar.update()
            if bar.disable and done < count:
                seconds_left = (monotonic() - began) * (count - done) / done
                time_left = tqdm.format_interval(seconds_left)
                log.offer(f"{title}: {done / count:.0%}, about {time_left} left")
