"""The one place for threads.

Work is cut into chunks that depend on the data alone, and results come back in
chunk order, so a map is the same bit for bit on any number of threads. Each fit
makes its own pool, so a forked child never waits on its parent's threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import joblib
import numpy as np

from .jit import kernel, require_compiler
from .simd import reread
from .types import Integers

# How often a waiting thread polls before it sleeps, which takes a millisecond or two.
# With fewer polls, threads fall asleep between jobs and are slow to wake. With more,
# idle threads waste processor time.
_SPINS = 100_000

Result = TypeVar("Result")
# A progress callback, which receives the share of the work done, from 0 to 1.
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


@kernel
def _changes_soon(counter: Integers, value: int) -> bool:
    """Poll without the GIL, and say whether `counter[0]` stopped being `value`."""
    for _ in range(_SPINS):  # noqa: SIM110 (numba compiles no generator)
        if reread(counter) != value:
            return True
    return False


class _Counter:
    """A count whose change threads can wait for, by polling and then by sleeping.

    An iteration hands out work every millisecond or so. Waking a sleeping thread can
    take as long, above all in a virtual machine.
    """

    def __init__(self) -> None:
        self._cell = np.zeros(1, np.int64)
        self._changed = threading.Condition(threading.Lock())
        self.value = 0

    def add(self, amount: int) -> None:
        with self._changed:
            self._cell[0] = self.value = self.value + amount
            self._changed.notify_all()

    def wait_for_change(self, value: int) -> None:
        if not _changes_soon(self._cell, value):
            with self._changed:
                self._changed.wait_for(lambda: self.value != value)


class _Job:
    """The chunks of one `map`, which any thread may take."""

    def __init__(self, task: Callable[[int, int], Any], size: int, chunk: int):
        self._task, self._size, self._chunk = task, size, chunk
        self.results: list[Any] = [None] * -(-size // chunk)
        self.waiting = deque(range(len(self.results)))
        self.error: BaseException | None = None

    def drain(self, report: Report | None = None) -> None:
        while True:
            try:
                index = self.waiting.popleft()
            except IndexError:
                return
            stop = min((index + 1) * self._chunk, self._size)
            self.results[index] = self._task(index * self._chunk, stop)
            if report:
                report(stop / self._size)


class Threads:
    """Runs a task over chunks of a range, on `count` threads including the caller."""

    def __init__(self, count: int = 1):
        self.count = count
        self._helpers: list[tuple[threading.Thread, threading.Event]] = []
        self._job: _Job | None = None
        self._closed = False
        self._posted, self._busy = _Counter(), _Counter()

    def _help(self, has_begun: threading.Event) -> None:
        has_begun.set()
        while True:
            seen = self._posted.value
            if self._closed:
                return
            self._join_job()
            self._posted.wait_for_change(seen)

    def _join_job(self) -> None:
        job = self._job
        if job is None or not job.waiting:
            return
        self._busy.add(1)
        try:
            job.drain()
        except BaseException as error:
            job.error = error
            job.waiting.clear()
        self._busy.add(-1)

    def close(self) -> None:
        self._closed = True
        self._posted.add(1)
        for helper, has_begun in self._helpers:
            # Ctrl-C may have come while a helper was being started, or just before.
            if has_begun.wait(timeout=1):
                helper.join()

    def _add_helper(self) -> None:
        has_begun = threading.Event()
        helper = threading.Thread(None, self._help, "jitsne", [has_begun], daemon=True)
        self._helpers.append((helper, has_begun))
        helper.start()

    def map(
        self,
        task: Callable[[int, int], Result],
        size: int,
        chunk: int,
        report: Report | None = None,
    ) -> list[Result]:
        """Return `task(start, stop)` for each chunk of `range(size)`, in order.

        `report` is called on the calling thread with the share done. After an error or
        an interrupt, the running chunks finish and the others are dropped.
        """
        job = _Job(task, size, max(chunk, 1))
        wanted = min(self.count, len(job.results)) - 1
        if wanted <= 0:
            job.drain(report)
            return job.results
        try:
            self._job = job
            self._posted.add(1)
            while len(self._helpers) < wanted:
                self._add_helper()
            job.drain(report)
        finally:
            job.waiting.clear()
            self._job = None
            while busy := self._busy.value:
                self._busy.wait_for_change(busy)
        if job.error:
            raise job.error
        return job.results

    def run(
        self, kernel: Callable[..., Result], size: int, chunk: int, *arguments: Any
    ) -> list[Result]:
        """`map` for a kernel whose last two arguments are its range."""
        if size <= chunk:
            return [kernel(*arguments, 0, size)]
        return self.map(lambda *span: kernel(*arguments, *span), size, chunk)


# A pool that runs every task on the calling thread.
SERIAL = Threads()


@contextmanager
def start_threads(n_jobs: int | None) -> Iterator[Threads]:
    """The thread pool for one fit. Its threads stop when the block ends."""
    require_compiler()
    with closing(Threads(thread_count(n_jobs))) as threads:
        yield threads
