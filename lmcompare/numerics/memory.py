"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


class _Layout(NamedTuple):
    folder: str
    limit: str
    usage: str
    file_cache: tuple[str, str]  # entries of memory.stat: counted as in use, but given up on demand


_VERSION_1 = _Layout(
    "memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)
_VERSION_2 = _Layout("", "memory.max", "memory.current", ("active_file", "inactive_file"))


def available_memory() -> float:
    """Free bytes, or less if a container, SLURM or systemd has set a limit."""
    room = [float(psutil.virtual_memory().available)]
    for folder, layout in _control_groups():
        with suppress(OSError, ValueError):  # no such file, or a limit of "max"
            room.append(int((folder / layout.limit).read_text()) - _in_use(folder, layout))
    return max(0.0, float(min(room)))


def _control_groups() -> Iterator[tuple[Path, _Layout]]:
    """This process's groups and all above them: SLURM limits the job, and a container sees its own as the root."""
    try:
        lines = _MEMBERSHIP.read_text(errors="surrogateescape").splitlines()
    except OSError:  # not Linux
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        layout = _VERSION_1 if controllers else _VERSION_2
        group = PurePosixPath(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            yield _MOUNT / layout.folder / ancestor, layout


def _in_use(folder: Path, layout: _Layout) -> int:
    used = 0
    with suppress(OSError, ValueError):
        used = int((folder / layout.usage).read_text())
        statistics = dict(
            line.split() for line in (folder / "memory.stat").read_text().splitlines()
        )
        used -= sum(int(statistics.get(name, 0)) for name in layout.file_cache)
    return max(0, used)
