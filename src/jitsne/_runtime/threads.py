"""The one place for threads.

Where chunks affect rounding they depend on the data alone, and results come back in
chunk order, so a map is the same bit for bit on any number of threads. Each fit
makes its own pool, so a forked child never waits on its parent's threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import joblib

from .jit import require_compiler
from .stages import (
    BUSY_HELPERS,
    HAS_FAILED,
    IS_ABANDONED,
    IS_RUNNING,
    MOST_STAGES,
    WAKEUPS,
    Stage,
    chunk_count,
    new_board,
    post,
    serve,
)
from .types import Integers

# The calling thread returns to Python this often, so that Ctrl-C is noticed.
_SECONDS_BETWEEN_SIGNALS = 0.1
# The chunks of `map` for each thread, and the fewest rows in one. Each chunk holds the
# GIL for a while, so they must be few. Both are guesses.
_CHUNKS_PER_THREAD, _SHORTEST_CHUNK = 6, 256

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


class _Job:
    """The chunks of one `map`, which any thread may take."""

    def __init__(self, task: Callable[[int, int], Any], size: int, chunk: int):
        self._task, self._size, self._chunk = task, size, chunk
        self.results: list[Any] = [None] * chunk_count(size, chunk)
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
    """Shares work among `count` threads, of which the caller is one.

    `play` runs compiled stages, and `map` runs a Python function. One thread at a time
    may call them, unless `count` is 1.
    """

    def __init__(self, count: int = 1):
        self.count = count
        self._helpers: list[tuple[threading.Thread, threading.Event]] = []
        self._board = new_board()
        self._playing: Sequence[Stage] = ()
        self._job: _Job | None = None
        self._closed = False
        # Ctrl-C can come between a Condition's locking and the start of its `with`
        # block, which would leave it locked. The plain lock has no such gap.
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._sleepers = 0

    def even_chunk(self, size: int) -> int:
        """The longest chunk of `map` that gives these threads an even share.

        Use it only where the map doesn't depend on the chunks.
        """
        return max(chunk_count(size, _CHUNKS_PER_THREAD * self.count), _SHORTEST_CHUNK)

    def _add(self, cell: int, amount: int) -> None:
        with self._lock:
            self._board[cell] += amount
            self._changed.notify_all()

    def _wait_for_change(self, worker: int, cell: int, value: int) -> None:
        """Serve the board, and sleep only when it has stood idle for a while.

        Waking a thread can take as long as an iteration.
        """
        if not serve(self._board, worker, cell, value):
            with self._lock:
                self._sleepers += 1
                try:
                    self._changed.wait_for(lambda: self._board[cell] != value)
                finally:
                    self._sleepers -= 1

    def _help(self, worker: int, has_begun: threading.Event) -> None:
        has_begun.set()
        while True:
            seen = int(self._board[WAKEUPS])
            if self._closed:
                return
            self._join_job()
            self._wait_for_change(worker, WAKEUPS, seen)

    def _join_job(self) -> None:
        job = self._job
        if job is None or not job.waiting:
            return
        self._add(BUSY_HELPERS, 1)
        try:
            job.drain()
        except BaseException as error:
            job.error = error
            job.waiting.clear()
        self._add(BUSY_HELPERS, -1)

    def close(self) -> None:
        self._closed = True
        self._add(WAKEUPS, 1)
        for helper, has_begun in self._helpers:
            # Ctrl-C may have come while a helper was being started, or just before.
            if has_begun.wait(timeout=1):
                helper.join()

    def _start_helpers(self, chunks: int) -> None:
        """Start helpers until there is a thread for each chunk, or `count` of them."""
        while len(self._helpers) + 1 < min(self.count, chunks):
            has_begun = threading.Event()
            arguments = len(self._helpers) + 1, has_begun
            helper = threading.Thread(
                None, self._help, "jitsne", arguments, daemon=True
            )
            self._helpers.append((helper, has_begun))
            helper.start()

    def play(self, stages: Sequence[Stage]) -> None:
        """Run the stages in order. Each begins when the one before it has ended."""
        for first in range(0, len(stages), MOST_STAGES):
            some = stages[first : first + MOST_STAGES]
            if self.count == 1:
                self._play_on(new_board(len(some)), some)
                continue
            # Should a second interrupt cut the wait short, this keeps the arrays alive.
            self._playing = some
            if len(self._helpers) + 1 < self.count:
                self._start_helpers(max(stage.chunks for stage in some))
            self._play_on(self._board, some)
            self._playing = ()

    def _play_on(self, board: Integers, stages: Sequence[Stage]) -> None:
        try:
            post(board, stages)
            has_ended = False
            while not has_ended:
                if self._sleepers:
                    self._add(WAKEUPS, 1)
                has_ended = serve(board, 0, IS_RUNNING, 1, _SECONDS_BETWEEN_SIGNALS)
        finally:
            board[IS_ABANDONED] = 1
            while board[IS_RUNNING]:
                serve(board, 0, IS_RUNNING, 1)
        if board[HAS_FAILED]:
            names = ", ".join(sorted({stage.kernel.__name__ for stage in stages}))
            raise RuntimeError(f"One of the kernels {names} raised an exception.")

    def run(
        self, kernel: Callable[..., None], size: int, chunk: int, *arguments: Any
    ) -> None:
        """Play one `Stage`, which takes the same arguments."""
        self.play([Stage(kernel, size, chunk, *arguments)])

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
        if min(self.count, len(job.results)) <= 1:
            job.drain(report)
            return job.results
        try:
            self._job = job
            self._add(WAKEUPS, 1)
            self._start_helpers(len(job.results))
            job.drain(report)
        finally:
            job.waiting.clear()
            self._job = None
            while busy := int(self._board[BUSY_HELPERS]):
                self._wait_for_change(0, BUSY_HELPERS, busy)
        if job.error:
            raise job.error
        return job.results


class Backlog:
    """A queue of stages, which then run with no return to Python between them.

    Call `flush` before Python reads or writes any array of theirs.
    """

    def __init__(self, threads: Threads):
        self.threads = threads
        self._stages: list[Stage] = []

    def add(self, *stages: Stage) -> None:
        self._stages += stages

    def flush(self) -> None:
        stages, self._stages = self._stages, []
        self.threads.play(stages)


# A pool that runs every task on the calling thread.
SERIAL = Threads()


@contextmanager
def start_threads(n_jobs: int | None) -> Iterator[Threads]:
    """The thread pool for one fit. Its threads stop when the block ends."""
    require_compiler()
    with closing(Threads(thread_count(n_jobs))) as threads:
        yield threads
