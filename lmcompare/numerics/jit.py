"""The one way in which functions are compiled."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

import numba

from lmcompare.storage import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])


def _spare_the_import_of_scipy_linalg() -> None:
    """Before its first kernel, Numba imports all of scipy.linalg just to learn whether there is a BLAS. That is a
    quarter of a short command. Told no, it uses plain loops in `convolve` and `correlate`; `dot` asks again."""
    blas = "scipy.linalg.cython_blas"
    if blas in sys.modules:
        return
    sys.modules[blas] = None  # type: ignore[assignment]  # Python's way to make an import fail
    try:
        import_module("numba.np.arraymath")
    finally:
        del sys.modules[blas]


_spare_the_import_of_scipy_linalg()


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
    options["no_cfunc_wrapper"] = True  # no kernel is passed as a value, and it saves compiling
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Numba found nowhere to write.
        return cast(Function, numba.njit(**options)(function))
