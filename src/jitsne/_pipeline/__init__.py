"""rows -> neighbours -> affinities -> start -> optimise.

`fit_map` is a whole fit. An addition of rows, the measures and the benchmarks call the
same stages.
"""

from typing import NamedTuple

from .._affinities import AnyAffinities
from .._neighbors import Distinct, Neighbors
from .._start import Request, draft_map
from .context import Embedding, Run, Settings, Watcher
from .copies import without_copies
from .optimising import kl_of, optimise
from .stages import (
    SHORT_LIST,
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
    "Request",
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
) -> Fit:
    """Passing `affinities` skips the search."""
    data = rows.data
    request, restore = without_copies(request, rows.copies)
    draft = draft_map(data, request, run.rng, run.threads)
    short_lists = None
    if affinities is None:
        neighbors = search(data, settings.affinities, search_seed(run.rng), run)
        short_lists = short_lists_of(neighbors, data)
        weights = weigh(data, neighbors, settings.affinities, run)
        del neighbors  # The next stage needs the room of their distances.
        affinities = drain_to_affinities(weights, settings.affinities, run)
    first = start(data, request, draft, affinities, settings, run)
    del draft
    embedding = optimise(first, affinities, settings, run, restore)
    return Fit(embedding, affinities, short_lists)
