"""Predicts a fit's time on more cores than there are, from its measured chunks.

A fit is a line of jobs with serial code between them, and each job's chunks may run
side by side. The replay deals them out in order, with the measured costs of doing so.
It knows nothing of the caches and the memory that real cores share, nor of the time to
wake a helper that has slept through a long serial stretch.
"""

import ctypes
import heapq
import time
from contextlib import closing
from typing import NamedTuple
from unittest import mock

import numpy as np

from jitsne import TSNE
from jitsne._runtime import threads
from jitsne._runtime.jit import kernel
from jitsne._runtime.simd import span_of
from jitsne._runtime.stages import Stage

# The seconds in which a cache line passes between cores, if two near ones measure less.
_LEAST_HANDING = 1e-7
_RUNNER = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_int64] * 3)


@kernel
def _nothing(chunk):
    span_of(chunk)


@kernel
def _busy(rounds, out, chunk):
    start, _ = span_of(chunk)
    state = np.uint64(start)
    for _ in range(rounds):
        state = state * state + np.uint64(1)
    out[16 * chunk[3]] = state


def _chunk_seconds(stage: Stage) -> np.ndarray:
    run, address = _RUNNER(int(stage.record[0])), stage.address
    times = [time.perf_counter()]
    for number in range(stage.chunks):
        run(address, number, 0)
        times.append(time.perf_counter())
    return np.diff(times)


class Alone(threads.Threads):
    """Cuts the work as for `count` threads, and does it all on one."""

    def play(self, stages):
        threads.SERIAL.play(stages)

    def map(self, task, size, chunk, report=None):
        return threads.SERIAL.map(task, size, chunk, report)

    def fit(self, X) -> None:
        with mock.patch.object(threads, "Threads", return_value=self):
            TSNE(random_state=0).fit(X)


class Recording(Alone):
    """The seconds of each chunk of one fit, and those between its jobs."""

    def __init__(self, X, count: int):
        super().__init__(count)
        self.stages, self.python_jobs, self._in_jobs = [], [], 0.0
        self.plays = 0
        self._stopwatch = np.median(_chunk_seconds(Stage(_nothing, 1000, 1)))
        start = time.perf_counter()
        self.fit(X)
        self.serial = time.perf_counter() - start - self._in_jobs
        self.total = self.serial + sum(map(np.sum, self.stages + self.python_jobs))

    def play(self, stages):
        self.plays += 1
        start = time.perf_counter()
        self.stages += [(_chunk_seconds(s) - self._stopwatch).clip(0) for s in stages]
        self._in_jobs += time.perf_counter() - start

    def map(self, task, size, chunk, report=None):
        times = [time.perf_counter()]
        results = super().map(
            task, size, chunk, lambda _: times.append(time.perf_counter())
        )
        self.python_jobs.append(np.diff(times))
        self._in_jobs += times[-1] - times[0]
        return results


class Costs(NamedTuple):
    """The seconds that handing out takes, when two threads compete for the work."""

    chunk: float
    stage: float
    play: float
    python_job: float

    @classmethod
    def measure(cls) -> "Costs":
        def median(work) -> float:
            times = [time.perf_counter()]
            for _ in range(51):
                work()
                times.append(time.perf_counter())
            return float(np.median(np.diff(times)))

        # Each chunk takes a microsecond or so, lest one thread should take them all.
        long, short = (Stage(_busy, n, 1, 1000, np.zeros(32, int)) for n in (2000, 2))
        own = median(lambda: threads.SERIAL.play([long])) / 2000
        with closing(threads.Threads(2)) as pool:
            return cls(
                max(median(lambda: pool.play([long])) / 1000 - own, _LEAST_HANDING),
                max(median(lambda: pool.play([short] * 500)) / 500 - own, 0),
                median(lambda: pool.play([short])),
                median(lambda: pool.map(lambda *_: time.sleep(1e-4), 2, 1)),
            )


def _span(chunks: np.ndarray, cores: int, handing: float) -> float:
    """The free core takes the next chunk, and only one can be taking at a time."""
    free, taken = [0.0] * cores, 0.0
    for seconds in chunks.tolist():
        taken = max(taken, free[0]) + handing
        heapq.heapreplace(free, taken + seconds)
    return max(free)


def predicted_gain(recording: Recording, costs: Costs, locked_share: float) -> float:
    """Over one core. `locked_share` of the Python jobs holds the GIL, and is serial."""
    cores, stages, jobs = recording.count, recording.stages, recording.python_jobs
    shared = recording.serial + recording.plays * costs.play
    shared += sum(_span(chunks, cores, costs.chunk) + costs.stage for chunks in stages)
    for chunks in jobs:
        shared += locked_share * chunks.sum() + costs.python_job * (len(chunks) > 1)
        shared += _span((1 - locked_share) * chunks, cores, 0.0)
    return recording.total / shared
