"""Adds rows to a fitted map, for `partial_fit`.

Only the new rows are searched, and the neighbours that the old rows kept are updated
from them. All rows then settle together, while soft springs hold the old ones.
"""

import math

import numpy as np
from scipy import sparse

from ._affinities import (
    Affinities,
    AnyAffinities,
    Edges,
    conditional_affinities,
    neighbors_for,
    symmetrize,
)
from ._affinities.perplexity import conditional_probabilities
from ._input import Input, Rows
from ._neighbors import Neighbors, Search, build_search
from ._neighbors.graph import without_self
from ._neighbors.kept import KEPT, with_new_rows
from ._objectives import fitting_objective
from ._optimize.initial_maps import pca_map
from ._optimize.starts import Start
from ._pipeline import Embedding, Settings, Watcher, embed, find_affinities, kl_of
from ._placement import Placer
from ._reporting import Reporter
from ._runtime.threads import Threads
from ._runtime.types import Integers, Matrix
from ._shaping.anchors import Anchors, anchored_start
from ._shaping.guidance import Guidance

# The constants were chosen with benchmarks/shaping.py.
# The perplexity over the kept neighbours. At a lower one the map breaks into clumps,
# and at a higher one a row's nearest neighbours count no more than its farthest.
_PERPLEXITY = 13.0
# A new row's search finds this many times the kept neighbours. With fewer, old rows in
# sparse places never learn of it. More cost time.
_SEARCH_FACTOR = 4
# The `anchoring` of the old rows. With less they drift, and with more they can't sort
# themselves among the new rows.
_OLD_ANCHORING = 0.65
# Below the first share of new rows the old ones are held more firmly, and below the
# second they are pinned. With lower shares, a map that grows in small steps drifts.
# With higher ones, old rows make no room for the new.
_USUAL_GROWTH, _LEAST_GROWTH = 0.05, 0.01
# The rows from which the loss is estimated, to about 0.05. More cost time.
_JUDGED_ROWS = 512


def joined(old: Matrix, new: Input) -> Rows:
    """All rows, in arrays of their own, and sparse if the old ones are."""
    rows = new.values
    if sparse.issparse(old):
        parts = [old, sparse.csr_array(rows, dtype=np.result_type(rows.dtype, "f"))]
        return Rows(sparse.csr_array(sparse.vstack(parts, "csr")), new.metric)
    rows = rows.toarray() if sparse.issparse(rows) else rows
    return Rows(np.concatenate([old, rows]), new.metric)


def _among_all(
    search: Search, X: Matrix, rows: Integers, k: int, threads: Threads
) -> Neighbors:
    """The k nearest other rows of X to each of these."""
    found = search.nearest(X[rows], k + 1, threads)
    return Neighbors(*without_self(rows, found.indices, found.distances), found.unit)


def _conditionals(
    search: Search,
    X: Matrix,
    rows: Integers,
    perplexities: tuple[float, ...],
    threads: Threads,
) -> Matrix:
    """p_j|i for these rows i, as a CSR array with a column for each row of X."""
    k = neighbors_for(max(perplexities), X.shape[0] - 1)
    columns, distances, _, _ = _among_all(search, X, rows, k, threads)
    weights, _ = conditional_probabilities(distances, perplexities)
    parts = weights.ravel(), columns.ravel(), np.arange(len(rows) + 1) * k
    matrix = sparse.csr_array(parts, shape=(len(rows), X.shape[0]))
    matrix.eliminate_zeros()
    return matrix


def _judging_affinities(
    search: Search, X: Matrix, perplexities: tuple[float, ...], threads: Threads
) -> Affinities:
    """Some rows' edges and an estimate of P's entropy, which give the loss of all."""
    n, rng = X.shape[0], np.random.default_rng(0)
    rows = np.sort(rng.permutation(n)[:_JUDGED_ROWS])
    chosen = _conditionals(search, X, rows, perplexities, threads)
    # Each row draws one neighbour j, for which p_i|j is looked up too.
    totals = chosen.data.cumsum(dtype=np.float64)
    drawn = np.searchsorted(totals, np.arange(len(rows)) + rng.random(len(rows)))
    drawn = np.clip(drawn, chosen.indptr[:-1], chosen.indptr[1:] - 1)
    back = _conditionals(search, X, chosen.indices[drawn], perplexities, threads)
    ratios = back[np.arange(len(rows)), rows] / chosen.data[drawn]
    entropy = -np.sum(chosen.data * np.log(chosen.data), dtype=float) / len(rows)
    entropy += math.log(2 * n) - np.log1p(ratios).mean(dtype=float)
    offsets = chosen.indptr[np.searchsorted(rows, np.arange(n + 1))]
    edges = Edges.of(sparse.csr_array((chosen.data, chosen.indices, offsets), (n, n)))
    return Affinities(edges, np.arange(n, dtype=np.int32), entropy)


