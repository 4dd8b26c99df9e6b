"""How many threads a kernel may use, and how its threads meet."""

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
_yield_core = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)
_SPINS_BEFORE_YIELDING = 2000


def thread_count() -> int:
    return max(1, _allowance.get()())


@contextmanager
def thread_allowance(count: Callable[[], int]) -> Iterator[None]:
    """`count` is asked afresh for each piece of work, so a job can take over cores that fall idle."""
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
    everyone = (_atomic_add(arrivals, 1) // threads + 1) * threads
    spins = 0
    while _atomic_read(arrivals) < everyone:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:
            _yield_core()
