"""rows -> neighbours -> affinities -> reweigh -> start -> optimise.

`fit_map` is a whole fit. An addition of rows, the measures and the benchmarks call the
same stages.
"""

from typing import NamedTuple

from .._affinities import AnyAffinities
from .._affinities.reweighting import RADIUS_NEIGHBORS, radii_of
from .._neighbors import Distinct, Neighbors
from .._start import Request, draft_map
from .context import Embedding, Run, Settings, Watcher
from .copies import Crowds, without_copies
from .optimising import kl_of, optimise
from .reweighting import Reweighted, reweigh
from .stages import (
    SHORT_LIST,
    Found,
    drain_to_affinities,
    find_affinities,
    search,
    search_seed,
    short_lists_of,
    start,
    weigh,
)

__all__ = [
    "SHORT_LIST",
    "Crowds",
    "Embedding",
    "Fit",
    "Found",
    "Request",
    "Reweighted",
    "Run",
    "Settings",
    "Watcher",
    "draft_map",
    "drain_to_affinities",
    "find_affinities",
    "fit_map",
    "kl_of",
    "optimise",
    "search",
    "search_seed",
    "start",
    "weigh",
]


class Fit(NamedTuple):
    embedding: Embedding
    affinities: AnyAffinities
    short_lists: Neighbors | None  # Each row's nearest few, if they were kept.


def fit_map(
    rows: Distinct,
    request: Request,
    settings: Settings,
    run: Run,
    affinities: AnyAffinities | None = None,
    lists: Neighbors | None = None,
) -> Fit:
    """Passing `affinities` skips the search. `lists` are then their neighbours."""
    data = rows.data
    request, crowds = without_copies(request, rows.copies)
    draft = draft_map(data, request, run.rng, run.threads)
    found, density = None, settings.reweighting.density
    if affinities is None:
        found = search(data, settings.affinities, search_seed(run.rng), run)
        lists = found.neighbors
    elif lists is None and (density or rows.copies):
        k = min(RADIUS_NEIGHBORS, data.most_neighbors)
        near = settings.affinities._replace(n_neighbors=k, kept=None)
        lists = search(data, near, 0, run).neighbors
    short_lists = lists and short_lists_of(lists, data)
    radii = radii_of(lists) if lists and density else None
    crowds = crowds.with_remote(lists)
    if found:
        weights = weigh(data, found, settings.affinities, run)
        del found, lists  # The next stage needs the room of their distances.
        affinities = drain_to_affinities(weights, settings.affinities, run)
    assert affinities
    P = reweigh(affinities, settings.reweighting, rows.copies, radii, run.threads)
    first = start(data, request, draft, P, settings, run)
    del draft
    embedding = optimise(first, P, settings, run, crowds)
    return Fit(embedding, affinities, short_lists)
