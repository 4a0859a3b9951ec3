from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._objectives.forces.pair_kernels import student
from jitsne._objectives.forces.sampling import Sampled
from jitsne._runtime.threads import SERIAL, Threads

from ... import naive
from ...support import seeds


@pytest.mark.parametrize("dof", [1, 3, 4])
@given(seeds, st.integers(2, 600))
def test_enough_draws_give_the_exact_sum(dof, seed, n):
    Y = np.random.default_rng(seed).standard_normal((n, 4), np.float32)
    found = Sampled(student(dof), Y, n).at(None, SERIAL)
    force, potential = naive.repulsion(Y, dof=dof)
    assert naive.relative_error(found.force, force) < 1e-4
    np.testing.assert_allclose(found.potential, potential, rtol=1e-4)


def test_few_draws_are_right_on_average():
    rng = np.random.default_rng(0)
    Y = 2 * rng.standard_normal((2100, 4), np.float32)
    force, _ = naive.repulsion(Y)
    # Each tiny nudge of the map draws another sample.
    nudged = (Y + 1e-4 * rng.standard_normal(Y.shape, np.float32) for _ in range(200))
    draws = [Sampled(student(1), y, 8).at(None, SERIAL).force for y in nudged]
    single = naive.relative_error(draws[0], force)
    assert naive.relative_error(np.mean(draws, axis=0), force) < single / 10


def test_the_sample_is_the_same_on_any_threads():
    Y = np.random.default_rng(0).standard_normal((3000, 4), np.float32)
    with closing(Threads(3)) as threads:
        shared = Sampled(student(1), Y, 8).at(None, threads)
    assert all(map(np.array_equal, shared, Sampled(student(1), Y, 8).at(None, SERIAL)))
