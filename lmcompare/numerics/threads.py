"""How many threads a step of work may use, and ways to spread it over them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from loky import cpu_count
from threadpoolctl import threadpool_limits

Segment = TypeVar("Segment")
Result = TypeVar("Result")


def default_threads() -> int:
    """Return the number of cores, or fewer if OMP_NUM_THREADS says so."""
    # OpenMP allows a list, with a number for each level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return min(int(outermost), cpu_count())
    return cpu_count()


_allowance: ContextVar[Callable[[], int]] = ContextVar("allowance", default=default_threads)


def thread_count() -> int:
    count = _allowance.get()
    return max(1, count())


@contextmanager
def thread_allowance(count: Callable[[], int]) -> Iterator[None]:
    """Ask `count` afresh for each step of work, so that a job can take over idle cores."""
    token = _allowance.set(count)
    try:
        yield
    finally:
        _allowance.reset(token)


@contextmanager
def using_threads(jobs: int | None) -> Iterator[None]:
    """Give `jobs` threads to our kernels, PyTorch and BLAS. None changes nothing."""
    if jobs is None:
        yield
        return
    with thread_allowance(lambda: jobs), threadpool_limits(jobs):
        yield


def run_together(work: Callable[[int], None], threads: int) -> None:
    """Call work(0) to work(threads - 1) at the same time."""
    if threads == 1:
        work(0)
        return
    # The caller only waits: were it one of the team, Ctrl-C could strand the others at a barrier.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, range(threads)))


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
    for _ in in_order(work, segments):
        pass
