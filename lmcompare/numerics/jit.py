"""Every compiled function is compiled through this module."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from lmcompare.storage import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered and fused.

    NaN and infinity keep their meaning, because log-probabilities reach both.
    """
    return _compiled(function, {"reassoc", "contract", "nsz"})


def exact_kernel(function: Function) -> Function:
    """Compile a function with its arithmetic as written, to round alike on every processor."""
    return _compiled(function, False)


def _compiled(function: Function, fastmath: set[str] | bool) -> Function:
    """Compile on first use, and keep the machine code beside the source or in the user's cache."""
    # Numba's cache watches only the function's own file, so it would keep old copies of the kernels
    # that this one calls. It files machine code under the qualified name, which therefore carries a
    # hash of their source.
    packages = function.__module__.split(".")[1:-1]
    folder = "/".join(packages)
    source_hash = source_digest("numerics/*.py", f"{folder}/*.py")
    function.__qualname__ += "_" + source_hash[:8]
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": fastmath,
        "no_cfunc_wrapper": True,  # No kernel is passed as a value, and this saves compiling.
    }
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Numba found nowhere to write.
        return cast(Function, numba.njit(**options)(function))
