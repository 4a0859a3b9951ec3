"""The last stage: from the start to the finished map, in the input's order."""

from functools import partial

import numpy as np

from .._affinities import AnyAffinities, in_input_order
from .._objectives import ObjectiveSettings, fitting_objective
from .._optimize.continuing import StartKind, phases_for
from .._optimize.loop import Evaluation, LossCurve, State, optimize
from .._optimize.phase import Phase
from .._runtime.threads import Backlog, Threads
from .._runtime.types import Floats
from .._start import Start
from .context import Embedding, Run, Settings
from .copies import Crowds
from .reweighting import Reweighted
from .strays import gather_strays


def optimise(
    start: Start,
    P: Reweighted,
    settings: Settings,
    run: Run,
    crowds: Crowds,
) -> Embedding:
    points, slow, fast = start.points.copy(), start.slow, start.fast
    threads, reporter, watch = run.threads, run.reporter, run.watch
    # The first of these serves, and only the last is left after the early phases.
    objectives = [
        fitting_objective(edges, settings.objective, threads, slow, fast)
        for edges in ([P.final] if P.forming is P.final else [P.forming, P.final])
    ]
    order = P.plain.order
    is_loss_the_kl = settings.objective.name == "kl" and P.final is P.plain
    phases = phases_for(settings.schedule, start.points, start.kind, start.zoom)
    is_free = start.kind is StartKind.FRESH and settings.schedule.fast
    # Under `density` the rows of sparse regions are meant to lie alone.
    if is_free and not settings.reweighting.density:
        gather = partial(gather_strays, P.final.edges, threads)
        phases[-1] = phases[-1]._replace(prepare=gather)
    reporter.begin_optimization(phases)

    zoom = 1.0  # A callback may stop the fit before the map has its full size.

    def embedding(loss: float, iterations: int, curve: LossCurve) -> Embedding:
        springs = sum(term.loss(points) for term in slow + fast)
        kl = max(loss - springs, 0.0) if is_loss_the_kl else np.nan
        Y = in_input_order(points, order) / np.float32(start.scale * zoom)
        return Embedding(crowds.restore(Y), start.scale, kl, loss, iterations, curve)

    def observe(state: State) -> bool:
        nonlocal zoom
        zoom = state.phase.zoom
        reporter.iteration(state)
        return watch is not None and watch(
            lambda: embedding(state.loss(), state.iteration + 1, state.loss_curve)
        )

    def evaluate(points: Floats, phase: Phase, backlog: Backlog) -> Evaluation:
        if not phase.is_early:
            del objectives[:-1]
        return objectives[0](points, phase, backlog)

    iterations, curve = optimize(
        evaluate, points, phases, threads, observe, bool(watch)
    )
    if len(crowds.remote):
        # A map that is continued has had them in a free place, to which they return.
        is_continued = start.kind in (StartKind.FINISHED, StartKind.ADDING)
        maps = points, start.points if is_continued else points
        points[:] = crowds.set_apart(*(in_input_order(Y, order) for Y in maps))[order]
    # The curve ends at the final loss, which is more precise than that of a check.
    loss, last = objectives[-1].loss(points), iterations - 1
    objectives.clear()  # On the exact path they hold dense matrices, as `kl_of` will.
    curve = (*(check for check in curve if check[0] < last), (last, loss))
    result = embedding(loss, iterations, curve)
    if not is_loss_the_kl:
        kl = kl_of(in_input_order(points, order), P.plain, settings.objective, threads)
        result = result._replace(kl_divergence=kl)
    reporter.end_optimization(iterations, result.kl_divergence)
    return result


def kl_of(
    points: Floats,
    affinities: AnyAffinities,
    settings: ObjectiveSettings,
    threads: Threads,
) -> float:
    """t-SNE's loss for a map in the input's order, whichever objective made it."""
    divergence = fitting_objective(affinities, settings._replace(name="kl"), threads)
    return divergence.loss(points[affinities.order])
