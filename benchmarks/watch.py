"""The wall-clock time and the peak memory of a command and all of its workers.

python -m benchmarks.watch lmcompare run baselines/full.toml
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from statistics import median
from time import monotonic
from typing import Any, NamedTuple

import psutil


class Usage(NamedTuple):
    status: int
    seconds: float
    peak_gb: float  # resident memory, summed over the processes and sampled ten times a second
    #: Of the command, and of those of its workers that it waited for. It is 0 on Windows.
    cpu_seconds: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_gb:.2f} GB"


def watch(command: Sequence[str], **popen: Any) -> Usage:
    """Run a command to its end, and return what it used."""
    started = monotonic()
    cpu_before = _childrens_cpu_seconds()
    peak = 0
    with subprocess.Popen(command, **popen) as child, ThreadPoolExecutor(1) as pool:
        process = psutil.Process(child.pid)
        status = pool.submit(child.wait)  # in a thread, so that its end is seen at once
        while not wait([status], timeout=0.1).done:
            with suppress(psutil.Error):  # a worker can end between the listing and the reading
                family = [process, *process.children(recursive=True)]
                resident = sum(member.memory_info().rss for member in family)
                peak = max(peak, resident)
        cpu_seconds = _childrens_cpu_seconds() - cpu_before
        return Usage(status.result(), monotonic() - started, peak / 1e9, cpu_seconds)


def _childrens_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(command: Sequence[object], scratch: str | Path) -> Usage:
    """Watch a command that works in `scratch` and keeps its cache there. Stop if it fails."""
    arguments = [str(argument) for argument in command]
    environment = os.environ | {"LMCOMPARE_CACHE": str(scratch)}
    log = Path(scratch, "log")
    with log.open("wb") as stream:
        usage = watch(arguments, cwd=scratch, env=environment, stdout=stream, stderr=stream)
    if usage.status:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{log.read_text(encoding='utf-8')}")
    return usage


def typical(usages: Sequence[Usage]) -> Usage:
    """Return the median times with the highest peak."""
    seconds = median(usage.seconds for usage in usages)
    cpu_seconds = median(usage.cpu_seconds for usage in usages)
    peak_gb = max(usage.peak_gb for usage in usages)
    return Usage(0, seconds, peak_gb, cpu_seconds)


if __name__ == "__main__":
    usage = watch([sys.executable, "-m", *sys.argv[1:]])
    print(f"{usage.seconds:.0f} s, peak {usage.peak_gb:.2f} GB", file=sys.stderr)
    sys.exit(usage.status)
