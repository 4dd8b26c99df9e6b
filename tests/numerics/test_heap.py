import platform
import subprocess
import sys

import pytest

SCRIPT = """
import psutil
from lmcompare.numerics.heap import keeping_freed_memory

def megabytes_held_after_freeing_a_hundred():
    block = b"x" * 100_000_000
    del block
    return (psutil.Process().memory_info().rss - at_first) // 1_000_000

at_first = psutil.Process().memory_info().rss
with keeping_freed_memory():
    print(megabytes_held_after_freeing_a_hundred())
print(megabytes_held_after_freeing_a_hundred())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_freed_memory_is_kept_inside_and_given_back_outside():
    inside, outside = map(
        int,
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT], text=True, encoding="utf-8"
        ).split(),
    )
    assert inside > 90
    assert outside < 10
