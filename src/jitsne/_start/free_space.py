"""Finds room in a map for a cluster that it doesn't have yet."""

import numpy as np
from scipy.spatial import KDTree

from .._input.rescaling import even_sample
from .._optimize.extent import centre_and_radius
from .._runtime.types import Doubles, Floats

# The points that are sampled from the map, and the places that are tried for each
# cluster. Both are guesses.
_SAMPLED_POINTS, _TRIED_PLACES = 4000, 256
# A place's clearance is its distance to the nth nearest sampled point, so that one
# stray point doesn't spoil a gap.
_NTH = 3
# A new cluster needs a clearance of this many times its radius. A guess.
_ROOM = 1.6
# A floor on the typical distance between points, in the map's units.
_LEAST_SPACING = 0.01


class FreeSpace:
    def __init__(self, points: Floats, seen: int = _SAMPLED_POINTS):
        sample = np.asarray(even_sample(points, seen), np.float64)
        self._tree, self._rng = KDTree(sample), np.random.default_rng(0)
        self._centre, self._radius = centre_and_radius(sample)
        self._power, rank = 1 / points.shape[1], min(10, len(sample))
        reach = np.median(self._tree.query(sample[::8], [rank])[0])
        # A cluster of m rows has the radius `spacing * m ** power`, as the others do.
        spacing = reach / (rank * len(points) / len(sample)) ** self._power
        self._spacing = max(float(spacing), _LEAST_SPACING)
        self._taken, self._rooms = np.empty((0, points.shape[1])), np.empty(0)

    def take(self, size: int, wish: Floats | None, core: float = 0.0) -> Doubles:
        """The free place nearest to `wish` for so many rows around a disc, `core`."""
        room = _ROOM * (self._spacing * size**self._power + core)
        wish = self._centre if wish is None else wish
        steps = self._rng.standard_normal((_TRIED_PLACES, len(wish)))
        steps /= np.sqrt(np.square(steps).sum(axis=1, keepdims=True))
        reach = 2 * (self._radius + room) + np.square(self._rooms).sum() ** 0.5
        places = wish + steps * np.linspace(0, reach, _TRIED_PLACES)[:, None]
        gaps = self._tree.query(places, [min(_NTH, self._tree.n)])[0][:, 0]
        apart = np.sqrt(np.square(places[:, None] - self._taken).sum(axis=2))
        gaps = np.minimum(gaps, (apart - self._rooms).min(axis=1, initial=np.inf))
        place = places[np.minimum(gaps, room).argmax()]
        self._taken, self._rooms = np.r_[self._taken, [place]], np.r_[self._rooms, room]
        return place
