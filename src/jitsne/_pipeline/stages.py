"""The stages before the optimiser, each with its report to the user."""

import math
from typing import NamedTuple

import numpy as np

from .._affinities import (
    AffinitySettings,
    AnyAffinities,
    Sample,
    drain_to_conditionals,
    drain_to_joint,
    gaussian_weights,
)
from .._affinities.conditional import RowWeights
from .._input import Input
from .._neighbors import Neighbors, Purpose, build_search
from .._neighbors.external.descent import DescentSearch
from .._neighbors.hubs import warn_of_hubs
from .._optimize.continuing import StartKind
from .._runtime.types import Floats
from .._start import Judge, Request, Start, choose_start, untangled
from .context import Run, Settings
from .reweighting import Reweighted

# The neighbours of each row that a fitted map keeps, at 8 bytes each. Maps that grew
# were no better with 32 or 48.
SHORT_LIST = 16
# A fit of more rows is short of memory and keeps none. They are searched when needed.
_MOST_ROWS_WITH_LISTS = 500_000


def search_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(2**31 - 1))


class Found(NamedTuple):
    neighbors: Neighbors
    sample: Sample | None = None  # Where the lists were cut short.


def search(data: Input, settings: AffinitySettings, seed: int, run: Run) -> Found:
    k, kept, threads = settings.n_neighbors, settings.kept, run.threads
    report, data = run.reporter.begin_neighbors(kept or k), data.searched
    purpose = Purpose.MAP if kept else Purpose.AFFINITIES
    finder = build_search(data, kept or k, settings.search, threads, purpose, seed)
    if not kept or isinstance(finder, DescentSearch):  # That one takes no queries.
        return Found(finder.nearest(None, k, threads, report))
    sample = Sample.of(finder, data.values, settings.perplexities, k, threads)
    return Found(finder.nearest(None, kept, threads, report), sample)


def short_lists_of(neighbors: Neighbors, data: Input) -> Neighbors | None:
    if data.features is not None and data.n_rows > _MOST_ROWS_WITH_LISTS:
        return None
    return neighbors.truncated(SHORT_LIST)


def weigh(
    data: Input, found: Found, settings: AffinitySettings, run: Run
) -> RowWeights:
    neighbors, sample = found
    # Hubs take nearly all of a row's weight once they are as many as the perplexity.
    nearest = neighbors.indices[:, : math.ceil(max(settings.perplexities))]
    warn_of_hubs(nearest, data.numbers, run.threads)
    n = data.n_rows
    report = run.reporter.begin_affinities(n)
    weights = gaussian_weights(
        neighbors, settings.perplexities, run.threads, report, sample
    )
    run.reporter.end_affinities(n, weights.mean_sigma)
    return weights


def drain_to_affinities(
    weights: RowWeights, settings: AffinitySettings, run: Run
) -> AnyAffinities:
    drain = drain_to_conditionals if settings.dense else drain_to_joint
    return drain(weights, run.threads)


def find_affinities(
    data: Input, settings: AffinitySettings, seed: int, run: Run
) -> AnyAffinities:
    """The three stages above, for a caller that needs no neighbours."""
    weights = weigh(data, search(data, settings, seed, run), settings, run)
    return drain_to_affinities(weights, settings, run)


def start(
    data: Input,
    request: Request,
    draft: Floats | None,
    P: Reweighted,
    settings: Settings,
    run: Run,
) -> Start:
    objective, schedule = settings.objective, settings.schedule
    perplexity = max(settings.affinities.perplexities)
    judge = Judge(P.final, objective, schedule.exaggeration, run.threads, perplexity)
    first = choose_start(data, request, draft, judge, run.rng)
    if first.kind is StartKind.FRESH and schedule.fast:
        points = untangled(first.points, P.forming, objective, schedule, run.threads)
        return first._replace(points=points)
    return first
