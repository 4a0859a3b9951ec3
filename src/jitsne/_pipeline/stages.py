"""The stages before the optimiser, each with its report to the user."""

import math

import numpy as np

from .._affinities import (
    AffinitySettings,
    AnyAffinities,
    drain_to_conditionals,
    drain_to_joint,
    gaussian_weights,
)
from .._affinities.conditional import RowWeights
from .._affinities.hubs import warn_of_hubs
from .._input import Input
from .._neighbors import Neighbors, Purpose, find_leading_neighbors, find_neighbors
from .._optimize.continuing import StartKind
from .._runtime.types import Floats
from .._start import Judge, Request, Start, choose_start, untangled
from .context import Run, Settings

# The neighbours of each row that a fitted map keeps, at 8 bytes each. Maps that grew
# were no better with 32 or 48.
SHORT_LIST = 16
# A fit of more rows is short of memory and keeps none. They are searched when needed.
_MOST_ROWS_WITH_LISTS = 500_000


def search_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(2**31 - 1))


def search(data: Input, settings: AffinitySettings, seed: int, run: Run) -> Neighbors:
    k, method = settings.n_neighbors, settings.search
    report = run.reporter.begin_neighbors(settings.kept or k)
    if settings.kept:
        return find_leading_neighbors(data, settings.kept, k, seed, run.threads, report)
    return find_neighbors(
        data.searched, k, method, seed, run.threads, report, Purpose.AFFINITIES
    )


def short_lists_of(neighbors: Neighbors, data: Input) -> Neighbors | None:
    if data.features is not None and data.n_rows > _MOST_ROWS_WITH_LISTS:
        return None
    return neighbors.truncated(SHORT_LIST)


def weigh(
    data: Input, neighbors: Neighbors, settings: AffinitySettings, run: Run
) -> RowWeights:
    # Hubs take nearly all of a row's weight once they are as many as the perplexity.
    nearest = neighbors.indices[:, : math.ceil(max(settings.perplexities))]
    warn_of_hubs(nearest, data.numbers, run.threads)
    n = data.n_rows
    report = run.reporter.begin_affinities(n)
    weights = gaussian_weights(neighbors, settings.perplexities, run.threads, report)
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
    affinities: AnyAffinities,
    settings: Settings,
    run: Run,
) -> Start:
    objective, schedule = settings.objective, settings.schedule
    judge = Judge(
        affinities, objective, schedule.exaggeration, run.threads, schedule.perplexity
    )
    first = choose_start(data, request, draft, judge, run.rng)
    is_large = data.n_rows > schedule.tuning.untangling_from
    if first.kind is StartKind.FRESH and schedule.fast and is_large:
        points = untangled(first.points, schedule.early_exaggeration, judge)
        return first._replace(points=points, kind=StartKind.UNTANGLED)
    return first
