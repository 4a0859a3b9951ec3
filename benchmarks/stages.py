"""The stages of a fit, as functions that can be timed one by one."""

from collections.abc import Callable

from jitsne import TSNE
from jitsne._estimator.parameters import Parameters
from jitsne._input import checked_input
from jitsne._neighbors import Distinct
from jitsne._pipeline import (
    Crowds,
    Reweighted,
    Run,
    draft_map,
    drain_to_affinities,
    optimise,
    search,
    start,
    weigh,
)
from jitsne._runtime.threads import SERIAL, Threads

STAGES = ("initial map", "neighbours", "affinities", "optimiser")


def prepared(X, **parameters) -> tuple:
    """The first three arguments of `fit_map`, for these parameters of `TSNE`."""
    chosen = Parameters.checked(TSNE(**parameters).get_params())
    data = checked_input(X, chosen.metric, chosen.metric_params)
    rows = Distinct.of(data, SERIAL)
    return rows, chosen.request(data), chosen.settings(rows)


def stages(X, threads: Threads, **parameters) -> dict[str, Callable[[], object]]:
    """Each stage uses the results of those before it, so call them in order."""
    (data, _), request, settings = prepared(X, **parameters)
    run, made = Run(threads), {}

    def draft():
        made["draft"] = draft_map(data, request, run.rng, threads)

    def neighbors():
        made["neighbors"] = search(data, settings.affinities, 0, run)
        return made["neighbors"].neighbors

    def affinities():
        weights = weigh(data, made["neighbors"], settings.affinities, run)
        made["P"] = drain_to_affinities(weights, settings.affinities, run)

    def optimiser():
        P = Reweighted(made["P"], made["P"], made["P"])
        first = start(data, request, made["draft"], P, settings, run)
        return optimise(first, P, settings, run, Crowds())

    return dict(zip(STAGES, (draft, neighbors, affinities, optimiser), strict=True))
