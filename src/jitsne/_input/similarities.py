"""Tells similarities from distances."""

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from .._runtime.types import Integers, Matrix
from .._runtime.warn import warn
from .rounding import is_rounding

# The rows that are sampled from the matrix.
_SAMPLED_ROWS = 32
# The share of those rows that must look like similarities. A guess.
_NEARLY_ALL = 0.85
# Values within this share of each other count as equal, so that rounding doesn't lift a
# row's copy above the diagonal.
_TOLERANCE = 1e-3
# A matrix of fewer rows is judged by its diagonal alone, since so few rows agree by
# chance.
_ROWS_TO_COMPARE = 10
# The lists of a sparse matrix that are looked at: at first, and in doubt.
_FIRST_LISTS, _LISTS = 16, 256
# The most pairs of one list that are compared.
_PAIRS_PER_LIST = 48
# A matrix holds similarities if its mean `_trend` is above this, and above so many of
# its standard errors. Graphs of distances had -0.1 to -0.9, but +0.1 with many ties.
_LEAST_TREND, _STANDARD_ERRORS = 0.15, 4
_LIKELY = "so the map may show nothing. Turn them into distances, such as"


def check_for_similarities(matrix: Matrix, name: str = "X") -> None:
    """Raise if this square matrix holds similarities, and warn if it seems to."""
    n = matrix.shape[0]
    rows = np.linspace(0, n - 1, min(n, _SAMPLED_ROWS)).astype(int)
    if sparse.issparse(matrix):
        # Negative values are refused for their sign.
        is_signed = not is_rounding(matrix.data.min(initial=0), matrix.data)
        if not is_signed and _holds_weights(matrix, rows):
            raise ValueError(
                f"{name} holds similarities, not distances: its larger values join "
                "the rows that share more neighbors. Pass it as fit(X, affinities=...)"
                ", where X has the features, or pass the distances in its place."
            )
        return
    if (peaks := _peaks_on_diagonal(matrix[rows], rows)) is not None:
        _refuse_similarities(matrix, peaks)
    # Where the diagonal gives no sign, it takes a full sample to warn.
    if n >= _SAMPLED_ROWS and _share_of_similar(matrix, rows) >= _NEARLY_ALL:
        warn(
            "X seems to hold similarities, since its largest values join the rows "
            f"that are most alike, {_LIKELY} X.max() - X."
        )


def _holds_weights(graph: Matrix, rows: Integers) -> bool:
    """Whether the larger values of a sparse matrix join the rows that are nearer."""
    n = graph.shape[0]
    if n < _ROWS_TO_COMPARE:
        return False
    if graph.nnz - np.count_nonzero(graph.diagonal()) >= n * n - n:
        # All rows share all neighbours, so the values themselves must tell.
        return _share_of_similar(graph.toarray(), rows) >= _NEARLY_ALL
    # Rows at even steps could all be of one kind in a sorted or periodic table.
    rows = np.random.default_rng(0).choice(n, min(n, _LISTS), replace=False)
    if sum(_trend(graph, row) for row in rows[:_FIRST_LISTS]) <= 0:
        return False
    trends = np.array([_trend(graph, row) for row in rows])
    least = max(_LEAST_TREND, _STANDARD_ERRORS * trends.std() / len(rows) ** 0.5)
    return bool(trends.mean() > least)


def _trend(graph: Matrix, row: int) -> float:
    """The rank correlation of a row's values with the neighbours that each end shares.

    Near pairs share more, so it is negative for distances.
    """
    span = slice(*graph.indptr[row : row + 2])
    others = graph.indices[span]
    listed = np.flatnonzero(others != row)
    listed = listed[:: len(listed) // _PAIRS_PER_LIST + 1]
    values = graph.data[span][listed]
    # In a lattice, such as rows of bits, the nearest pairs share no neighbour. So two
    # levels tell nothing, unless the higher is a full weight.
    if len(np.unique(values[values > 0])) < 3 and values.max(initial=0) != 1:
        return 0.0
    theirs = graph[others[listed]]
    # Each end counts as its own neighbour, whether or not the diagonal is stored.
    ends = others[listed].repeat(np.diff(theirs.indptr))
    is_shared = np.isin(theirs.indices, np.r_[others, row]) & (theirs.indices != ends)
    shared = np.diff(np.r_[0, is_shared.cumsum()][theirs.indptr])
    a, b = rankdata([values, shared], axis=1) - (len(listed) + 1) / 2
    return float((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) or 1))


def warn_of_similar_callable(matrix: Matrix) -> None:
    """`matrix` holds what a callable metric gives for all pairs of a few rows."""
    is_above = matrix.diagonal() > np.median(matrix, axis=1)
    if len(matrix) > 2 and is_above.mean() >= _NEARLY_ALL:
        warn(
            "metric seems to give similarities, since it is larger for a row with "
            f"itself than with others, {_LIKELY} 1 - similarity."
        )


def _peaks_on_diagonal(sample: Matrix, rows: Integers) -> Integers | None:
    """The `rows` that aren't empty, if nearly all are largest on the diagonal."""
    own = sample[np.arange(len(rows)), rows].astype(np.float64)
    is_used = own > 0  # An empty row has a cosine of 0 with itself.
    is_top = (own * (1 + _TOLERANCE) >= sample.max(axis=1)) & (own > sample.min(axis=1))
    if is_used.mean() < 0.5 or is_top[is_used].mean() < _NEARLY_ALL:
        return None
    return rows[is_used]


def _share_of_similar(matrix: Matrix, rows: Integers) -> float:
    return float(np.mean([_larger_is_nearer(matrix, row) for row in rows]))


def _refuse_similarities(matrix: Matrix, rows: Integers) -> None:
    n, own = len(matrix), matrix[rows, rows].astype(np.float64)
    # Distances have such a diagonal too, where it was filled to keep each row from
    # being its own neighbour. That is seldom done with ones, so they need less proof.
    has_ones = np.allclose(own, 1, rtol=_TOLERANCE)
    share = _share_of_similar(matrix, rows) if n >= _ROWS_TO_COMPARE else 0.5
    if share < (0.5 if has_ones else _NEARLY_ALL):
        return
    raise ValueError(
        "X holds similarities, not the distances that metric='precomputed' takes: the "
        f"diagonal is the largest value of its row. Pass {1 if has_ones else 'X.max()'}"
        " - X, or for an RBF kernel -np.log(X + 1e-30). If these are distances after "
        "all, call np.fill_diagonal(X, 0) first."
    )


def _larger_is_nearer(matrix: Matrix, row: int) -> float:
    """1 if the row's largest value points to a row more like it than its smallest does.

    It is 0 if the smallest does, and 0.5 for a tie. Rows are alike if they rank the
    others alike, which holds for distances and for similarities.
    """
    others = np.delete(np.arange(len(matrix)), row)
    values = matrix[row, others]
    ends = [values.argmax(), values.argmin()]
    block = matrix[np.ix_(np.r_[row, others[ends]], np.delete(others, ends))]
    own, of_largest, of_smallest = rankdata(block, axis=1) - (block.shape[1] + 1) / 2
    return float(1 + np.sign((own * (of_largest - of_smallest)).sum())) / 2
