"""The stages of a default fit, as functions that can be timed one by one."""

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
from jitsne._shaping.guidance import Guidance

STAGES = ("initial map", "neighbours", "affinities", "optimiser")


def stages(X, threads: Threads, **parameters) -> dict[str, Callable[[], object]]:
    """Each stage uses the results of those before it, so call them in order."""
    tsne, results = TSNE(**parameters), {}
    data = checked_input(X, tsne.metric, tsne.metric_params)
    settings = resolve(tsne, data)
    perplexities, k, search, _ = settings.affinities
    method = "hasty" if search == "auto" else search

    def start():
        results["start"] = initial_map(
            data, settings, np.random.RandomState(0), threads
        )

    def neighbors():
        results["neighbors"] = find_neighbors(data, k, method, 0, threads)
        return results["neighbors"]

    def affinities():
        rows = conditional_affinities(results["neighbors"], perplexities, threads)
        results["P"] = symmetrize(rows, threads)

    def optimiser():
        reporter = Reporter(X.shape[0])
        start = Guidance(results["start"][results["P"].order])
        return embed(results["P"], start, settings, threads, reporter)

    return dict(zip(STAGES, (start, neighbors, affinities, optimiser), strict=True))
