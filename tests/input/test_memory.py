"""The refusal of a fit that can't have its memory, under each kind of limit."""

import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from jitsne import TSNE
from jitsne._affinities import AffinitySettings
from jitsne._input import checked_input
from jitsne._input.memory import check_memory, explaining_memory_errors, remedy_for_fit
from jitsne._neighbors import Distinct
from jitsne._runtime import memory_limits

MB = 10**6
V1 = "40 36 0:36 {} /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory\n"
V2 = "46 36 0:42 {} /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n"
V1_UNSET = 2**63 - 4096


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Makes up a machine of 8 GB, with these cgroups and this many kB of swap."""
    monkeypatch.setattr(memory_limits, "_ROOT", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=8e9))

    def write(groups, mounts, limits, swap=0):
        files = {f"sys/fs/cgroup/{name}": value for name, value in limits.items()}
        files["proc/self/cgroup"], files["proc/self/mountinfo"] = groups, mounts
        files["proc/meminfo"] = f"MemTotal: 7812500 kB\nSwapTotal:    {swap} kB"
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


def ask_for(size):
    check_memory(size // 1600, 100, False)


# Each of these allows 500 MB.
LIMITED = {
    "v2 container": ("0::/", V2.format("/"), {"memory.max": 500 * MB}),
    "v2 enclosing group": (
        "0::/job/step/task",
        V2.format("/"),
        {
            "job/memory.max": 500 * MB,
            "job/step/memory.max": 900 * MB,
            "job/step/task/memory.max": "max",
            "other/memory.max": 100 * MB,
        },
    ),
    "v2 with swap": (
        "0::/job",
        V2.format("/"),
        {"job/memory.max": 300 * MB, "job/memory.swap.max": 200 * MB},
        10**7,
    ),
    "v2 with all the swap": ("0::/", V2.format("/"), {"memory.max": 244 * MB}, 250_000),
    "v1 container": (
        "5:cpu:/\n4:memory:/docker/abc\n0::/",
        V1.format("/docker/abc") + V2.format("/"),
        {"memory/memory.limit_in_bytes": 500 * MB},
    ),
    "v1 enclosing group": (
        "4:cpu,memory:/job/step",
        V1.format("/"),
        {
            "memory/job/step/memory.limit_in_bytes": V1_UNSET,
            "memory/job/step/memory.stat": "rss 5\nhierarchical_memory_limit 500000000",
        },
    ),
    "v1 with swap": (
        "4:memory:/",
        V1.format("/"),
        {
            "memory/memory.limit_in_bytes": 250 * MB,
            "memory/memory.stat": f"hierarchical_memsw_limit {500 * MB}",
        },
        10**7,
    ),
}


@pytest.mark.parametrize("kind", LIMITED)
def test_a_cgroup_refuses_only_what_is_beyond_its_limit(kind, system):
    system(*LIMITED[kind])
    ask_for(499 * MB)
    with pytest.raises(ValueError, match=r"501 MB .*cgroup\) is 500 MB. Lower the"):
        ask_for(501 * MB)


UNLIMITED = {
    "no files": None,
    "v2 unset": ("0::/", V2.format("/"), {"memory.max": "max"}),
    "v1 unset": (
        "4:memory:/",
        V1.format("/"),
        {"memory/memory.limit_in_bytes": V1_UNSET},
    ),
    "another group's mount": ("0::/mine", V2.format("/other"), {"memory.max": MB}),
    "outside the namespace": ("0::/../mine", V2.format("/"), {"memory.max": MB}),
    "garbage": ("?\n0::/", "- cgroup2\n" + V2.format("/"), {"memory.max": "-1"}),
}


@pytest.mark.parametrize("kind", UNLIMITED)
def test_without_a_cgroup_limit_the_machine_is_the_limit(kind, system):
    if UNLIMITED[kind]:
        system(*UNLIMITED[kind])
    ask_for(7900 * MB)
    with pytest.raises(ValueError, match=r"1\.5 TB .* this machine has 8 GB"):
        ask_for(1_500_000 * MB)


@contextmanager
def leaving(spare, name, field):
    """Lowers a ulimit of this process to `spare` bytes above its present use."""
    process, kind = psutil.Process(), getattr(psutil, name)
    soft, hard = process.rlimit(kind)
    process.rlimit(kind, (getattr(process.memory_info(), field) + spare, hard))
    try:
        yield
    finally:
        process.rlimit(kind, (soft, hard))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these")
@pytest.mark.parametrize("limit", [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit_refuses_only_what_is_beyond_the_room_it_leaves(limit):
    with leaving(400 * MB, *limit):
        ask_for(350 * MB)
        with pytest.raises(ValueError, match=rf"{limit[0]}.* leaves \d+ MB"):
            ask_for(450 * MB)


def test_a_small_fit_is_tried_under_any_limit_and_a_large_one_is_not(system):
    system("0::/", V2.format("/"), {"memory.max": 1000})
    X = np.random.default_rng(0).normal(size=(2000, 3))
    assert TSNE(max_iter=250).fit_transform(X[:40]).shape == (40, 2)
    with pytest.raises(ValueError, match=r'96 MB .* is 1 kB. Use method="auto"'):
        TSNE(method="exact").fit(X)


@pytest.mark.parametrize(
    ("is_exact", "remedy"), [(False, "Lower the perplexity"), (True, 'method="auto"')]
)
def test_running_out_of_memory_names_the_remedy(is_exact, remedy):
    with (
        pytest.raises(MemoryError, match=f"Unable to allocate.*{remedy}.*transform"),
        explaining_memory_errors(remedy_for_fit(is_exact)),
    ):
        np.empty(2**60, np.uint8)


def test_the_input_counts_unless_it_is_in_a_file(system, tmp_path):
    system("0::/", V2.format("/"), {"memory.max": 90 * MB})
    np.save(tmp_path / "X.npy", np.zeros((150_000, 50), np.float32))

    def settings(mode):
        X = np.load(tmp_path / "X.npy", mmap_mode=mode)
        return AffinitySettings.of(
            Distinct.whole(checked_input(X)), 30, "auto", is_for_map=True
        )

    assert settings("r").kept == 31
    with pytest.raises(ValueError, match="150,000 rows needs at least 104 MB"):
        settings(None)
