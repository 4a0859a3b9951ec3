"""Affinities that a fit needn't compute: the caller's, or those of the last fit."""

from typing import Any

from .._affinities import Affinities, AnyAffinities
from .._input import Input, checked_affinities
from .._pipeline import Settings
from .._runtime.threads import SERIAL, Threads
from .._runtime.warn import warn

# Among this few rows, a usual perplexity ties each row to most others. With a lower
# limit our own affinities get a warning, and with a higher one more mistakes pass.
_FEW_ROWS = 64


def given_affinities(tsne: Any, data: Input, weights: Any) -> Affinities | None:
    if weights is None:
        return None
    if data.graph:
        raise ValueError(
            "graph and affinities both replace the search. Pass distances as graph, or "
            "similarities as affinities, but not both."
        )
    if tsne.method == "exact":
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


def kept_affinities(
    tsne: Any, data: Input, settings: Settings, threads: Threads
) -> tuple[str | None, AnyAffinities | None]:
    """With `warm_start`, this fit's key, and the kept affinities if they match."""
    if not tsne.warm_start:
        return None, None
    key, metric = settings.affinities.key(data, threads), data.searched.metric.name
    if key != vars(tsne).get("_affinities_key"):
        return key, None
    is_other_callable = callable(metric) and metric is not tsne._placer.metric.name
    return key, None if is_other_callable else tsne._affinities
