"""The limits that Linux's control groups set on this process, as in a container or a batch job.

A group is bound by every group above it, and each version of cgroups has its own file names.
"""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

_PROCESS = Path("/proc/self")


def cpu_quotas() -> Iterator[float]:
    """In cores, from each group that has one."""
    for folder in _folders(_PROCESS, "cpu"):
        quota_and_period = _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota_and_period) == 2:
            yield quota_and_period[0] / quota_and_period[1]


def memory_limits() -> Iterator[int]:
    """In bytes, from each group that has one."""
    for folder in _folders(_PROCESS, "memory"):
        yield from _numbers(folder, "memory.max", "memory.limit_in_bytes")


@functools.cache  # a host may have thousands of mounts, and every large call asks
def _folders(process: Path, controller: str) -> list[Path]:
    """Those of the process's group and of the groups above it, as far as they are mounted."""
    groups = {}  # by the type of the file system, which tells the version
    for line in _read(process / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = Path(group)
        elif controller in controllers.split(","):
            groups["cgroup"] = Path(group)
    folders: list[Path] = []
    for line in _read(process / "mountinfo").split("\n"):
        if " - cgroup" in line:
            _, _, _, top, mount_point, *_, kind, _, options = line.split(" ")
            holds_controller = kind == "cgroup2" or controller in options.split(",")
            if kind in groups and holds_controller and groups[kind].is_relative_to(top):
                own = groups[kind].relative_to(top)
                folders += (mount_point / level for level in (own, *own.parents))
    return folders


def _numbers(folder: Path, *names: str) -> list[int]:
    """Those in the files that exist, without "max" and -1, which mean no limit."""
    return [
        int(word) for name in names for word in _read(folder / name).split() if word.isdecimal()
    ]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:  # another system, another version, or a controller that is off
        return ""
