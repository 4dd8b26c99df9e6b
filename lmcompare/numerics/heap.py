"""Telling glibc when to keep freed memory, and when to hand it back."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_MMAP_MAX = -4
_NEVER = -1
_DEFAULT_MAPS = 65536
# glibc raises its threshold by itself up to this many bytes, but only until `mallopt` is called.
_SETTLED_THRESHOLD = 32 * 2**20


def release_freed_memory() -> None:
    """Hand the gaps between live blocks back to the operating system."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Stop glibc from handing each large block back to the operating system.

    The system would have to zero the block's pages again for the next step.
    """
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
