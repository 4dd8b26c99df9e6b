"""The one way in which functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from lmcompare.storage import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, but NaN and infinity keep their meaning: log-probabilities reach both.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code beside the source or in the user's cache folder."""
    # Numba's cache watches only the function's own file, so it would keep old copies of the kernels that this one
    # calls. It files machine code under the qualified name, which therefore carries a hash of their source.
    folder = "/".join(function.__module__.split(".")[1:-1])
    function.__qualname__ += "_" + source_digest("numerics/*.py", f"{folder}/*.py")[:8]
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Numba found nowhere to write.
        return cast(Function, numba.njit(**_OPTIONS)(function))
