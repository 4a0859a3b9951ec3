import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import cdist

from jitsne._objectives.forces.all_pairs import AllPairs
from jitsne._objectives.forces.pair_kernels import Gaussian, Logistic, student
from jitsne._runtime.threads import SERIAL

from ... import naive
from ...support import maps


@pytest.mark.parametrize("dof", [1, 2, 0.5, 0.7])
@given(Y=maps())
def test_matches_numpy(Y, dof):
    force, potential = AllPairs(student(dof), Y).at(None, SERIAL)
    true_force, true_potential = naive.repulsion(Y, dof=dof)
    np.testing.assert_allclose(force, true_force, atol=1e-4 * abs(true_force).max())
    np.testing.assert_allclose(potential, true_potential, rtol=1e-4)


@pytest.mark.parametrize("pair", [Gaussian(), Logistic(student(1)), student(5)])
def test_each_pair_kernel_pushes_down_the_slope_of_its_potential(pair):
    rng = np.random.default_rng(0)
    sources, targets = rng.normal(size=(2, 21, 2)).astype(np.float32)

    def potentials(points):
        return pair.terms(cdist(points, sources, "sqeuclidean"))[1].sum(axis=1)

    force, potential = AllPairs(pair, sources).at(targets, SERIAL)
    slope = naive.finite_differences(lambda Y: potentials(Y).sum(), targets)
    np.testing.assert_allclose(potential, potentials(targets), rtol=1e-5)
    np.testing.assert_allclose(force, -slope / 2, atol=1e-5)
