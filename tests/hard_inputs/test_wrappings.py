"""Data in its usual wrapping gives the map of clean data, or the line that mends it."""

import pickle
import re
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.neighbors import kneighbors_graph

from jitsne import TSNE, metrics, neighbor_graph
from jitsne._input import checked_input

from ..support import assert_loses_less_than_pca, assert_separates, clusters

X, LABELS = clusters(60)
DISTANCES = squareform(pdist(X))
UPPER = np.triu(np.ones((60, 60), bool), 1)
# Each row has a copy, so rounding puts values off the diagonal below zero too.
TWINS = np.vstack([X[:30], X[:30]])
PRECOMPUTED = {"metric": "precomputed", "init": "random"}


def estimator(**options):
    return TSNE(perplexity=5, max_iter=250, random_state=0, **options)


def assert_same_results(held, clean, queries=None, **options):
    """Every function that takes X reads `held` as `clean`, and leaves it unchanged."""
    before = pickle.dumps(held)
    ours, wanted = (estimator(**options).fit(data) for data in (held, clean))
    Y, metric = wanted.embedding_, options.get("metric", "euclidean")
    assert_array_equal(ours.embedding_, Y)
    new = held if queries is None else queries
    assert_array_equal(ours.transform(new), wanted.transform(clean))
    for function in [
        lambda data: neighbor_graph(data, 5, metric=metric).toarray(),
        lambda data: metrics.neighbor_recall(data, Y, metric=metric, sample_size=30),
    ]:
        assert_array_equal(function(held), function(clean))
    assert pickle.dumps(held) == before


def arrow(kind):
    pa = pytest.importorskip("pyarrow")
    column = pa.array(X.tolist())
    series = pd.Series(column, dtype=pd.ArrowDtype(column.type))
    assert series.dtype.kind == "O"  # pandas caches this, and pickles the cache.
    return {
        "array": column,
        "fixed": pa.array(X.tolist(), pa.list_(pa.float64(), 8)),
        "chunks": pa.chunked_array([column[:9], column[9:]]),
        "table": pa.table({"v": column}),
        "pandas": series,
    }[kind]


