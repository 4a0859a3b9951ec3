"""The stages of a default fit, as functions that can be timed one by one."""

import time
from collections.abc import Callable

import numpy as np

from jitsne import TSNE
from jitsne._affinities import conditional_affinities, symmetrize
from jitsne._estimator.parameters import resolve
from jitsne._input import checked_input
from jitsne._neighbors import find_neighbors
from jitsne._pipeline import embed, initial_map
from jitsne._reporting import Reporter
from jitsne._runtime.threads import Threads

STAGES = ("initial map", "neighbours", "affinities", "optimiser")


def stages(X, threads: Threads, **parameters) -> dict[str, Callable[[], object]]:
    """Each stage uses the results of those before it, so call them in order."""
    tsne, results = TSNE(**parameters), {}
    data = checked_input(X, tsne.metric, tsne.metric_params)
    settings = resolve(tsne, data)
    perplexities, k, search, _ = settings.affinities

    def start():
        results["start"] = initial_map(
            data, settings, np.random.RandomState(0), threads
        )

    def neighbors():
        results["neighbors"] = find_neighbors(data, k, search, 0, threads)
        return results["neighbors"]

    def affinities():
        rows = conditional_affinities(results["neighbors"], perplexities, threads)
        results["P"] = symmetrize(rows, threads)

    def optimiser():
        reporter = Reporter(X.shape[0])
        return embed(results["P"], results["start"], settings, threads, reporter)

    return dict(zip(STAGES, (start, neighbors, affinities, optimiser), strict=True))


class _Stopwatch(Threads):
    """Runs on one thread what two would share, and adds up the time of that."""

    def __init__(self):
        super().__init__(2)
        self.shared_seconds = 0.0

    def map(self, task, size, chunk, report=None):
        start = time.perf_counter()
        results = Threads(1).map(task, size, chunk, report)
        self.shared_seconds += (time.perf_counter() - start) * (len(results) > 1)
        return results


def serial_share(X) -> float:
    """The share of a one-thread fit that is not handed out in chunks."""
    threads, start = _Stopwatch(), time.perf_counter()
    for stage in stages(X, threads).values():
        stage()
    return 1 - threads.shared_seconds / (time.perf_counter() - start)
