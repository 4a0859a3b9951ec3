"""A fitted map: it places new rows, scores them, and grows by them."""

from typing import Any

import numpy as np

from .._affinities import AffinitySettings
from .._input import Input, Metric, Rows
from .._neighbors import Neighbors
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
from .._runtime.threads import Threads
from .._runtime.types import Doubles, Floats, Matrix
from .._start import Judge
from .adding import add_rows, joined
from .index import Lazy, RowIndex, batches_of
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
        index: RowIndex,
        placement: Placement,
        has_given_edges: bool = False,
    ):
        """`points` are in the user's units, and times `scale` in the kernel's.

        `has_given_edges` if a graph or affinities replaced the search of the fit.
        """
        self.points, self.scale, self.index = points, scale, index
        self.placement, self.has_given_edges = placement, has_given_edges
        self._scaled = points if scale == 1 else points * np.float32(scale)
        self._field: Lazy[Field] = Lazy()

    @classmethod
    def of_fit(
        cls,
        embedding: Embedding,
        rows: Matrix | None,
        metric: Metric,
        settings: Settings,
        short_lists: Neighbors | None,
        has_given_edges: bool,
    ) -> "FittedMap":
        affinities, n = settings.affinities, len(embedding.points)
        placement = Placement.of(
            affinities, settings.objective, settings.schedule.exaggeration
        )
        index = RowIndex(
            rows, metric, affinities.search, placement.neighbors(n), short_lists
        )
        return cls(
            embedding.points.copy(), embedding.scale, index, placement, has_given_edges
        )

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
        settings, run = AffinitySettings.of(data, "auto", method), Run(threads)
        neighbors = search(data, settings, 0, run)
        placement = Placement.of(settings, objective, exaggeration)
        k, short_lists = (
            placement.neighbors(len(points)),
            neighbors.truncated(SHORT_LIST),
        )
        index = RowIndex(data.features, data.metric, method, k, short_lists)
        affinities = drain_to_affinities(weigh(neighbors, settings, run), settings, run)
        judge = Judge(affinities, objective, exaggeration, threads)
        return cls(points, judge.scale_of(points[affinities.order]), index, placement)

    def place(self, new: Input, threads: Threads) -> Floats:
        """The places of new rows. One that equals a fitted row gets that row's."""
        pair = self.placement.formula.pair
        field = self._field.get(lambda: frozen_field(pair, self._scaled, threads))
        k, parts = self.placement.neighbors(len(self.points)), []
        for batch in batches_of(new):
            equal = self.index.equal_rows(batch, threads)
            places, others = self.points[equal], np.flatnonzero(equal < 0)
            if len(others):
                near = self.index.nearest(batch.take(others), k, threads)
                found = settled(near, self._scaled, field, self.placement, threads)
                places[others] = found / np.float32(self.scale)
            parts.append(places)
        return np.concatenate(parts)

    def score(self, new: Input, threads: Threads) -> Doubles:
        return familiarity(self.index, new, threads)

    def joined_with(self, new: Input) -> Rows:
        """All rows of the map, and then the new ones, for `add`."""
        return joined(self.index.rows, new)

    def add(
        self, data: Rows, settings: Settings, pins_old_rows: bool, run: Run
    ) -> tuple[Embedding, Neighbors | None]:
        """The map of `data`, whose first rows are ours, and each row's nearest few."""
        # The rows' own neighbours would undo a map that was made from other ones.
        is_pinned = pins_old_rows or self.has_given_edges
        return add_rows(
            self.points, self.scale, self.index, data, settings, is_pinned, run
        )

    def to_plain(self) -> dict[str, Any]:
        """Plain data, which names no class of ours. It is part of the stored format."""
        index = self.index
        return self.placement._asdict() | {
            "points": self.points,
            "scale": self.scale,
            "has_given_edges": self.has_given_edges,
            "rows": index.rows,
            "metric": index.metric.name,
            "metric_arguments": index.metric.arguments,
            "exact_search": index.method == "exact",
            "neighbors": index.kept_lists and tuple(index.kept_lists[:3]),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "FittedMap":
        placement = Placement(*(plain[name] for name in Placement._fields))
        index = RowIndex(
            plain["rows"],
            Metric(plain["metric"], plain["metric_arguments"]),
            "exact" if plain["exact_search"] else "auto",
            placement.neighbors(len(plain["points"])),
            plain["neighbors"] and Neighbors(*plain["neighbors"]),
        )
        return cls(
            plain["points"], plain["scale"], index, placement, plain["has_given_edges"]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedMap.from_plain, (self.to_plain(),)