COLUMNS = {
    "arrays": pd.Series(list(X), index=np.arange(60)[::-1] + 5),
    "lists": pd.Series(X.tolist()),
    "batches of one": pd.Series(list(X[:, None])),
    "frame": pd.DataFrame({"v": list(X)}),
    "objects": pd.Series(list(X)).to_numpy(),
    "objects of a frame": pd.DataFrame({"v": list(X)}).to_numpy(),
    "polars lists": pl.Series(X.tolist()),
    "polars arrays": pl.Series(X),
    "polars frame of lists": pl.DataFrame({"v": X.tolist()}),
    "polars frame of arrays": pl.DataFrame({"v": pl.Series(X)}),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_of_vectors_is_a_table(kind):
    assert_same_results(COLUMNS[kind], X)


@pytest.mark.parametrize("kind", ["array", "fixed", "chunks", "table", "pandas"])
def test_an_arrow_column_of_vectors_is_a_table(kind):
    assert_same_results(arrow(kind), X)


def test_a_column_of_sparse_rows_stays_sparse():
    rows = sparse.csr_matrix(X)
    values = checked_input(pd.Series(list(rows))).values
    assert_array_equal(values.toarray(), X)


@pytest.mark.skipif(
    sklearn.__version__.startswith("1.6."), reason="It keeps only a frame's index."
)
def test_pandas_output_keeps_the_index_of_a_column():
    column, tsne = COLUMNS["arrays"], estimator().set_output(transform="pandas")
    assert_array_equal(tsne.fit_transform(column).index, column.index)
    assert_array_equal(tsne.transform(column.iloc[7:9].to_frame()).index, [57, 56])


def with_row(row, vector):
    return [*X.tolist()[:row], vector, *X.tolist()[row + 1 :]]


class AnnData:
    obsm, shape = None, (60, 8)


REFUSED = {
    "ragged": (pd.Series(with_row(3, [1.0])), "Row 3 of X .* length 1, .* 8"),
    "ragged at first": (pl.Series(with_row(0, [1.0])), "Row 0 of X .* length 1"),
    "None": (pd.Series(with_row(0, None)), "Row 0 of X has no vector"),
    "NaN": (pd.Series(with_row(3, np.nan)), "Row 3 of X has no vector"),
    "null": (pl.Series(with_row(3, None)), "Row 3 of X has (no vector|.* length 0)"),
    "null value": (pl.Series(with_row(3, [None] * 8)), "X contains NaN"),
    "images": (pd.Series(list(X.reshape(-1, 2, 4))), r"np.ravel\(v\)"),
    "words": (pd.Series([["a", "b"]] * 60), "X must be a table of numbers"),
    "among columns": (pd.DataFrame({"id": LABELS, "v": list(X)}), r"X\['v'\]"),
    "among polars": (pl.DataFrame({"id": LABELS, "v": X.tolist()}), r"X\['v'\]"),
    "AnnData": (AnnData(), r'adata.obsm\["X_pca"\].*adata.X'),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_wrapping_with_no_plain_meaning_is_refused(kind):
    held, message = REFUSED[kind]
    with pytest.raises(ValueError, match=message):
        estimator().fit(held)


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
@pytest.mark.parametrize("write", [str, lambda row: str(row.tolist())])
def test_vectors_written_as_text_get_a_line_that_reads_them(series, write):
    column = series([write(row) for row in X])
    with pytest.raises(ValueError, match="written as text") as refusal:
        estimator().fit(column)
    line = re.search(r"np\.array\(.*\)", str(refusal.value))[0]
    np.testing.assert_allclose(eval(line, {"np": np, "column": column}), X, atol=1e-6)


HALVES = {
    "condensed": pdist(X),
    "condensed list": pdist(X).tolist(),
    "upper": np.triu(DISTANCES),
    "lower": np.tril(DISTANCES),
    "NaN below": np.where(UPPER.T, np.nan, DISTANCES),
    "NaN above and on the diagonal": pd.DataFrame(DISTANCES).where(UPPER.T),
    "ones below": np.where(UPPER.T, 1, DISTANCES),  # As in 1 - np.triu(similarities).
}


@pytest.mark.parametrize("kind", HALVES)
def test_half_of_the_distances_is_mirrored(kind):
    assert_same_results(HALVES[kind], DISTANCES, DISTANCES, **PRECOMPUTED)


@pytest.mark.parametrize("half", [sparse.triu, sparse.tril])
def test_half_of_a_graph_is_mirrored_with_its_stored_zeros(half):
    graph = kneighbors_graph(X, 18, mode="distance")
    graph = graph.maximum(graph.T)
    graph.data[graph.data < 2] = 0
    assert_same_results(half(graph, format="csr"), graph, graph, **PRECOMPUTED)
    ours, wanted = (estimator().fit_transform(X, graph=g) for g in (half(graph), graph))
    assert_array_equal(ours, wanted)


@pytest.mark.parametrize(
    ("held", "message"),
    [
        (pdist(X)[1:], "no number of rows has 1769 pairs"),
        (DISTANCES[np.triu_indices(60)], "diagonal"),
        (DISTANCES[np.tril_indices(60, -1)], "lower triangle"),
        (np.where(UPPER & (DISTANCES > 2), DISTANCES, np.nan), "X contains NaN"),
    ],
)
def test_an_incomplete_half_is_refused(held, message):
    with pytest.raises(ValueError, match=message):
        estimator(**PRECOMPUTED).fit(held)


@pytest.mark.parametrize("queries", [np.triu(DISTANCES + 1), rbf_kernel(X, gamma=0.01)])
def test_square_queries_are_taken_as_they_are(queries):
    tsne = estimator(**PRECOMPUTED).fit(DISTANCES)
    assert_array_equal(tsne.transform(queries)[1:], tsne.transform(queries[1:]))


def as_graph(matrix):
    graph = sparse.csr_array(np.ones_like(matrix))
    graph.data = matrix.ravel().copy()
    return graph


@pytest.mark.parametrize("hold", [np.asarray, as_graph])
@pytest.mark.parametrize("dtypes", ["dd", "ff", "fd"])
def test_distances_rounded_below_zero_are_zero(dtypes, hold):
    rounded = (1 - cosine_similarity(TWINS.astype(dtypes[0]))).astype(dtypes[1])
    assert rounded[UPPER].min() < 0
    assert_same_results(hold(rounded), hold(rounded.clip(0)), **PRECOMPUTED)


def test_rounding_is_told_among_tiny_and_among_huge_distances():
    for scale, below in [(1e-6, -(2.0**-22)), (1e6, -0.3)]:
        held = np.where(DISTANCES[0, 1] == DISTANCES, below, scale * DISTANCES)
        assert checked_input(held, "precomputed").values.min() == 0


def test_rounding_on_the_diagonal_costs_no_copy():
    rounded = 1 - cosine_similarity(X)
    assert rounded.min() < 0
    assert_same_results(rounded, rounded.clip(0), **PRECOMPUTED)
    large = 1 - cosine_similarity(clusters(1000)[0])
    tracemalloc.start()
    try:
        checked_input(large, "precomputed")
        assert tracemalloc.get_traced_memory()[1] < large.nbytes / 8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_callable_may_round_below_zero(dtype):
    def cosine(a, b):
        return 1 - a @ b

    rows = (TWINS / np.linalg.norm(TWINS, axis=1, keepdims=True)).astype(dtype)
    assert min(cosine(row, row) for row in rows) < 0
    ours, wanted = (
        estimator(metric=metric).fit_transform(rows)
        for metric in (cosine, lambda a, b: max(cosine(a, b), 0))
    )
    assert_array_equal(ours, wanted)


@pytest.mark.parametrize("hold", [np.asarray, as_graph])
@pytest.mark.parametrize(
    "held",
    [
        -DISTANCES,
        1e-9 * (DISTANCES - 3),
        DISTANCES - 1e-3,
        DISTANCES - 3 + 1e12 * np.eye(60),
    ],
    ids=["negated", "in tiny units", "slightly", "beside a huge diagonal"],
)
def test_truly_negative_distances_are_refused(held, hold):
    with pytest.raises(ValueError, match="Negative values"):
        estimator(**PRECOMPUTED).fit(hold(held))


SIMILARITIES = {
    "cosine": cosine_similarity(X),
    "cosine with copies": cosine_similarity(TWINS.astype(np.float32)),
    "correlation": np.corrcoef(X),
    "RBF": rbf_kernel(X, gamma=0.02),
    "per cent": 100 * cosine_similarity(X + 5),
    "triangular": np.triu(cosine_similarity(X)),
}


@pytest.mark.parametrize("kind", SIMILARITIES)
def test_similarities_get_the_line_that_converts_them(kind):
    held, tsne = SIMILARITIES[kind], estimator(**PRECOMPUTED)
    with pytest.raises(ValueError, match="holds similarities, not") as refusal:
        tsne.fit(held)
    line = re.search(r"Pass (.*? - X)", str(refusal.value))[1]
    assert_separates(
        tsne.fit_transform(eval(line, {"X": held})),
        LABELS,
        TWINS if "copies" in kind else X,
        whole=False,
        beats=assert_loses_less_than_pca,
    )


@pytest.mark.parametrize(
    ("held", "metric"),
    [
        (cosine_similarity(abs(X)) * (1 - np.eye(60)), "precomputed"),
        (abs(X) @ abs(X).T, "precomputed"),
        (1 - pdist(abs(X), "cosine"), "precomputed"),
        (abs(X), np.dot),
    ],
    ids=["no diagonal", "dot products", "condensed", "callable"],
)
def test_likely_similarities_get_a_warning(held, metric):
    with pytest.warns(UserWarning, match="seems to .* similarities"):
        neighbor_graph(held, 5, metric=metric)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev", "hamming"])
@pytest.mark.parametrize("width", [2, 20, 2000])
def test_sound_condensed_distances_are_taken_in_silence(metric, width):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = rng.standard_t(1 + seed, size=(40 + 7 * seed, width)).round() + 0.5
        assert checked_input(pdist(rows, metric), "precomputed").n_rows == len(rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("diagonal", [0.01, 1, 1e9])
@pytest.mark.parametrize("rows", [X, np.random.default_rng(0).normal(size=(60, 30))])
def test_distances_may_have_any_diagonal(rows, diagonal):
    clean = cdist(rows, rows)
    clean /= clean.max()
    assert_same_results(clean + diagonal * np.eye(60), clean, clean, **PRECOMPUTED)
