"""Bad input gets an error that names the cause and the remedy, before any work."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.neighbors import kneighbors_graph

from jitsne import TSNE, _estimator
from jitsne._affinities.edges import Edges, row_offsets

from ..support import clusters

X = clusters(120)[0]
DISTANCES = cdist(X, X)
PRECOMPUTED = {"metric": "precomputed", "init": "random"}
MANY = np.zeros((3_000_000, 1), np.float32)


@pytest.fixture(autouse=True)
def _no_work(monkeypatch):
    monkeypatch.setattr(_estimator, "start_threads", lambda _: pytest.fail("began"))


def spoilt(array, value):
    array = array.copy()
    array[3, 1] = value
    return array


REFUSED = {
    "NaN": (spoilt(X, np.nan), {}, "X contains NaN"),
    "infinity": (spoilt(X, np.inf), {}, "X contains infinity"),
    "sparse NaN": (sparse.csr_array(spoilt(X, np.nan)), {}, "X contains NaN"),
    "None": (spoilt(X.astype(object), None), {}, "X contains NaN"),
    "masked": (np.ma.masked_less(X, 0), {}, "X has masked values"),
    "pandas NA": (pd.DataFrame(spoilt(X, np.nan)).convert_dtypes(), {}, "X contains"),
    "polars null": (pl.DataFrame(spoilt(X, np.nan)).fill_nan(None), {}, "X contains"),
    "text": (pd.DataFrame(X).assign(name="a").rename(columns=str), {}, "X must be a"),
    "polars text": (pl.DataFrame(X).with_columns(a=pl.lit("a")), {}, "X must be a"),
    "dates": (
        pd.DataFrame({"a": X[:, 0], "b": pd.Timestamp("2020")}),
        {},
        "X must be a table of numbers",
    ),
    "only dates": (X.astype(int).astype("M8[D]"), {}, "has dates or times"),
    "durations": (pd.DataFrame(X).astype("m8[ns]"), {}, "has dates or times"),
    "Arrow durations": (
        pa.table({"a": X[:, 0], "b": pa.array([None, *range(119)], pa.duration("s"))}),
        {},
        "has dates or times",
    ),
    "polars dates": (pl.DataFrame(X).with_columns(a=pl.date(2020, 1, 1)), {}, "dates"),
    "variance too small": (X * 1e-200, {"metric": "seuclidean"}, "Rescale X"),
    "variance too large": (X * 1e200, {"metric": "seuclidean"}, "Rescale X"),
    "ragged": ([[1, 2], [3]], {}, "X must be a table of numbers"),
    "complex": (X + 1j, {}, "Complex data"),
    "NaN in init": (X, {"init": spoilt(X[:, :2], np.nan)}, "init contains NaN"),
    "huge init": (X, {"init": spoilt(X[:, :2], 1e30)}, "init has values beyond"),
    "NaN distance": (spoilt(DISTANCES, np.nan), PRECOMPUTED, "X contains NaN"),
    "negative distance": (spoilt(DISTANCES, -1), PRECOMPUTED, "turn them into"),
    "not square": (X, PRECOMPUTED, "square distance matrix"),
    "short graph": (
        kneighbors_graph(X, 15, mode="distance"),
        PRECOMPUTED,
        r"lower the perplexity, or pass it as fit\(X, graph=",
    ),
    "1-D": (X[:, 0], {}, "Reshape your data"),
    "3-D": (X.reshape(-1, 2, 4), {}, r"X.reshape\(len\(X\), -1\)"),
    "one row": (X[:1], {}, "minimum of 2"),
    "no columns": (X[:, :0], {}, "0 feature"),
    "shape of init": (X, {"init": X}, r"must be .* \(120, 2\)"),
    "perplexity": (X, {"perplexity": 120}, "Lower it, or use perplexity='auto'"),
    "perplexities": (X, {"perplexity": [5, -1]}, "list of positive numbers"),
    "components": (X, {"n_components": 11}, 'Use method="exact"'),
    "3-D mesh": (X, {"n_components": 3, "method": "fft"}, 'Use method="auto"'),
    "fast SNE": (X, {"objective": "sne"}, 'Pass method="exact"'),
    "metric_params": (X, {"metric_params": {"w": 1}}, "Remove them"),
    "too large for exact": (MANY, {"method": "exact"}, r'GB.* Use method="auto"'),
    "too large a perplexity": (MANY, {"perplexity": 1e6}, "GB.* Lower the perplexity"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_is_refused_with_the_cause(kind):
    data, options, message = REFUSED[kind]
    tsne = TSNE(**options)
    with pytest.raises(ValueError, match=message):
        tsne.fit(data)
    assert not hasattr(tsne, "n_features_in_")


@pytest.mark.parametrize("kind", ["NaN", "NaN in init", "NaN distance"])
def test_nan_is_refused_where_scikit_learn_assumes_there_is_none(kind):
    with config_context(assume_finite=True):
        test_is_refused_with_the_cause(kind)


def test_a_sparse_matrix_with_an_index_out_of_range_is_refused():
    broken = sparse.csr_array(X)
    broken.indices[5] = 10**6
    with pytest.raises(ValueError, match=r"ind(ices|ex values) must be <"):
        TSNE().fit(broken)


def test_offsets_count_past_two_to_the_32():
    offsets = row_offsets(np.full(5, 2**31, np.uint32))
    assert offsets.tolist() == [row * 2**31 for row in range(6)]
    assert Edges(offsets, None, None).rows_per_chunk == 1
