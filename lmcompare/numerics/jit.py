"""The one way in which functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from lmcompare.storage import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Sums may be reordered and fused, but NaN and infinity keep their meaning: log-probabilities reach both."""
    return _compiled(function, {"reassoc", "contract", "nsz"})


def exact_kernel(function: Function) -> Function:
    """Arithmetic is done as written, so that it rounds alike on every processor."""
    return _compiled(function, False)


def _compiled(function: Function, fastmath: set[str] | bool) -> Function:
    """Compile on first use, and keep the machine code beside the source or in the user's cache folder."""
    # Numba's cache watches only the function's own file, so it would keep old copies of the kernels that this one
    # calls. It files machine code under the qualified name, which therefore carries a hash of their source.
    folder = "/".join(function.__module__.split(".")[1:-1])
    function.__qualname__ += "_" + source_digest("numerics/*.py", f"{folder}/*.py")[:8]
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Numba found nowhere to write.
        return cast(Function, numba.njit(**options)(function))
