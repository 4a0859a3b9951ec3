"""How much memory this process may have: the machine's, a container's, or a ulimit."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

# The folder that holds Linux's /proc and /sys.
_ROOT = Path("/")


class Limit(NamedTuple):
    size: float  # In bytes, or infinite where the limit is not set.
    wording: str  # Names the limit, as the words before its size in a sentence.


def tightest_limit(held: int = 0) -> Limit:
    """For a task that includes `held` bytes which the process has already."""
    return min(
        Limit(psutil.virtual_memory().total, "this machine has"),
        Limit(_cgroup_limit(), "the limit of this container or job (its cgroup) is"),
        *(Limit(size + held, wording) for size, wording in _resource_limits()),
        key=lambda limit: limit.size,
    )


def _resource_limits() -> Iterator[Limit]:
    """What each ulimit leaves beyond the memory that the process holds already."""
    # Windows has no such limits, and macOS does not hold a process to them.
    if sys.platform == "linux":
        with suppress(OSError, psutil.Error):  # A sandbox may hide /proc.
            process = psutil.Process()
            held = process.memory_info()
            for kind, used, name in [
                (psutil.RLIMIT_AS, held.vms, "address space (RLIMIT_AS, ulimit -v)"),
                (psutil.RLIMIT_DATA, held.data, "data (RLIMIT_DATA, ulimit -d)"),
            ]:
                allowed = process.rlimit(kind)[0]
                if allowed > 0:  # A limit that is not set reads as -1.
                    yield Limit(max(allowed - used, 0), f"the limit on {name} leaves")


def _text(path: Path) -> str:
    """A file's content, which is empty if the file can't be read."""
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def _number(path: Path, label: str = "") -> float:
    """The number that follows `label` at the start of a line, or else infinity."""
    found = re.search(rf"^{label}\s*(\d+)", _text(path), re.MULTILINE)
    return int(found[1]) if found else math.inf


def _cgroup_limit() -> float:
    """The most that the process's cgroup may hold, in memory and swap together.

    Its present use is not subtracted, since much of that is cached files, which the
    system drops when memory is short.
    """
    memory = both = math.inf
    swap = 1024 * _number(_ROOT / "proc/meminfo", "SwapTotal:")
    swap = swap if math.isfinite(swap) else 0
    for mount, group in _cgroups():
        # In version 2 of cgroups, each enclosing group has its own limit.
        for folder in (mount / level for level in (group, *group.parents)):
            memory = min(memory, _number(folder / "memory.max"))
            swap = min(swap, _number(folder / "memory.swap.max"))
        # In version 1, the statistics give the lowest limit of the enclosing groups.
        folder, stat = mount / group, mount / group / "memory.stat"
        own = _number(folder / "memory.limit_in_bytes")
        memory = min(memory, own, _number(stat, "hierarchical_memory_limit"))
        both = min(both, _number(stat, "hierarchical_memsw_limit"))
    return min(memory + swap, both)


def _cgroups() -> Iterator[tuple[Path, PurePosixPath]]:
    """Each mount that may limit memory, and the path of this process's group in it."""
    groups = _text(_ROOT / "proc/self/cgroup")
    mounts = _text(_ROOT / "proc/self/mountinfo")
    # How each version marks its line in those two files.
    for controllers, filesystem in [
        ("", "cgroup2 "),
        (r"[^:\n]*\bmemory\b[^:\n]*", r"cgroup \S+ \S*\bmemory\b"),
    ]:
        member = re.search(rf"^\d+:{controllers}:(/.*)", groups, re.MULTILINE)
        if member is None:
            continue
        group = PurePosixPath(member[1])
        # A container mounts only a branch of the tree of groups, which begins at `top`.
        pattern = rf"^\S+ \S+ \S+ (\S+) /(\S*) .* - {filesystem}"
        for top, mount in re.findall(pattern, mounts, re.MULTILINE):
            if group.is_relative_to(top) and ".." not in group.parts:
                yield _ROOT / mount, group.relative_to(top)
