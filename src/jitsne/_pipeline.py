"""input -> neighbours -> affinities -> initial map -> optimise.

`fit_map` is the whole fit. The measures and `neighbor_graph` run its first stages.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ._affinities import (
    AffinitySettings,
    AnyAffinities,
    Conditionals,
    conditional_affinities,
    symmetrize,
)
from ._input import Input
from ._neighbors import find_neighbors
from ._objectives import ObjectiveSettings, fitting_objective
from ._optimize.given_maps import in_map_units, is_of_other_rows
from ._optimize.initial_maps import pca_map, random_map
from ._optimize.loop import LossCurve, State, optimize
from ._optimize.phase import Phase
from ._optimize.schedules import ScheduleSettings, plan
from ._reporting import Reporter
from ._runtime.threads import Threads
from ._runtime.types import Floats
from ._runtime.warn import warn

_OTHER_ROWS = (
    "warm_start can't continue the last map, because these rows have other neighbors "
    "than it shows. The fit starts afresh. Keep the rows in their order, or set "
    "warm_start=False."
)


class Settings(NamedTuple):
    """The estimator's parameters, resolved for one input."""

    n_components: int
    init: str | Floats
    affinities: AffinitySettings
    objective: ObjectiveSettings
    schedule: ScheduleSettings
    resume: Floats | None = None  # A finished map to continue, with no early phase.
    has_resumed_rows: bool = False  # True if that map is known to be of these rows.


class Embedding(NamedTuple):
    """A map in the input's order, and how it came about."""

    points: Floats
    kl_divergence: float
    loss: float
    iterations: int
    loss_curve: LossCurve


# Called after each iteration, with a function that makes the map so far. It returns
# True to stop the fit.
Watcher = Callable[[Callable[[], Embedding]], bool]


def fit_map(
    data: Input,
    settings: Settings,
    rng: np.random.RandomState,
    threads: Threads,
    reporter: Reporter,
    watch: Watcher | None = None,
    affinities: AnyAffinities | None = None,
) -> tuple[Embedding, AnyAffinities]:
    """The map and its affinities. Passing those of the same input skips the search."""
    # The start is made before the search, while the fit holds little memory.
    start = initial_map(data, settings, rng, threads)
    is_new_input = affinities is None and not settings.has_resumed_rows
    if affinities is None:
        seed = search_seed(rng)
        affinities = find_affinities(data, settings.affinities, seed, threads, reporter)
    loss = partial(_rough_kl, affinities, settings.objective, threads)
    if settings.resume is not None and is_new_input and is_of_other_rows(start, loss):
        warn(_OTHER_ROWS)
        settings = settings._replace(resume=None)
        start = initial_map(data, settings, rng, threads)
    if settings.resume is None and not isinstance(settings.init, str):
        start = in_map_units(start, loss)
    return embed(affinities, start, settings, threads, reporter, watch), affinities


def initial_map(
    data: Input, settings: Settings, rng: np.random.RandomState, threads: Threads
) -> Floats:
    if settings.resume is not None:
        return settings.resume
    if not isinstance(settings.init, str):
        return settings.init
    if settings.init == "pca":
        return pca_map(data.features, settings.n_components, rng, threads)
    return random_map(data.n_rows, settings.n_components, rng)


def search_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(2**31 - 1))


def find_affinities(
    data: Input,
    settings: AffinitySettings,
    seed: int,
    threads: Threads,
    reporter: Reporter,
) -> AnyAffinities:
    conditionals = partial(_find_conditionals, data, settings, seed, threads, reporter)
    # They get no name here, so that `symmetrize` can free them halfway.
    return conditionals() if settings.dense else symmetrize(conditionals(), threads)


def _find_conditionals(
    data: Input,
    settings: AffinitySettings,
    seed: int,
    threads: Threads,
    reporter: Reporter,
) -> Conditionals:
    perplexities, k, search, _ = settings
    report = reporter.begin_neighbors(k)
    method = "hasty" if search == "auto" else search
    # The neighbours get no name here, so that their distances can be freed halfway.
    conditionals = conditional_affinities(
        find_neighbors(data.searched, k, method, seed, threads, report),
        perplexities,
        threads,
        reporter.begin_affinities(),
    )
    reporter.end_affinities(conditionals.mean_sigma)
    return conditionals


def embed(
    affinities: AnyAffinities,
    start: Floats,
    settings: Settings,
    threads: Threads,
    reporter: Reporter,
    watch: Watcher | None = None,
) -> Embedding:
    """Optimise a copy of `start`."""
    objective = fitting_objective(affinities, settings.objective, threads)
    is_kl = settings.objective.name == "kl"
    points = start[affinities.order]
    phases = plan(settings.schedule, points, settings.resume is not None)
    reporter.begin_optimization(phases)

    def in_input_order() -> Floats:
        restored = np.empty_like(points)
        restored[affinities.order] = points
        return restored

    def observe(state: State) -> bool:
        def so_far() -> Embedding:
            loss, done = state.loss(), state.iteration + 1
            kl = loss if is_kl else np.nan
            return Embedding(in_input_order(), kl, loss, done, state.loss_curve)

        reporter.iteration(state)
        return watch is not None and watch(so_far)

    is_watched = watch is not None
    iterations, curve = optimize(
        objective, points, phases, threads, observe, is_watched
    )
    result, loss = in_input_order(), objective.loss(points)
    del objective  # On the exact path it holds a dense matrix, and `kl_of` makes one.
    kl = loss if is_kl else kl_of(result, affinities, settings.objective, threads)
    reporter.end_optimization(iterations, kl)
    # The curve ends at the final loss, which is more precise than that of a check.
    last = iterations - 1
    curve = (*(check for check in curve if check[0] < last), (last, loss))
    return Embedding(result, kl, loss, iterations, curve)


def kl_of(
    points: Floats,
    affinities: AnyAffinities,
    settings: ObjectiveSettings,
    threads: Threads,
) -> float:
    """t-SNE's loss for a map in the input's order, whichever objective made it."""
    divergence = fitting_objective(affinities, settings._replace(name="kl"), threads)
    return divergence.loss(points[affinities.order])


def _rough_kl(
    affinities: AnyAffinities,
    settings: ObjectiveSettings,
    threads: Threads,
    points: Floats,
) -> float:
    """`kl_of` to about two digits, for the cost of one iteration."""
    divergence = fitting_objective(affinities, settings._replace(name="kl"), threads)
    return divergence.evaluate(points[affinities.order], Phase(1, 0.0, 0.0)).loss()
