"""Places new rows in a fitted map (Poličar, Stražar and Zupan, 2021).

Each row minimises its own divergence from the fitted points, which stay still.
Nothing here depends on the batch: the search and the field come from the fit
alone, and each row has its own normaliser and the same number of steps.
"""

from typing import NamedTuple

import numpy as np

from .._affinities import AffinitySettings, Edges, neighbors_for
from .._affinities.perplexity import conditional_probabilities
from .._neighbors import Neighbors
from .._objectives import (
    Field,
    Formula,
    ObjectiveSettings,
    choose_formula,
    placing_objective,
)
from .._optimize.loop import optimize
from .._optimize.phase import Phase
from .._runtime.threads import SERIAL, Threads
from .._runtime.types import Floats

# The most perplexity of a new row. No neighbour pulls it back, so at the fit's own it
# would often be drawn between clusters.
_PERPLEXITY = 5.0
# A row starts at the best placed of this many nearest neighbours. A guess.
_STARTS = 8
# The steps of descent. A row starts within a few units of its place.
_STEPS = 40
# The learning rate. A row's affinities sum to 1, so it is a fifth of the rate at which
# a row starts to oscillate.
_RATE = 0.1
# The rows that one thread places at a time.
_ROWS_PER_CHUNK = 2048
# An old row is relocated if that lowers its attractive loss, at this perplexity, by so
# many nats. Both were tuned on maps that grew in 25 steps.
_RELOCATING_PERPLEXITY, _WORTH_RELOCATING = 10.0, 1.3


class Placement(NamedTuple):
    """The parameters of a fit that also decide where a new row belongs."""

    perplexity: float
    objective: str
    dof: float
    z_bar: float
    exaggeration: float

    @classmethod
    def of(
        cls,
        affinities: AffinitySettings,
        objective: ObjectiveSettings,
        exaggeration: float,
    ) -> "Placement":
        perplexity = min(*affinities.perplexities, _PERPLEXITY)
        return cls(
            perplexity, objective.name, objective.dof, objective.z_bar, exaggeration
        )

    @property
    def formula(self) -> Formula:
        return choose_formula(self.objective, self.dof, self.z_bar)

    def neighbors(self, n_fitted: int) -> int:
        return neighbors_for(self.perplexity, n_fitted)


def settled(
    near: Neighbors,
    fitted: Floats,
    field: Field,
    placement: Placement,
    threads: Threads,
) -> Floats:
    """The places of rows that have these neighbours among the `fitted` points."""
    exaggeration = placement.exaggeration
    phase = Phase(_STEPS, _RATE / exaggeration, 0.5, exaggeration, is_checked=False)

    def settle(start: int, stop: int) -> Floats:
        indices, distances = near.indices[start:stop], near.distances[start:stop]
        weights, _ = conditional_probabilities(distances, (placement.perplexity,))
        edges = Edges.allocate(np.full(len(indices), indices.shape[1]))
        edges.columns[: indices.size] = indices.ravel()
        edges.weights[: indices.size] = weights.ravel()
        objective = placing_objective(placement.formula, edges, fitted, field)
        points = _most_central(fitted[indices], weights)
        optimize(objective, points, [phase], SERIAL)
        return points

    return np.concatenate(threads.map(settle, len(near.indices), _ROWS_PER_CHUNK))


def _squared_distances(starts: Floats, near: Floats) -> Floats:
    """(rows, starts, k), from (rows, starts, axes) and (rows, k, axes)."""
    gaps = (starts[:, :, None, a] - near[:, None, :, a] for a in range(near.shape[2]))
    return sum(map(np.square, gaps), np.zeros((), np.float32))


def _costs(starts: Floats, near: Floats, weights: Floats) -> Floats:
    """The attractive loss, sum w log(1 + d^2), of each row at each of its starts."""
    return (weights[:, None] * np.log1p(_squared_distances(starts, near))).sum(axis=2)


def _most_central(near: Floats, weights: Floats) -> Floats:
    """For each row, the place of the neighbour that lies nearest to its other ones.

    `near` is (rows, k, axes). The neighbours' mean could lie between two clusters.
    """
    costs = _costs(near[:, :_STARTS], near, weights)
    costs[weights[:, :_STARTS] == 0] = np.inf
    return near[np.arange(len(near)), costs.argmin(axis=1)]


def relocated(points: Floats, lists: Neighbors, threads: Threads) -> Floats:
    """The old `points`, with each that lies far from its neighbours moved to them.

    `lists` also has those of the new rows, which come after the old. A row that was
    mapped before its true neighbours came can't reach them by descent, since whole
    clusters lie between.
    """
    n_old = len(points)
    weights, _ = conditional_probabilities(lists.distances, (_RELOCATING_PERPLEXITY,))
    result = np.zeros((len(weights), points.shape[1]), np.float32)
    result[:n_old] = points
    is_placed = np.arange(len(weights)) < n_old
    to_placed = weights[n_old:] * is_placed[lists.indices[n_old:]]
    result[n_old:] = _most_central(result[lists.indices[n_old:]], to_placed)
    is_placed[n_old:] = to_placed.any(axis=1)
    weights *= is_placed[lists.indices]
    weights /= weights.sum(axis=1, keepdims=True) + np.float32(1e-30)

    def best_places(start: int, stop: int) -> Floats:
        own, near, w = (
            points[start:stop].copy(),
            result[lists.indices[start:stop]],
            weights[start:stop],
        )
        now = _costs(own[:, None], near, w)[:, 0]
        rows = np.flatnonzero(now > _WORTH_RELOCATING)
        near, w = near[rows], w[rows]
        # A neighbour costs nothing at its own place, so only the others count.
        costs = _costs(near[:, :_STARTS], near, w) / (1 - w[:, :_STARTS] + 1e-6)
        costs[(w[:, :_STARTS] == 0) | (w[:, :_STARTS] == 1)] = np.inf
        moves = now[rows] - costs.min(axis=1) > _WORTH_RELOCATING
        own[rows[moves]] = near[moves, costs[moves].argmin(axis=1)]
        return own

    return np.concatenate(threads.map(best_places, n_old, _ROWS_PER_CHUNK))
