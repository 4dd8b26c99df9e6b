"""This measures the wall-clock time and the peak memory of a command and all of its workers.

python -m benchmarks.watch lmcompare run baselines/full.toml
"""

import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple

import psutil


class Usage(NamedTuple):
    status: int
    seconds: float
    peak_gb: float  # resident memory, summed over the processes and sampled ten times a second


def watch(command: Sequence[str], **popen: Any) -> Usage:
    """Run a command to its end, and return what it used."""
    started = monotonic()
    peak = 0
    with subprocess.Popen(command, **popen) as child, ThreadPoolExecutor(1) as pool:
        process = psutil.Process(child.pid)
        status = pool.submit(child.wait)  # in a thread, so that its end is seen at once
        while not wait([status], timeout=0.1).done:
            with suppress(psutil.Error):  # a worker can end between the listing and the reading
                family = [process, *process.children(recursive=True)]
                resident = sum(member.memory_info().rss for member in family)
                peak = max(peak, resident)
        return Usage(status.result(), monotonic() - started, peak / 1e9)


if __name__ == "__main__":
    usage = watch([sys.executable, "-m", *sys.argv[1:]])
    print(f"{usage.seconds:.0f} s, peak {usage.peak_gb:.2f} GB", file=sys.stderr)
    sys.exit(usage.status)
