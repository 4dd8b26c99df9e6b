"""Spreading pieces of compiled work over the job's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lmcompare.numerics.threads import thread_count

Segment = TypeVar("Segment")
Result = TypeVar("Result")


def in_order(work: Callable[[Segment], Result], pieces: Iterable[Segment]) -> Iterator[Result]:
    """Like `map`. Unlike `Executor.map`, it runs only a little ahead, so that results cannot pile up in memory."""
    threads = thread_count()
    if threads == 1:
        yield from map(work, pieces)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for piece in pieces:
            pending.append(pool.submit(work, piece))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
