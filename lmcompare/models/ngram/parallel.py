"""This module spreads segments of compiled work over the job's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lmcompare.numerics.threads import thread_count

Segment = TypeVar("Segment")
Result = TypeVar("Result")


def in_order(work: Callable[[Segment], Result], segments: Iterable[Segment]) -> Iterator[Result]:
    """Yield the work's result for each segment, in order.

    Unlike `Executor.map`, it runs only a little ahead, so that results cannot pile up in memory.
    """
    threads = thread_count()
    if threads == 1:
        yield from map(work, segments)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for segment in segments:
            pending.append(pool.submit(work, segment))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def for_each(work: Callable[[Segment], None], segments: Iterable[Segment]) -> None:
    """Do the work on every segment, and return when all are done."""
    for _ in in_order(work, segments):
        pass
