import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._runtime import algebra

from ..support import seeds

sizes = st.integers(1, 40)


@pytest.mark.parametrize("table", [(5, 5), (1000, 1000)], ids=["small", "large"])
@given(seeds, sizes, sizes, sizes, st.booleans())
def test_the_thin_product_matches_numpy(table, seed, n, m, width, transpose):
    rng = np.random.default_rng(seed)
    left, right = rng.normal(size=(n, m)), rng.normal(size=(m, width))
    multiply = algebra.thin_product_for(np.empty(table))
    found = multiply(left.T if transpose else left, right, transpose)
    np.testing.assert_allclose(found, left @ right, atol=1e-4)


@given(seeds, sizes, st.integers(1, 6))
def test_orthonormal_columns_span_the_same_space_and_no_more(seed, n, rank):
    rng = np.random.default_rng(seed)
    columns = rng.integers(-9, 9, (n, rank)) @ rng.integers(-9, 9, (rank, 8))
    basis = algebra.orthonormal(columns)
    is_used = basis.any(axis=0)
    assert is_used.sum() == np.linalg.matrix_rank(columns)
    np.testing.assert_allclose(basis.T @ basis, np.diag(is_used), atol=1e-12)
    np.testing.assert_allclose(basis @ basis.T @ columns, columns, atol=1e-9)


@given(seeds, st.integers(3, 14))
def test_the_leading_eigenvectors_match_lapack(seed, n):
    rows = np.random.default_rng(seed).normal(size=(30, n))
    wanted = np.linalg.eigh(rows.T @ rows)[1][:, :-4:-1]
    found = algebra.leading_eigenvectors(rows.T @ rows, 3)
    np.testing.assert_allclose(abs(found.T @ wanted), np.eye(3), atol=1e-8)


@pytest.mark.parametrize("is_singular", [False, True])
def test_the_inverse_covariance_gives_the_distances_of_the_pseudoinverse(is_singular):
    rows = np.random.default_rng(0).normal(size=(50, 6)) * [1, 10, 1, 1, 0.1, 1]
    if is_singular:
        rows[:, 2], rows[:, 3] = rows[:, 0] - rows[:, 1], 0
    covariance, gaps = np.cov(rows.T), rows - rows[0]
    found = gaps @ algebra.inverse_covariance(covariance) @ gaps.T
    wanted = gaps @ np.linalg.pinv(covariance, 1e-12) @ gaps.T
    np.testing.assert_allclose(found, wanted, atol=1e-8)
