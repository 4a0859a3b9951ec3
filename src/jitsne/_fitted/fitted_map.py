"""A fitted map: it places new rows, scores them, and grows by them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._affinities import AffinitySettings
from .._input import Input, Metric
from .._input.mapped import Seal
from .._neighbors import Copies, Distinct, Neighbors
from .._neighbors.copies import Groups
from .._objectives import Field, ObjectiveSettings, frozen_field
from .._pipeline import (
    SHORT_LIST,
    Embedding,
    Run,
    Settings,
    drain_to_affinities,
    search,
    weigh,
)
from .._runtime.threads import SERIAL, Threads
from .._runtime.types import Doubles, Floats, Matrix
from .._start import Judge
from .adding import add_rows, joined
from .index import Lazy, RowIndex, typical_of_distances
from .novelty import familiarity
from .placing import Placement, settled

# Called after each iteration, with a function that makes the map so far. It returns
# True to stop the fit.
MapWatcher = Callable[[Callable[[], "FittedMap"]], bool]


def watched(
    run: Run, watch: MapWatcher | None, map_of: Callable[[Embedding], "FittedMap"]
) -> Run:
    if watch is None:
        return run
    return replace(run, watch=lambda so_far: watch(lambda: map_of(so_far())))


class FittedMap:
    """The coordinates of some rows, with their scale, and the index of those rows.

    It never changes, so threads may share it.
    """

    def __init__(
        self,
        points: Floats,
        scale: float,
        index: RowIndex,
        placement: Placement,
        has_given_edges: bool = False,
        origin: tuple[Embedding, Settings] | None = None,
    ):
        """`points` are in the user's units, and times `scale` in the kernel's.

        `has_given_edges` if a graph or affinities replaced the search of the fit.
        `origin` says how a map that was just fitted came about. It isn't stored.
        """
        self.points, self.scale, self.index, self.origin = points, scale, index, origin
        self.placement, self.has_given_edges = placement, has_given_edges
        self._distinct = index.copies.to_distinct(points)
        self._scaled = (
            self._distinct if scale == 1 else self._distinct * np.float32(scale)
        )
        self._field: Lazy[Field] = Lazy()

    @classmethod
    def of_fit(
        cls,
        rows: Distinct,
        settings: Settings,
        has_given_edges: bool,
        seal: Seal | None,
        embedding: Embedding,
        short_lists: Neighbors | None = None,
    ) -> "FittedMap":
        (data, copies), (affinities, objective, schedule, _) = rows, settings
        placement = Placement.of(affinities, objective, schedule.exaggeration)
        index = RowIndex(
            data.features,
            copies,
            data.metric,
            affinities.search,
            placement.neighbors(data.n_rows),
            short_lists,
            typical_of_distances(data),
            seal,
        )
        (points, scale, *_), origin = embedding, (embedding, settings)
        return cls(points, scale, index, placement, has_given_edges, origin)

    @classmethod
    def of_coordinates(
        cls,
        points: Floats,
        data: Input,
        method: str,
        objective: ObjectiveSettings,
        exaggeration: float,
        threads: Threads,
    ) -> "FittedMap":
        """The map that any tool has made of `data`. The affinities show its scale."""
        rows, run = Distinct.of(data, threads), Run(threads)
        data, copies = rows
        settings = AffinitySettings.of(rows, "auto", method, is_for_map=True)
        found = search(data, settings, 0, run)
        placement = Placement.of(settings, objective, exaggeration)
        k = placement.neighbors(data.n_rows)
        lists = found.neighbors.truncated(SHORT_LIST)
        index = RowIndex(data.features, copies, data.metric, method, k, lists)
        affinities = drain_to_affinities(
            weigh(data, found, settings, run), settings, run
        )
        judge = Judge(affinities, objective, exaggeration, threads)
        scale = judge.scale_of(copies.to_distinct(points)[affinities.order])
        return cls(points, scale, index, placement)

    def at(self, points: Floats) -> "FittedMap":
        """The same rows in another map of them, which may be in other units."""
        ratio = self.scale * np.std(self.points, 0).sum() / np.std(points, 0).sum()
        scale = 2.0 ** round(np.log2(ratio))
        return FittedMap(points, scale, self.index, self.placement)

    def place(self, new: Input, threads: Threads) -> Floats:
        """The places of new rows. One that equals a fitted row gets that row's."""
        pair = self.placement.formula.pair
        field = self._field.get(lambda: frozen_field(pair, self._scaled, threads))
        parts = []
        for batch in self.index.batches(new):
            equal, near = self.index.equal_or_nearest(batch, threads)
            places = self._distinct[equal]
            if near:
                found = settled(near, self._scaled, field, self.placement, threads)
                places[equal < 0] = found / np.float32(self.scale)
            parts.append(places)
        return np.concatenate(parts)

    def score(self, new: Input, threads: Threads) -> Doubles:
        return familiarity(self.index, new, threads)

    def neighbor_graph(self, threads: Threads) -> Matrix:
        lists = self.index.measured_lists(threads)
        return self.index.copies.lists_of_all(lists).to_graph()

    def add(
        self,
        new: Input,
        settings_for: Callable[[Distinct], Settings],
        pins_old_rows: bool,
        run: Run,
        watch: MapWatcher | None = None,
    ) -> "FittedMap":
        """The map of our rows, and then of the new ones."""
        self.index.check_rows(run.threads)
        rows, index = joined(self.index, new, run.threads), self.index
        settings, has_given_edges = settings_for(rows), self.has_given_edges
        map_of = partial(FittedMap.of_fit, rows, settings, has_given_edges, index.seal)
        # The rows' own neighbours would undo a map that was made from other ones.
        is_pinned, run = pins_old_rows or has_given_edges, watched(run, watch, map_of)
        old = self.points, self.scale, index
        return map_of(*add_rows(*old, rows, settings, is_pinned, run))

    def to_plain(self) -> dict[str, Any]:
        """Plain data, which names no class of ours. It is part of the stored format."""
        index = self.index
        index.check_rows()
        return self.placement._asdict() | {
            "points": self.points,
            "scale": self.scale,
            "copies": index.copies.to_plain(),
            "has_given_edges": self.has_given_edges,
            "rows": np.asarray(index.rows) if index.seal else index.rows,
            "metric": index.metric.name,
            "metric_arguments": index.metric.arguments,
            "exact_search": index.method == "exact",
            "typical_distances": index.kept_typical,
            "neighbors": index.kept_lists and tuple(index.kept_lists[:3]),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "FittedMap":
        placement = Placement(*(plain[name] for name in Placement._fields))
        points, groups = plain["points"], plain["copies"]
        copies = Groups(*groups) if groups else Copies(len(points))
        index = RowIndex(
            plain["rows"],
            copies,
            Metric(plain["metric"], plain["metric_arguments"]),
            "exact" if plain["exact_search"] else "auto",
            placement.neighbors(copies.n_distinct),
            plain["neighbors"] and Neighbors(*plain["neighbors"]),
            plain["typical_distances"],
            Seal.of(plain["rows"], SERIAL),  # joblib can map them from the pickle.
        )
        return cls(points, plain["scale"], index, placement, plain["has_given_edges"])

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedMap.from_plain, (self.to_plain(),)
