"""The affinities that a caller passes in place of the search."""

from typing import Any

from .._affinities import Affinities
from .._input import Input, checked_affinities
from .._runtime.threads import SERIAL
from .._runtime.warn import warn

# Among this few rows, a usual perplexity rightly ties each row to most others.
_FEW_ROWS = 64


def given_affinities(data: Input, weights: Any, method: str) -> Affinities | None:
    if weights is None:
        return None
    if data.graph:
        raise ValueError(
            "graph and affinities both replace the search. Pass distances as graph, or "
            "similarities as affinities, but not both."
        )
    if method == "exact":
        raise ValueError(
            'method="exact" computes its own affinities. Drop affinities, or use '
            'method="auto".'
        )
    matrix, n = checked_affinities(weights, data.n_rows), data.n_rows
    given = Affinities.from_csr(matrix, SERIAL)
    if n > _FEW_ROWS and given.perplexity > n / 2 and not matrix.diagonal().any():
        warn(
            "affinities ties each row to most others, as distances would, so the map "
            "may show little. Pass distances as X, with metric='precomputed'."
        )
    return given
