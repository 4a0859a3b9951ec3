import numpy as np
import pytest
from hypothesis import given

from jitsne import TSNE
from jitsne._objectives.forces import barnes_hut
from jitsne._objectives.forces.barnes_hut import BarnesHut
from jitsne._objectives.forces.pair_kernels import student
from jitsne._objectives.forces.repeller import DEFAULT_ANGLE
from jitsne._runtime.threads import SERIAL

from ... import naive
from ...support import maps


@given(Y=maps())
def test_is_exact_at_angle_zero(Y):
    force, potential = BarnesHut(student(1), Y, 0.0, SERIAL).at(None, SERIAL)
    true_force, true_potential = naive.repulsion(Y)
    np.testing.assert_allclose(force, true_force, atol=1e-4 * abs(true_force).max())
    np.testing.assert_allclose(potential, true_potential, rtol=1e-4)


@given(Y=maps())
def test_keeps_the_normalizer_at_the_default_angle(Y):
    _, potential = BarnesHut(student(1), Y, DEFAULT_ANGLE, SERIAL).at(None, SERIAL)
    assert potential.sum() == pytest.approx(naive.repulsion(Y)[1].sum(), rel=0.02)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.heavy
def test_errs_by_under_two_percent_on_a_finished_map(digits, dimensions, threads):
    Y, dof = (
        TSNE(dimensions, random_state=0).fit_transform(digits[0]),
        max(dimensions - 1, 1),
    )
    force, _ = BarnesHut(student(dof), Y, DEFAULT_ANGLE, SERIAL).at(None, threads)
    assert 0 < naive.relative_error(force, naive.repulsion(Y, dof=dof)[0]) < 0.02


@given(Y=maps())
def test_a_target_is_independent_of_the_others(Y):
    tree, targets = BarnesHut(student(1), Y, DEFAULT_ANGLE, SERIAL), Y[:20] * 1.1
    together = tree.at(targets, SERIAL)
    assert (tree.at(targets[-1:], SERIAL).force == together.force[-1]).all()
    np.testing.assert_allclose(
        together.potential, naive.repulsion(Y, targets)[1], rtol=0.1
    )


@pytest.mark.parametrize("kind", ["collapsed", "coincident", "far point"])
def test_lists_no_more_bodies_for_a_degenerate_map(kind):
    def bodies_listed(Y):
        tree, axes = BarnesHut(student(1), Y, DEFAULT_ANGLE, SERIAL)._tree, (0, 1)
        listed = np.empty(len(Y) + 8, np.uint32)
        box = Y[[5, 5]]
        return barnes_hut._list_bodies(
            axes, tree, box, 0, 0, DEFAULT_ANGLE, 1.0, listed
        )

    usual = np.random.default_rng(0).normal(0, 30, (20_000, 2)).astype(np.float32)
    odd = {
        "collapsed": usual * np.float32(1e-6),
        "coincident": usual[np.arange(len(usual)) % 3],
        "far point": np.vstack([usual, np.float32([[1e12, 0]])]),
    }[kind]
    assert bodies_listed(odd) <= 1.5 * bodies_listed(usual) < len(usual) / 20
