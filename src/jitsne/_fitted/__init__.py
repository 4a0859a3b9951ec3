"""A fitted map: it places new rows, scores them, and grows by them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._affinities import AffinitySettings
from .._input import Input, Metric
from .._input.mapped import Seal
from .._neighbors import Copies, Distinct, Neighbors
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
from .index import Lazy, RowIndex, batches_of, typical_of_distances
from .novelty import familiarity
from .placing import Placement, settled

__all__ = ["FittedMap", "RowIndex", "batches_of", "familiarity"]


class FittedMap:
    """The coordinates of some rows, with their scale, and the index of those rows.

    It never changes, so threads may share it.
    """

    def __init__(
        self,
        points: Floats,
        scale: float,
        copies: Copies | None,
        index: RowIndex,
        placement: Placement,
        has_given_edges: bool = False,
    ):
        """`points` are in the user's units, and times `scale` in the kernel's.

        The index has the distinct rows alone. `has_given_edges` if a graph or
        affinities replaced the search of the fit.
        """
        self.points, self.scale, self.copies, self.index = points, scale, copies, index
        self.placement, self.has_given_edges = placement, has_given_edges
        self._distinct = points[copies.first_rows] if copies else points
        self._scaled = (
            self._distinct if scale == 1 else self._distinct * np.float32(scale)
        )
        self._field: Lazy[Field] = Lazy()

    @classmethod
    def of_fit(
        cls,
        embedding: Embedding,
        rows: Distinct,
        settings: Settings,
        short_lists: Neighbors | None,
        has_given_edges: bool,
        seal: Seal | None,
    ) -> "FittedMap":
        (data, copies), (affinities, objective, schedule, _) = rows, settings
        placement = Placement.of(affinities, objective, schedule.exaggeration)
        k, points = placement.neighbors(data.n_rows), embedding.points.copy()
        index = RowIndex(
            data.features,
            data.metric,
            affinities.search,
            k,
            short_lists,
            typical_of_distances(data),
            seal,
        )
        return cls(points, embedding.scale, copies, index, placement, has_given_edges)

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
        k, lists = (
            placement.neighbors(data.n_rows),
            found.neighbors.truncated(SHORT_LIST),
        )
        index = RowIndex(data.features, data.metric, method, k, lists)
        affinities = drain_to_affinities(
            weigh(data, found, settings, run), settings, run
        )
        distinct = points[copies.first_rows] if copies else points
        judge = Judge(affinities, objective, exaggeration, threads)
        scale = judge.scale_of(distinct[affinities.order])
        return cls(points, scale, copies, index, placement)

    def at(self, points: Floats) -> "FittedMap":
        """The same rows in another map of them, which may be in other units."""
        ratio = self.scale * np.std(self.points, 0).sum() / np.std(points, 0).sum()
        scale = 2.0 ** round(np.log2(ratio))
        return FittedMap(points, scale, self.copies, self.index, self.placement)

    def _batches(self, new: Input) -> Iterator[Input]:
        batches = batches_of(new)
        return map(self.copies.queries, batches) if self.copies else batches

    def nearest(self, new: Input, k: int, threads: Threads) -> Iterator[Neighbors]:
        """For each batch of new rows, the first copies of up to k nearest rows."""
        for batch in self._batches(new):
            near = self.index.nearest(batch, min(k, len(self._distinct)), threads)
            yield (
                near._replace(indices=self.copies.first_rows[near.indices])
                if self.copies
                else near
            )

    def place(self, new: Input, threads: Threads) -> Floats:
        """The places of new rows. One that equals a fitted row gets that row's."""
        pair = self.placement.formula.pair
        field = self._field.get(lambda: frozen_field(pair, self._scaled, threads))
        parts = []
        for batch in self._batches(new):
            equal, near = self.index.equal_or_nearest(batch, threads)
            places = self._distinct[equal]
            if near:
                found = settled(near, self._scaled, field, self.placement, threads)
                places[equal < 0] = found / np.float32(self.scale)
            parts.append(places)
        return np.concatenate(parts)

    def score(self, new: Input, threads: Threads) -> Doubles:
        return familiarity(self.index, self._batches(new), threads)

    def neighbor_graph(self, threads: Threads) -> Matrix:
        """Of all rows. A later copy lists its first, and then that one's neighbours."""
        lists = self.index.measured_lists(threads)
        if self.copies:
            groups, first_rows = self.copies
            indices, distances = (
                first_rows[lists.indices][groups],
                lists.distances[groups],
            )
            later = np.flatnonzero(first_rows[groups] != np.arange(len(groups)))
            indices[later] = np.c_[first_rows[groups[later]], indices[later, :-1]]
            distances[later] = np.c_[np.zeros(len(later)), distances[later, :-1]]
            lists = Neighbors(indices, distances, lists.unit)
        return lists.to_graph()

    def joined_with(self, new: Input, threads: Threads) -> Distinct:
        """All rows of the map, and then the new ones, for `add`."""
        return joined(self.index.rows, self.copies, new, threads)

    def add(
        self, rows: Distinct, settings: Settings, pins_old_rows: bool, run: Run
    ) -> tuple[Embedding, Neighbors | None]:
        """The map of `rows`, of which the first are ours, and their short lists."""
        # The rows' own neighbours would undo a map that was made from other ones.
        is_pinned = pins_old_rows or self.has_given_edges
        return add_rows(
            self.points, self.scale, self.index, rows, settings, is_pinned, run
        )

    def to_plain(self) -> dict[str, Any]:
        """Plain data, which names no class of ours. It is part of the stored format."""
        index = self.index
        index.check_rows()
        return self.placement._asdict() | {
            "points": self.points,
            "scale": self.scale,
            "copies": self.copies and tuple(self.copies),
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
        points, copies = plain["points"], plain["copies"] and Copies(*plain["copies"])
        index = RowIndex(
            plain["rows"],
            Metric(plain["metric"], plain["metric_arguments"]),
            "exact" if plain["exact_search"] else "auto",
            placement.neighbors(len(copies.first_rows if copies else points)),
            plain["neighbors"] and Neighbors(*plain["neighbors"]),
            plain["typical_distances"],
            Seal.of(plain["rows"], SERIAL),  # joblib can map them from the pickle.
        )
        return cls(
            points, plain["scale"], copies, index, placement, plain["has_given_edges"]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedMap.from_plain, (self.to_plain(),)
