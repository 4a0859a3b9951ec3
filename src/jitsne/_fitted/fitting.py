"""From a checked input to a fitted map: the pipeline, and what the map keeps of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._affinities import Affinities, AnyAffinities
from .._input import Input, checked_init
from .._input.fingerprints import seem_equal
from .._input.mapped import Seal
from .._input.rescaling import private_copy
from .._neighbors import Distinct, Neighbors
from .._pipeline import Request, Run, Settings, fit_map
from .._runtime.threads import Threads
from .._runtime.types import Floats
from .._start import Previous
from .fitted_map import FittedMap, MapWatcher, watched
from .index import short_lists_of_distances


class KeptAffinities(NamedTuple):
    """Those of the last fit, for a warm start, and a digest of what they came from."""

    key: str
    affinities: AnyAffinities


class Earlier(NamedTuple):
    """What a warm start continues. The user may have changed the `points` since."""

    points: Floats
    fitted: FittedMap
    kept: KeptAffinities | None

    def as_start(self, rows: Distinct, dimensions: int, threads: Threads) -> Previous:
        shape, index = (rows.copies.n_rows, dimensions), self.fitted.index
        if self.points.shape != shape:
            raise ValueError(
                f"warm_start can't continue a map of shape {self.points.shape} as one "
                f"of {shape}. Set warm_start=False, or add rows with partial_fit."
            )
        old = index.rows if index.is_intact(threads) else None
        are_same = seem_equal(old, rows.data.features)
        return Previous(checked_init(self.points, shape), self.fitted.scale, are_same)

    def reusable(
        self, key: str, data: Input, settings: Settings
    ) -> tuple[AnyAffinities | None, Neighbors | None]:
        """The affinities and their short lists, if this fit would compute the same."""
        metric, index = data.searched.metric.name, self.fitted.index
        is_other_callable = callable(metric) and metric is not index.metric.name
        if self.kept is None or self.kept.key != key or is_other_callable:
            return None, None
        # `density` needs longer lists, and a graph has other ones.
        have_use = not (settings.reweighting.density or data.graph)
        return self.kept.affinities, index.kept_lists if have_use else None


class Task(NamedTuple):
    """What one fit is asked."""

    data: Input
    request: Request
    settings_for: Callable[[Distinct], Settings]
    given: Affinities | None = None  # They replace the search.
    earlier: Earlier | None = None
    keeps_affinities: bool = False
    keeps_rows: bool = True


def _with_own_rows(rows: Distinct, seal: Seal | None, threads: Threads) -> Distinct:
    """With a copy of rows that are the caller's X, unless they are in a file."""
    data, copies = rows
    if copies or seal or data.features is None:
        return rows
    return Distinct(replace(data, values=private_copy(data.features, threads)), copies)


def fit(
    task: Task, run: Run, watch: MapWatcher | None = None
) -> tuple[FittedMap, KeptAffinities | None]:
    affinities: AnyAffinities | None
    data, request, settings_for, affinities, earlier, *_ = task
    threads, has_given_edges = run.threads, bool(data.graph or affinities)
    # New rows are compared by the metric, which given edges needn't follow.
    rows = indexed = Distinct.of(replace(data, graph=None), threads)
    if has_given_edges:
        rows = Distinct.of(data, threads) if data.graph else Distinct.whole(data)
    settings, key, lists = settings_for(rows), None, None
    if task.keeps_affinities and not affinities:
        key = settings.affinities.key(rows.data, threads)
    if earlier:
        previous = earlier.as_start(indexed, request.dimensions, threads)
        request = request._replace(previous=previous)
    if earlier and key:
        affinities, lists = earlier.reusable(key, data, settings)
    if not task.keeps_rows:
        indexed = Distinct.whole(Input(np.empty((data.n_rows, 0)), data.metric))
    seal = Seal.of(indexed.data.features, threads)
    facts = settings, has_given_edges, seal
    run = watched(run, watch, partial(FittedMap.of_fit, indexed, *facts))
    embedding, P, lists = fit_map(rows, request, settings, run, affinities, lists)
    kept = KeptAffinities(key, P) if key else None
    del P, affinities  # This makes room for the copy of X.
    if not task.keeps_rows:
        lists = None
    elif has_given_edges:
        lists = short_lists_of_distances(indexed.data, threads)
    indexed = _with_own_rows(indexed, seal, threads)
    return FittedMap.of_fit(indexed, *facts, embedding, lists), kept
