"""Wall-clock time and peak memory of a command and all of its workers.

python -m benchmarks.watch lmcompare run baselines/full.toml
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, NamedTuple

import psutil


class Usage(NamedTuple):
    status: int
    seconds: float
    peak_gb: float  # resident memory, summed over the processes and sampled ten times a second


def watch(command: Sequence[str], **popen: Any) -> Usage:
    started, peak = monotonic(), 0
    process = psutil.Popen(command, **popen)
    while process.poll() is None:
        with suppress(psutil.Error):  # a worker can end between the listing and the reading
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        sleep(0.1)
    return Usage(process.returncode, monotonic() - started, peak / 1e9)


if __name__ == "__main__":
    usage = watch([sys.executable, "-m", *sys.argv[1:]])
    print(f"{usage.seconds:.0f} s, peak {usage.peak_gb:.2f} GB", file=sys.stderr)
    sys.exit(usage.status)
