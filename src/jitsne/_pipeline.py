"""input -> neighbours -> affinities -> initial map -> optimise.

`fit_map` is the whole fit. The measures and `neighbor_graph` run its first stages.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ._affinities import (
    Affinities,
    AffinitySettings,
    AnyAffinities,
    Conditionals,
    conditional_affinities,
    symmetrize,
)
from ._input import Input
from ._neighbors import Neighbors, find_neighbors
from ._neighbors.kept import kept_of
from ._objectives import ObjectiveSettings, fitting_objective
from ._objectives.springs import Springs
from ._optimize.given_maps import in_map_units, is_of_other_rows
from ._optimize.initial_maps import pca_map, random_map
from ._optimize.loop import LossCurve, State, optimize
from ._optimize.phase import Phase
from ._optimize.schedules import ScheduleSettings
from ._optimize.spectral import spectral_map
from ._optimize.starts import Start, plan
from ._reporting import Reporter
from ._runtime.threads import Threads
from ._runtime.types import Floats
from ._runtime.warn import warn
from ._shaping.anchors import Anchors, anchored_start
from ._shaping.finished import is_finished, natural_scale
from ._shaping.guidance import Guidance
from ._shaping.outline import outline_springs

# Up to this many rows, a fit keeps each row's nearest neighbours for later calls. A
# larger fit is short of memory, so the first call that needs them searches again.
_MOST_ROWS_TO_KEEP = 500_000
# With a lower share of anchored rows, too few are neighbours to show their units, which
# are then taken for ours. A higher limit would leave more maps cramped.
_SHARE_THAT_SHOWS_UNITS = 0.1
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
    global_structure: float = 0.0
    anchors: Anchors | None = None
    has_given_edges: bool = False  # True if a graph or affinities replace the search.


class Embedding(NamedTuple):
    """A map in the input's order, and how it came about."""

    points: Floats
    kl_divergence: float
    loss: float
    iterations: int
    loss_curve: LossCurve
    scale: float = 1.0  # It brings an anchored map to the units of the kernel.
    neighbors: Neighbors | None = None  # Each row's nearest few, if they were kept.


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
    first = initial_map(data, settings, rng, threads)
    is_new_input = settings.resume is not None and not settings.has_resumed_rows
    kept: list[Neighbors] = []
    if affinities is None:
        # The distances of a graph beside X needn't be those of the metric.
        is_keeping = data.features is None or (
            not data.graph and data.n_rows <= _MOST_ROWS_TO_KEEP
        )
        search = search_seed(rng), threads, reporter, kept if is_keeping else None
        affinities = find_affinities(data, settings.affinities, *search)
    loss = partial(_rough_kl, affinities, settings.objective, threads)
    if is_new_input and first is not None and is_of_other_rows(first, loss):
        warn(_OTHER_ROWS)
        settings = settings._replace(resume=None)
        first = initial_map(data, settings, rng, threads)
    guidance = _guide(data, affinities, first, settings, rng, threads)
    del first
    result = embed(affinities, guidance, settings, threads, reporter, watch)
    return result._replace(neighbors=kept[0] if kept else None), affinities


def initial_map(
    data: Input, settings: Settings, rng: np.random.RandomState, threads: Threads
) -> Floats | None:
    """In the input's order, or None for a start that needs the affinities."""
    if settings.resume is not None:
        return settings.resume
    if not isinstance(settings.init, str):
        return settings.init
    if settings.init == "pca":
        return pca_map(data.features, settings.n_components, rng, threads)
    if settings.init == "random":
        return random_map(data.n_rows, settings.n_components, rng)
    return None


def _guide(
    data: Input,
    affinities: AnyAffinities,
    first: Floats | None,
    settings: Settings,
    rng: np.random.RandomState,
    threads: Threads,
) -> Guidance:
    """Where the optimiser starts, and what pulls on the map beside its affinities."""
    order, dimensions, n = affinities.order, settings.n_components, data.n_rows
    edges = cache(lambda: affinities.edges)
    is_given = settings.resume is not None or not isinstance(settings.init, str)
    points = spectral_map(edges(), dimensions, rng) if first is None else first[order]
    row_weight, guidance = settings.objective.row_weight(n), Guidance(points)
    if settings.global_structure:
        principal = first if not is_given and settings.init == "pca" else None
        weight = settings.global_structure * row_weight * n
        shape = principal, dimensions, weight, threads
        guidance = Guidance(
            points, slow=(outline_springs(data, edges(), order, *shape),)
        )
    if settings.anchors:
        places = settings.anchors.places[order]
        scale = _scale_of_anchors(places, affinities, settings.objective, threads)
        anchors = settings.anchors._replace(places=places * np.float32(scale))
        if anchors.pins_all:
            held = Springs(anchors.places, np.full(n, np.inf, np.float32))
            return Guidance(anchors.places, Start.PINNED, (), (held,), scale)
        points, held = anchored_start(edges(), anchors, 4 * row_weight, points, threads)
        return Guidance(points, Start.ANCHORED, guidance.slow, (held,), scale)
    if not is_given:
        return guidance
    assert first is not None
    objective = fitting_objective(
        affinities, settings.objective, threads, guidance.slow
    )
    if is_finished(objective, points, settings.schedule.exaggeration):
        return guidance._replace(start=Start.FINISHED)
    del objective
    if settings.resume is not None:
        return guidance._replace(start=Start.RESUMED)
    loss = partial(_rough_kl, affinities, settings.objective, threads)
    return guidance._replace(points=in_map_units(first, loss)[order])


