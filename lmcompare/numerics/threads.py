"""This module says how many threads a kernel may use, and lets those threads meet."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from loky import cpu_count
from numba import types
from numba.extending import intrinsic

from lmcompare.numerics.jit import kernel

_allowance: ContextVar[Callable[[], int]] = ContextVar("thread_allowance", default=cpu_count)
_YIELD_FUNCTION = "SwitchToThread" if os.name == "nt" else "sched_yield"
_yield_core = types.ExternalFunction(_YIELD_FUNCTION, types.int32())
_SPINS_BEFORE_YIELDING = 2000


def thread_count() -> int:
    """Return how many threads the next step of work may use."""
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


def run_together(work: Callable[[int], None], threads: int) -> None:
    """Call work(0) to work(threads - 1) at the same time."""
    if threads == 1:
        work(0)
        return
    # The caller only waits: were it one of the team, Ctrl-C could strand the others at a barrier.
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, range(threads)))


@intrinsic
def _atomic_add(_: Any, counter: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", pointer, values[1], "seq_cst")

    return types.int64(counter, types.int64), generate


@intrinsic
def _atomic_read(_: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(counter), generate


@kernel
def barrier(arrivals: np.ndarray, threads: int) -> None:
    """Wait for the whole team. It spins: teams meet every millisecond, too often to sleep."""
    meetings_so_far = _atomic_add(arrivals, 1) // threads
    everyone = (meetings_so_far + 1) * threads
    spins = 0
    while _atomic_read(arrivals) < everyone:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            _yield_core()
