"""The one place for threads.

Work is cut into chunks that depend on the data alone, and results come back in
chunk order, so a map is the same bit for bit on any number of threads. Each fit
makes its own pool, so a forked child inherits no dead one.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")
Report = Callable[[float], None]


def thread_count(n_jobs: int | None) -> int:
    """How many threads `n_jobs` asks for, at most one for each usable core."""
    cores = joblib.cpu_count()
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        n_jobs = int(limit) if limit.isdecimal() and int(limit) > 0 else cores
    if n_jobs == 0:
        raise ValueError("n_jobs=0 asks for no thread. Pass None for every core.")
    return int(max(cores + 1 + n_jobs, 1) if n_jobs < 0 else min(n_jobs, cores))


class Threads:
    """Runs a task over chunks of a range, on `count` threads with the caller's."""

    def __init__(self, count: int = 1, pool: ThreadPoolExecutor | None = None):
        self.count = count
        self._pool = pool

    def map(
        self,
        task: Callable[[int, int], Result],
        size: int,
        chunk: int,
        report: Report | None = None,
    ) -> list[Result]:
        """Return `task(start, stop)` for each chunk of `range(size)`, in order.

        `report` hears the share done, on the calling thread. An error or an
        interrupt waits for the chunks that are running, and drops the others.
        """
        chunk = max(chunk, 1)
        results: list[Any] = [None] * -(-size // chunk)
        waiting = list(range(len(results)))[::-1]

        def drain(report: Report | None) -> None:
            try:
                while True:
                    try:
                        index = waiting.pop()
                    except IndexError:
                        return
                    stop = min((index + 1) * chunk, size)
                    results[index] = task(index * chunk, stop)
                    if report:
                        report(stop / size)
            finally:
                waiting.clear()

        helpers = []
        if self._pool:
            n_helpers = min(self.count, len(results)) - 1
            helpers = [self._pool.submit(drain, None) for _ in range(n_helpers)]
        drain(report)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    def run(
        self, kernel: Callable[..., Result], size: int, chunk: int, *arguments: Any
    ) -> list[Result]:
        """`map` for a kernel whose last two arguments are its range."""
        if size <= chunk:
            return [kernel(*arguments, 0, size)]
        return self.map(lambda *span: kernel(*arguments, *span), size, chunk)


SERIAL = Threads()


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any fit runs: its sums vary with the count.

    The limit is process-wide, and overlapping limits would restore each other's
    values, so all fits share one and the last to end lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._limit = threadpool_limits(1, user_api="blas")
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limit.restore_original_limits()

    def renew_lock(self) -> None:
        """A forked child may have copied the lock while another thread held it."""
        self._lock = threading.Lock()


_single_threaded_blas = _SingleThreadedBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_single_threaded_blas.renew_lock)


@contextmanager
def start_threads(n_jobs: int | None) -> Iterator[Threads]:
    """The threads of one fit. They end with it."""
    count = thread_count(n_jobs)
    with _single_threaded_blas, ThreadPoolExecutor(count, "jitsne") as pool:
        yield Threads(count, pool)
