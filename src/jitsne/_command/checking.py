"""How well a map keeps neighbours, and how far the page's lists of them are exact."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._input import checked_input
from .._neighbors import exact_lists
from .._regions.gaps import nearest_in
from .._regions.patches import nearest_dots
from .._runtime.threads import start_threads
from .._runtime.types import Integers

_NEIGHBORS = 10
# Where an exact search of all rows would take too long, so many rows are searched.
_SAMPLED_ROWS = 3000
# The seconds of an exact search on two cores, for each pair of rows and for each of
# their columns. It may take a fixed time, and as long for each cell as reading it may.
_PER_PAIR, _PER_PRODUCT = 3e-10, 8e-12
_ALLOWED, _ALLOWED_PER_CELL = 0.2, 5e-7


class Truth(NamedTuple):
    """Some rows, or all, and the exact nearest of each."""

    rows: Integers
    lists: Integers

    @classmethod
    def of(cls, X: Any, options: Namespace) -> "Truth":
        data = checked_input(X, options.metric, None, may_estimate=True)
        n, cells = data.n_rows, data.values.size
        rows = np.arange(n)
        if (
            n * (n * _PER_PAIR + cells * _PER_PRODUCT)
            > _ALLOWED + cells * _ALLOWED_PER_CELL
        ):
            rows = np.sort(np.random.default_rng(0).permutation(n)[:_SAMPLED_ROWS])
        with start_threads(options.n_jobs) as threads:
            return cls(
                rows, exact_lists(data, rows, min(_NEIGHBORS, n - 1), threads).indices
            )

    def _share_in(self, lists: Integers) -> float:
        return float((self.lists[:, :, None] == lists[:, None]).any(axis=2).mean())

    def recall(self, Y: Any, options: Namespace) -> float:
        points, k = Y.astype(np.float64) / (abs(Y).max() or 1), self.lists.shape[1]
        return self._share_in(nearest_dots(points, k, self.rows, options.n_jobs))

    def for_page(self, graph: Any) -> tuple[Integers, str]:
        """A list for every row, and a caveat unless they are exact."""
        if len(self.rows) == graph.shape[0]:
            return self.lists, ""
        lists = nearest_in(graph, _NEIGHBORS)
        share = np.floor(1000 * self._share_in(lists[self.rows])) / 1000
        return lists, (
            f"These lists are approximate: in a check of {len(self.rows):,} rows, they "
            f"held {share:.1%} of the exact neighbours."
        )
