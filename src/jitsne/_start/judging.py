"""Judges a given map: is it of these rows, finished, and in what units?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._affinities import Affinities, AnyAffinities, Edges
from .._objectives import Objective, ObjectiveSettings, Term, fitting_objective
from .._optimize.extent import centre_and_radius
from .._optimize.phase import FINE_SPACING, Phase
from .._runtime.threads import Threads
from .._runtime.types import Floats

# A map is finished if the net force on its points is below this share of the pull of
# their edges. It must admit a map from another seed, and none of other data.
_AT_REST = 0.25
# A map's units are changed only if that lowers the KL divergence by this much, which
# it does for UMAP's maps and not for ours.
_WORTH_RESCALING = 0.1
# The radii among which the best is sought.
_RADII = 1.0, 1024.0
# The anchors' scale is estimated from pairs of anchored neighbours. Below this share of
# anchored rows there are too few pairs, and the scale is taken to be 1.
_SHARE_THAT_SHOWS_UNITS = 0.1
# A map belongs to other rows if its KL divergence is this much above that of a map with
# all points in one place. The margin is for tiny input, whose affinities are all alike.
_UNRELATED_MARGIN = 0.1
# A default 2-D fit has a radius of about 3.2 (n / perplexity) ** 0.7, up to 110. That
# held within a factor of 1.5 on images, sentences and cells of 600 to 30,000 rows.
_FREE_RADIUS, _FREE_POWER, _LARGEST_FREE_RADIUS = 3.2, 0.7, 110.0


@dataclass(frozen=True)
class Judge:
    """All maps are in the order of the affinities."""

    affinities: AnyAffinities
    objective: ObjectiveSettings
    exaggeration: float
    threads: Threads
    perplexity: float = 30.0

    @cached_property
    def edges(self) -> Edges:
        return self.affinities.edges

    @cached_property
    def _divergence(self) -> Objective:
        settings = self.objective._replace(name="kl")
        return fitting_objective(self.affinities, settings, self.threads)

    def loss(self, points: Floats) -> float:
        """The KL divergence to about two digits, for the cost of one iteration."""
        return self._divergence.evaluate(points, Phase(1, 0.0, 0.0)).loss()

    def is_of_other_rows(self, points: Floats) -> bool:
        return self.loss(points) > self.loss(np.zeros_like(points)) + _UNRELATED_MARGIN

    def is_finished(self, points: Floats, slow: Sequence[Term]) -> bool:
        if centre_and_radius(points)[1] <= _RADII[0]:
            return False
        objective = fitting_objective(
            self.affinities, self.objective, self.threads, slow
        )
        phase = Phase(1, 0.0, 0.0, self.exaggeration, spacing=FINE_SPACING)
        net = objective.evaluate(points, phase).slope.gradient.astype(np.float64)
        # Doubling the exaggeration adds the attraction once more.
        doubled = phase._replace(exaggeration=2 * self.exaggeration)
        attraction = objective.evaluate(points, doubled).slope.gradient - net
        return bool(np.abs(net).sum() < _AT_REST * np.abs(attraction).sum())

    def scale_of(self, places: Floats) -> float:
        """The power of 2 that brings any tool's map to the units of our kernel.

        Rows without a place are NaN.
        """
        rows = np.flatnonzero(~np.isnan(places[:, 0]))
        if len(rows) == len(places):
            return self._best_scale(places)
        if len(rows) < _SHARE_THAT_SHOWS_UNITS * len(places):
            return 1.0
        among = self.edges.to_csr()[rows][:, rows]
        among.data[among.data < np.finfo(np.float32).tiny] = 0
        is_tied = among.sum(axis=1) > 0
        if is_tied.sum() < 2:
            return 1.0
        affinities = Affinities.from_csr(among[is_tied][:, is_tied], self.threads)
        judge = replace(self, affinities=affinities)
        return judge._best_scale(places[rows[is_tied]][affinities.order])

    def roomy_scale_of(self, places: Floats) -> float:
        """A power of 2 at which the anchors are about as large as a free fit.

        Anchors that fit these rows badly have their least loss at a far smaller size,
        where the rows would have no room to sort themselves.
        """
        given = places[~np.isnan(places[:, 0])]
        (n, dimensions), radius = given.shape, centre_and_radius(given)[1]
        if radius < 1e-30:
            return 1.0
        free = _FREE_RADIUS * (n / self.perplexity) ** _FREE_POWER
        free = min(free, _LARGEST_FREE_RADIUS) / max(dimensions - 1, 1)
        scale = 2.0 ** math.floor(math.log2(1.2 * free / radius))
        # Other objectives make smaller maps, so their anchors are never enlarged.
        is_usual = self.objective.name == "kl" and self.exaggeration == 1
        return scale if is_usual else min(scale, 1.0)

    def _best_scale(self, points: Floats) -> float:
        radius = centre_and_radius(points)[1]
        if radius < 1e-30:
            return 1.0
        scale = 2.0 ** round(math.log2(np.clip(radius, *_RADII) / radius))
        best = self.loss(points * np.float32(scale))
        for factor in 2.0, 0.5:
            while _RADII[0] <= radius * scale * factor <= _RADII[1]:
                trial = self.loss(points * np.float32(scale * factor))
                if trial > best - (_WORTH_RESCALING if scale == 1 else 0):
                    break
                scale, best = scale * factor, trial
        return scale
