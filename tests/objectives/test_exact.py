import numpy as np
import pytest

from jitsne._objectives.exact import ExactCrossEntropy, ExactKLDivergence, ExactSNE
from jitsne._objectives.formulas import choose_formula
from jitsne._runtime.threads import SERIAL

from .. import naive

X = np.random.default_rng(0).normal(size=(14, 5))
CONDITIONAL, P = naive.conditional(X, 4), naive.joint(X, 4)


def assert_minimises(objective, loss, dimensions):
    Y = np.random.default_rng(1).normal(size=(len(X), dimensions))
    assert objective.loss(Y) == pytest.approx(loss(Y), rel=1e-12)
    slope = naive.finite_differences(loss, Y)
    np.testing.assert_allclose(objective.forces(Y)[0], slope, atol=1e-8)


@pytest.mark.parametrize("dimensions", [1, 2, 5])
@pytest.mark.parametrize("dof", [1, 2, 0.4, 30])
def test_kl_gradient_matches_finite_differences(dof, dimensions):
    objective = ExactKLDivergence(choose_formula("kl", dof, 1), P, SERIAL)
    assert_minimises(objective, lambda Y: naive.kl(P, Y, dof), dimensions)


@pytest.mark.parametrize("dof", [1, 0.4])
@pytest.mark.parametrize("z_bar", [60.0, 500.0])
def test_cross_entropy_gradient_matches_finite_differences(dof, z_bar):
    objective = ExactCrossEntropy(choose_formula("bce", dof, z_bar), P, SERIAL)
    assert_minimises(objective, lambda Y: naive.cross_entropy(P, Y, z_bar, dof), 2)


def test_cross_entropy_repels_a_collapsed_map_no_harder_than_a_finished_one():
    Y = np.random.default_rng(1).normal(0, 0.01, (len(X), 2))
    mild, harsh = (
        ExactCrossEntropy(choose_formula("bce", 1, z_bar), P, SERIAL).forces(Y)[0]
        for z_bar in (50.0, 0.01)
    )
    np.testing.assert_array_equal(mild, harsh)


@pytest.mark.parametrize("dimensions", [2, 4])
def test_sne_gradient_matches_finite_differences(dimensions):
    objective = ExactSNE(CONDITIONAL, SERIAL)
    assert_minimises(objective, lambda Y: naive.sne(CONDITIONAL, Y), dimensions)
