"""Affinities that a fit needn't compute: the caller's, or those of the last fit."""

from typing import Any

from .._affinities import Affinities, AnyAffinities
from .._input import Input, checked_affinities
from .._pipeline import Settings
from .._runtime.threads import SERIAL, Threads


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
    return Affinities.from_csr(checked_affinities(weights, data.n_rows), SERIAL)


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
