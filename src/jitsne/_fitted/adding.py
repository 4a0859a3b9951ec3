"""Adds rows to a fitted map, for `partial_fit`.

Only the new rows are searched, and the old rows' short lists are updated from them. The
pipeline then runs on those lists, with the old rows as soft anchors.
"""

import numpy as np
from scipy import sparse

from .._affinities import Affinities, AffinitySettings, Sample
from .._input import Input, Rows
from .._input.mapped import PickedRows, is_mapped
from .._input.rescaling import as_csr, dense
from .._neighbors import Distinct, Neighbors, Search, build_search
from .._neighbors.result import among_all
from .._objectives import fitting_objective
from .._pipeline import (
    SHORT_LIST,
    Embedding,
    Found,
    Request,
    Run,
    Settings,
    drain_to_affinities,
    fit_map,
    kl_of,
    search,
    weigh,
)
from .._runtime.threads import Threads
from .._runtime.types import Floats, Matrix
from .._start import Anchors
from .._start.pca import pca_map
from .index import RowIndex
from .placing import relocated
from .updating import with_new_rows

# These constants were tuned with benchmarks.shaping.
# The perplexity over a short list.
_PERPLEXITY = 13.0
# A new row's search finds this many short lists' worth of neighbours, since an old row
# learns only of the new rows that have found it.
_SEARCH_FACTOR = 4
# The `anchoring` of the old rows.
_OLD_ANCHORING = 0.47
# Below the first share of new rows the old ones are held more firmly, and below the
# second they are pinned. Otherwise a map that grows in small steps would drift.
_USUAL_GROWTH, _LEAST_GROWTH = 0.05, 0.01
# A map of m times the rows starts with m ** _SWELLING times the area, or volume.
_SWELLING = 0.9


def _stacked(old: Matrix, new: Input) -> Rows:
    """All rows, sparse if the old ones are. Those that aren't in a file are copied."""
    rows = new.values
    if sparse.issparse(old):
        parts = [old, as_csr(rows).astype(np.result_type(rows.dtype, "f"))]
        return Rows(sparse.csr_array(sparse.vstack(parts, "csr")), new.metric)
    if is_mapped(old):
        return Rows(PickedRows.of(old).followed_by(dense(rows)), new.metric)
    return Rows(np.concatenate([old, dense(rows)]), new.metric)


def joined(index: RowIndex, new: Input, threads: Threads) -> Distinct:
    """All rows of the index, and then the new ones."""
    old = Distinct(Rows(index.rows, index.metric), index.copies)
    return old.followed_by(_stacked(index.rows, new), threads)


def _old_anchoring(growth: float, dof: float) -> float:
    """How firmly the old rows are held, when their number grows by this share.

    Many small additions must not move them more than one large. A kernel of more
    degrees of freedom pulls harder, so it needs stiffer springs too.
    """
    if growth < _LEAST_GROWTH:
        return 1.0
    odds = _OLD_ANCHORING / (1 - _OLD_ANCHORING)
    odds *= max(_USUAL_GROWTH / growth, 1) ** 2 * max(dof, 1)
    return odds / (1 + odds)


def _loosened(old: Floats, n: int, lists: Neighbors | None, threads: Threads) -> Floats:
    """The places for the old rows in a map of n. All are in the kernel's units."""
    centre, swelling = old.mean(axis=0), (n / len(old)) ** (_SWELLING / old.shape[1])
    swollen = centre + (old - centre) * np.float32(swelling)
    return relocated(swollen, lists, threads) if lists else swollen


def _request(
    places: Floats, anchoring: float, scale: float, rows: Distinct, n_old: int, run: Run
) -> Request:
    """`places` are those of the first rows, of which `n_old` are distinct."""
    X, n, dimensions = rows.data.values, rows.data.n_rows, places.shape[1]
    free = np.full((rows.copies.n_rows - len(places), dimensions), np.nan, np.float32)
    # Only the new rows need an order, but a few of them alone have no principal axes.
    last = pca_map(X[min(n_old, max(n - 100, 0)) :], dimensions, run.rng, run.threads)
    init = rows.copies.to_all(np.resize(last[::-1], (n, dimensions))[::-1])
    anchors = Anchors(np.r_[places, free], anchoring, scale)
    return Request(dimensions, init, anchors=anchors, is_addition=True)


def _judged(
    finder: Search, X: Matrix, wanted: AffinitySettings, threads: Threads
) -> Affinities:
    """A sample of the rows' edges, from which the loss of all is estimated."""
    sample = Sample.of(finder, X, wanted.perplexities, wanted.n_neighbors, threads)
    order = np.arange(X.shape[0], dtype=np.int32)
    P = Affinities.from_edges(sample.edges(order), order, threads)
    return P._replace(entropy=sample.entropy)


def add_rows(
    old: Floats,
    scale: float,
    index: RowIndex,
    rows: Distinct,
    settings: Settings,
    pins_old_rows: bool,
    run: Run,
) -> tuple[Embedding, Neighbors | None]:
    """The map of `rows`, of which the first lie at `old`, and their short lists."""
    data, threads, wanted = rows.data, run.threads, settings.affinities
    n_old, factor = index.copies.n_distinct, np.float32(scale)
    X, n, short_lists = data.values, data.n_rows, None
    if wanted.dense:
        lists = search(data, wanted, 0, run).neighbors
        weights = weigh(data, Found(lists), wanted, run)
        affinities = judged = drain_to_affinities(weights, wanted, run)
    else:
        k, short_lists = (
            min(_SEARCH_FACTOR * SHORT_LIST, n - 1),
            index.short_lists(threads),
        )
        run.reporter.begin_neighbors(k)
        finder = build_search(data, k, wanted.search, threads)
        if n > n_old:
            short_lists = with_new_rows(
                short_lists, among_all(finder, X, np.arange(n_old, n), k, threads)
            )
        judged = _judged(finder, X, wanted, threads)
        del finder
        lists = short_lists
        narrow = wanted._replace(
            perplexities=(min(_PERPLEXITY, max(wanted.perplexities)),)
        )
        affinities = drain_to_affinities(
            weigh(data, Found(lists), narrow, run), narrow, run
        )
    anchoring = _old_anchoring(n / n_old - 1, settings.objective.dof)
    if pins_old_rows or anchoring == 1:
        anchoring, places = 1.0, old
    else:
        # Labels part a row from its neighbours on purpose, so it must not jump back.
        near = None if settings.reweighting.supervision else short_lists
        places = _loosened(index.copies.to_distinct(old) * factor, n, near, threads)
        places = index.copies.to_all(places / factor)
    request = _request(places, anchoring, scale, rows, n_old, run)
    result = fit_map(rows, request, settings, run, affinities, lists).embedding

    # The losses are those under the fit's own perplexity, with no springs or
    # reweighting.
    points = rows.copies.to_distinct(result.points) * factor
    objective = fitting_objective(judged, settings.objective, threads)
    kl = loss = float(objective.loss(points[judged.order]))
    if settings.objective.name != "kl":
        del objective
        kl = float(kl_of(points, judged, settings.objective, threads))
    curve = ((result.iterations - 1, loss),)
    return result._replace(kl_divergence=kl, loss=loss, loss_curve=curve), short_lists