def _old_anchoring(growth: float, dof: float) -> float:
    """How firmly the old rows are held, when their number grows by this share.

    Many small additions must not move them more than one large. A kernel of more
    degrees of freedom pulls harder, so it needs stiffer springs too.
    """
    if growth < _LEAST_GROWTH:
        return 1.0
    odds = _OLD_ANCHORING / (1 - _OLD_ANCHORING)
    odds *= max(_USUAL_GROWTH / growth, 1) * max(dof, 1)
    return odds / (1 + odds)


def _guidance(
    placer: Placer,
    X: Matrix,
    affinities: AnyAffinities,
    settings: Settings,
    pins_old_rows: bool,
    rng: np.random.RandomState,
    threads: Threads,
) -> Guidance:
    fitted, order = placer.fitted, affinities.order
    (n_old, dimensions), n = fitted.points.shape, len(order)
    places = np.full((n, dimensions), np.nan, np.float32)
    places[:n_old] = fitted.points * np.float32(fitted.scale)
    # Only the new rows need an order, but a few of them alone have no principal axes.
    last = pca_map(X[min(n_old, max(n - 100, 0)) :], dimensions, rng, threads)
    initial = np.resize(last[::-1], (n, dimensions))[::-1]
    anchoring = _old_anchoring(n / n_old - 1, settings.objective.dof)
    # The rows' own neighbours would undo a map that was made from other ones.
    is_pinned = pins_old_rows or fitted.has_given_edges
    anchors = Anchors(places[order], 1.0 if is_pinned else anchoring)
    unit = 4 * settings.objective.row_weight(n)
    points, springs = anchored_start(
        affinities.edges, anchors, unit, initial[order], threads
    )
    return Guidance(points, Start.ADDING, (), (springs,), fitted.scale)


def add_rows(
    placer: Placer,
    data: Rows,
    settings: Settings,
    pins_old_rows: bool,
    rng: np.random.RandomState,
    threads: Threads,
    reporter: Reporter,
    watch: Watcher | None = None,
) -> Embedding:
    """The map of `data`, whose first rows are those of the placer's map."""
    fitted, X, n = placer.fitted, data.values, data.n_rows
    perplexities, _, method, is_exact = settings.affinities
    kept = None
    if is_exact:
        judged = find_affinities(data, settings.affinities, 0, threads, reporter)
        affinities = judged
    else:
        k, new = min(_SEARCH_FACTOR * KEPT, n - 1), np.arange(len(fitted.points), n)
        reporter.begin_neighbors(k)
        old = placer.training_neighbors(threads)
        search = build_search(
            data, k, "exact" if method == "exact" else "auto", threads
        )
        kept = with_new_rows(old, _among_all(search, X, new, k, threads))
        judged = _judging_affinities(search, X, perplexities, threads)
        del search
        narrow = (min(_PERPLEXITY, max(perplexities)),)
        # The next call may change the indices, so it gets a copy.
        lent = kept._replace(indices=kept.indices.copy())
        affinities = symmetrize(conditional_affinities(lent, narrow, threads), threads)
    guidance = _guidance(placer, X, affinities, settings, pins_old_rows, rng, threads)
    result = embed(affinities, guidance, settings, threads, reporter, watch)
    points = result.points * np.float32(fitted.scale)
    loss = fitting_objective(judged, settings.objective, threads).loss(
        points[judged.order]
    )
    is_kl = settings.objective.name == "kl"
    kl = loss if is_kl else kl_of(points, judged, settings.objective, threads)
    curve = ((result.iterations - 1, loss),)
    return result._replace(
        kl_divergence=float(kl), loss=float(loss), loss_curve=curve, neighbors=kept
    )
