"""X -> neighbours -> affinities -> initial map -> optimize(objective, schedule)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ._affinities import Affinities, Conditionals, conditional_affinities, symmetrize
from ._neighbors import SparseDistances, find_neighbors
from ._objectives import CrossEntropy, KLDivergence, MapObjective
from ._objectives.exact import (
    ExactCrossEntropy,
    ExactKLDivergence,
    ExactSNE,
    joint_probabilities,
)
from ._objectives.forces.pair_kernels import Logistic, student
from ._objectives.formulas import fixed_normalizer
from ._optimize.initial_maps import pca_map, random_map
from ._optimize.loop import State, optimize
from ._optimize.schedules import plan
from ._reporting import Reporter
from ._runtime.threads import Threads
from ._runtime.types import Floats, Matrix
from ._settings import AffinitySettings, ObjectiveSettings, Settings

# The exact path keeps its affinities as conditionals, since SNE needs them so.
AnyAffinities = Affinities | Conditionals
# Gets the iteration, and functions for the map and the loss. True stops the fit.
Watcher = Callable[[int, Callable[[], Floats], Callable[[], float]], bool]


class Embedding(NamedTuple):
    points: Floats
    kl_divergence: float
    loss: float
    iterations: int


def initial_map(
    X: Matrix, settings: Settings, rng: np.random.RandomState, threads: Threads
) -> Floats:
    if not isinstance(settings.init, str):
        return settings.init
    if settings.init == "pca":
        return pca_map(X, settings.n_components, rng, threads)
    return random_map(X.shape[0], settings.n_components, rng)


def find_affinities(
    X: Matrix,
    graph: Matrix | None,
    settings: AffinitySettings,
    seed: int,
    threads: Threads,
    reporter: Reporter,
) -> AnyAffinities:
    k = settings.n_neighbors
    report = reporter.begin_neighbors(k)
    if graph is None:
        metric, search = settings.metric, settings.search
        neighbors = find_neighbors(X, metric, k, search, seed, threads, report)
    else:
        neighbors = SparseDistances(graph).nearest(None, k, threads, report)
    report = reporter.begin_affinities()
    conditionals = conditional_affinities(
        neighbors, settings.perplexities, threads, report
    )
    del neighbors  # Symmetrising is the peak of memory.
    reporter.end_affinities(conditionals.mean_sigma)
    return conditionals if settings.dense else symmetrize(conditionals, threads)


def build_objectives(
    affinities: AnyAffinities, settings: ObjectiveSettings, threads: Threads
) -> tuple[MapObjective, MapObjective]:
    """The objective to minimise, and t-SNE's KL divergence, which may be the same."""
    pair = student(settings.dof)
    z_bar = fixed_normalizer(len(affinities.order), settings.compactness)
    divergence: MapObjective
    cross_entropy: MapObjective
    if isinstance(affinities, Conditionals):
        conditional = affinities.to_dense()
        P = joint_probabilities(conditional)
        divergence = ExactKLDivergence(P, pair, threads)
        if settings.name == "sne":
            return ExactSNE(conditional, threads), divergence
        cross_entropy = ExactCrossEntropy(z_bar, P, Logistic(pair), threads)
    else:
        repulsion = settings.method, settings.angle, threads
        divergence = KLDivergence(affinities, pair, *repulsion)
        cross_entropy = CrossEntropy(z_bar, affinities, Logistic(pair), *repulsion)
    return cross_entropy if settings.name == "bce" else divergence, divergence


def embed(
    affinities: AnyAffinities,
    start: Floats,
    settings: Settings,
    resume: bool,
    threads: Threads,
    reporter: Reporter,
    watch: Watcher | None = None,
) -> Embedding:
    """Optimise a copy of `start`."""
    objective, divergence = build_objectives(affinities, settings.objective, threads)
    points = start[affinities.order]
    phases = plan(settings.schedule, points, resume)
    reporter.begin_optimization(phases)

    def in_input_order() -> Floats:
        restored = np.empty_like(points)
        restored[affinities.order] = points
        return restored

    def observe(state: State) -> bool:
        reporter.iteration(state)
        return watch is not None and watch(state.iteration, in_input_order, state.loss)

    iterations = optimize(objective, points, phases, threads, observe)
    kl = divergence.precise_loss(points)
    loss = kl if objective is divergence else objective.precise_loss(points)
    reporter.end_optimization(iterations, kl, loss)
    return Embedding(in_input_order(), kl, loss, iterations)
