"""Averages values over each row's neighbours."""

import numpy as np

from .._affinities import Edges
from .._objectives.attraction import along_edges
from .._objectives.forces.pair_kernels import Gaussian
from .._runtime.threads import Threads
from .._runtime.types import Floats


def neighbor_sums(edges: Edges, values: Floats, threads: Threads) -> Floats:
    """P @ values, which is a Gaussian kernel's pull on points at the origin."""
    origin, out = np.zeros_like(values), np.empty_like(values)
    threads.play([along_edges(Gaussian(), edges, (origin, values), -1.0, origin, out)])
    return out


def smoothed(edges: Edges, values: Floats, rounds: int, threads: Threads) -> Floats:
    """`values` (n, columns), replaced so many times by their neighbours' mean."""
    sums = edges.row_sums()[:, None]
    for _ in range(rounds):
        totals = neighbor_sums(edges, values, threads)
        values = np.divide(totals, sums, out=values.copy(), where=sums > 1e-30)
    return values
