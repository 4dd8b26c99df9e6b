"""How much memory the process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


class _GroupFiles(NamedTuple):
    """Where one version of Linux's control groups keeps a group's limit and usage."""

    folder: str
    limit: str
    usage: str
    #: These entries of memory.stat are counted as in use, but are given up on demand.
    file_cache: tuple[str, str]


_VERSION_1 = _GroupFiles(
    folder="memory",
    limit="memory.limit_in_bytes",
    usage="memory.usage_in_bytes",
    file_cache=("total_active_file", "total_inactive_file"),
)
_VERSION_2 = _GroupFiles(
    folder="",
    limit="memory.max",
    usage="memory.current",
    file_cache=("active_file", "inactive_file"),
)


def available_memory() -> float:
    """Return the free bytes, or fewer if a container, SLURM or systemd has set a limit."""
    room = float(psutil.virtual_memory().available)
    for folder, files in _control_groups():
        with suppress(OSError, ValueError):  # There is no such file, or the limit is "max".
            limit = int((folder / files.limit).read_text(encoding="utf-8"))
            room = min(room, limit - _in_use(folder, files))
    return max(0.0, float(room))


def _control_groups() -> Iterator[tuple[Path, _GroupFiles]]:
    """Yield this process's control groups, and all the groups above them.

    SLURM sets its limit on the whole job, and a container sees its own group as the root.
    """
    try:
        lines = _MEMBERSHIP.read_text(encoding="utf-8", errors="surrogateescape").splitlines()
    except OSError:  # not Linux
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files = _VERSION_1 if controllers else _VERSION_2
        group = PurePosixPath(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            yield _MOUNT / files.folder / ancestor, files


def _in_use(folder: Path, files: _GroupFiles) -> int:
    """Return the bytes that a control group uses, less its cache of files."""
    used = 0
    with suppress(OSError, ValueError):
        used = int((folder / files.usage).read_text(encoding="utf-8"))
        lines = (folder / "memory.stat").read_text(encoding="utf-8").splitlines()
        statistics = dict(line.split() for line in lines)
        used -= sum(int(statistics.get(name, 0)) for name in files.file_cache)
    return max(0, used)
