"""The start of a large map, laid out on a coarse copy of P (after Walshaw, 2003).

Exaggerated attraction reaches one edge further in each iteration, so
on many rows a map would swell before its clusters had untangled. Groups of rows are
few edges apart, and cost little.
"""

import numpy as np

from .._affinities.coarse import coarsen
from .._objectives import fitting_objective
from .._optimize.extent import centre_and_radius
from .._optimize.loop import optimize
from .._optimize.phase import Phase, Reuse
from .._runtime.types import Floats
from .judging import Judge

# The rows in a group, until there are this many groups. From 10,000 to 100,000 groups
# gave a million rows the same map.
_GROUP_ROWS, _MOST_GROUPS = 25, 20_000
# The groups' iterations, and their share of the early exaggeration. Their edges are
# long, and at the full exaggeration MNIST lost 0.07 of its global correlation.
_ITERATIONS, _EXAGGERATION = 100, 0.5


def untangled(points: Floats, early_exaggeration: float, judge: Judge) -> Floats:
    """The tiny map `points`, in which each row has moved with its group."""
    count, threads = min(len(points) // _GROUP_ROWS, _MOST_GROUPS), judge.threads
    P, seeds, groups = coarsen(judge.edges, count, threads)
    places = points[seeds]
    factor = max(_EXAGGERATION * early_exaggeration, judge.exaggeration)
    phase = Phase(
        _ITERATIONS, count / factor / 4, 0.5, factor, is_early=True, reuse=Reuse(2, 8)
    )
    objective = fitting_objective(P, judge.objective._replace(name="kl"), threads)
    optimize(objective, places, [phase._replace(is_checked=False)], threads)
    # A row without a group keeps its place, in a map of the new size.
    growth = centre_and_radius(places)[1] / (centre_and_radius(points)[1] or 1)
    is_grouped = groups[:, None] >= 0
    return np.where(is_grouped, places[groups] + points, points * np.float32(growth))