def _scale_of_anchors(
    places: Floats,
    affinities: AnyAffinities,
    settings: ObjectiveSettings,
    threads: Threads,
) -> float:
    """The factor from the units of anchors, in the affinities' order, to ours."""
    rows = np.flatnonzero(~np.isnan(places[:, 0]))
    if len(rows) == len(places):
        places = places[np.argsort(affinities.order)]
    elif len(rows) < _SHARE_THAT_SHOWS_UNITS * len(places):
        return 1.0
    else:
        among = affinities.edges.to_csr()[rows][:, rows]
        among.data[among.data < np.finfo(np.float32).tiny] = 0
        is_tied = among.sum(axis=1) > 0
        if is_tied.sum() < 2:
            return 1.0
        affinities = Affinities.from_csr(among[is_tied][:, is_tied], threads)
        places = places[rows[is_tied]]
    return natural_scale(places, partial(_rough_kl, affinities, settings, threads))


def search_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(2**31 - 1))


def find_affinities(
    data: Input,
    settings: AffinitySettings,
    seed: int,
    threads: Threads,
    reporter: Reporter,
    kept: list[Neighbors] | None = None,
) -> AnyAffinities:
    """Each row's nearest few neighbours are appended to `kept`."""

    def neighbors() -> Neighbors:
        report, k = reporter.begin_neighbors(settings.n_neighbors), settings.n_neighbors
        method = "hasty" if settings.search == "auto" else settings.search
        found = find_neighbors(data.searched, k, method, seed, threads, report)
        if kept is not None:
            kept.append(kept_of(found))
        return found

    conditionals = partial(_conditionals, neighbors, settings, threads, reporter)
    # They get no name here, so that `symmetrize` can free them halfway.
    return conditionals() if settings.dense else symmetrize(conditionals(), threads)


def _conditionals(
    neighbors: Callable[[], Neighbors],
    settings: AffinitySettings,
    threads: Threads,
    reporter: Reporter,
) -> Conditionals:
    # The neighbours get no name here, so that their distances can be freed halfway.
    conditionals = conditional_affinities(
        neighbors(), settings.perplexities, threads, reporter.begin_affinities()
    )
    reporter.end_affinities(conditionals.mean_sigma)
    return conditionals


def embed(
    affinities: AnyAffinities,
    guidance: Guidance,
    settings: Settings,
    threads: Threads,
    reporter: Reporter,
    watch: Watcher | None = None,
) -> Embedding:
    """Optimise `guidance.points`, in place."""
    points, start, slow, fast, scale = guidance
    objective = fitting_objective(affinities, settings.objective, threads, slow, fast)
    is_kl = settings.objective.name == "kl"
    phases = plan(settings.schedule, points, start)
    reporter.begin_optimization(phases)

    def in_input_order() -> Floats:
        restored = np.empty_like(points)
        restored[affinities.order] = points
        return restored

    def without_springs(loss: float) -> float:
        return max(loss - sum(term.loss(points) for term in slow + fast), 0.0)

    def observe(state: State) -> bool:
        def so_far() -> Embedding:
            loss, done = state.loss(), state.iteration + 1
            kl = without_springs(loss) if is_kl else np.nan
            Y = in_input_order() / np.float32(scale)
            return Embedding(Y, kl, loss, done, state.loss_curve, scale)

        reporter.iteration(state)
        return watch is not None and watch(so_far)

    is_watched = watch is not None
    iterations, curve = optimize(
        objective, points, phases, threads, observe, is_watched
    )
    result, loss = in_input_order(), objective.loss(points)
    del objective  # On the exact path it holds a dense matrix, and `kl_of` makes one.
    if is_kl:
        kl = without_springs(loss)
    else:
        kl = kl_of(result, affinities, settings.objective, threads)
    reporter.end_optimization(iterations, kl)
    # The curve ends at the final loss, which is more precise than that of a check.
    last = iterations - 1
    curve = (*(check for check in curve if check[0] < last), (last, loss))
    result /= np.float32(scale)
    return Embedding(result, kl, loss, iterations, curve, scale)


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
