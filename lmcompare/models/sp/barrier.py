"""A barrier at which the threads of a compiled kernel wait for each other."""

import os
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from lmcompare.numerics.jit import kernel

_YIELD_FUNCTION = "SwitchToThread" if os.name == "nt" else "sched_yield"
_yield_core = types.ExternalFunction(_YIELD_FUNCTION, types.int32())
_SPINS_BEFORE_YIELDING = 2000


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
