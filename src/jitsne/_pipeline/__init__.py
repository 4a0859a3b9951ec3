"""rows -> neighbours -> affinities -> reweigh -> start -> optimise.

`fit_map` is a whole fit. An addition of rows, the measures and the benchmarks call the
same stages.
"""

from typing import NamedTuple

from .._affinities import AnyAffinities
from .._affinities.reweighting import RADIUS_NEIGHBORS, radii_of
from .._neighbors import Distinct, Neighbors
from .._runtime.types import Doubles
from .._start import Request, draft_map
from .context import Embedding, Run, Settings, Watcher
from .copies import without_copies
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
    radii: Doubles | None = None,
) -> Fit:
    """Passing `affinities` skips the search, unless `density` lacks its `radii`."""
    data = rows.data
    request, restore = without_copies(request, rows.copies)
    draft = draft_map(data, request, run.rng, run.threads)
    short_lists = None
    if affinities is None:
        found = search(data, settings.affinities, search_seed(run.rng), run)
        short_lists = short_lists_of(found.neighbors, data)
        radii = radii_of(found.neighbors) if settings.reweighting.density else None
        weights = weigh(data, found, settings.affinities, run)
        del found  # The next stage needs the room of its distances.
        affinities = drain_to_affinities(weights, settings.affinities, run)
    elif settings.reweighting.density and radii is None:
        k = min(RADIUS_NEIGHBORS, data.most_neighbors)
        near = settings.affinities._replace(n_neighbors=k, kept=None)
        radii = radii_of(search(data, near, 0, run).neighbors)
    P = reweigh(affinities, settings.reweighting, rows.copies, radii, run.threads)
    first = start(data, request, draft, P, settings, run)
    del draft
    embedding = optimise(first, P, settings, run, restore)
    return Fit(embedding, affinities, short_lists)
