"""Keeping freed memory for a loop that asks for the same large blocks at every step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = -1, -3, -4
_NEVER = -1
_DEFAULT_MAPS = 65536
# glibc raises its threshold by itself up to this many bytes, but no longer once `mallopt` has been called.
_SETTLED_THRESHOLD = 32 * 2**20


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc hands each large block back to the kernel, which must zero its pages again for the next step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, _NEVER)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_MAX, _DEFAULT_MAPS)
        libc.mallopt(_M_MMAP_THRESHOLD, _SETTLED_THRESHOLD)
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _SETTLED_THRESHOLD)
        libc.malloc_trim(0)
