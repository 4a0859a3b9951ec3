import numpy as np
import pytest
from hypothesis import given

from jitsne._objectives.forces.all_pairs import AllPairs
from jitsne._objectives.forces.grid import Bounds, grid_over
from jitsne._objectives.forces.mesh import Mesh
from jitsne._objectives.forces.pair_kernels import Logistic, student
from jitsne._optimize.phase import FINE_SPACING, SPACING
from jitsne._runtime.threads import SERIAL, Threads

from ... import naive
from ...support import maps


def mesh_over(Y, dof=1, threads=SERIAL, margin=0.0, spacing=SPACING, pair=None):
    pair = pair or student(dof)
    sides = np.add(Bounds(Y).sides(threads), 2 * margin)
    return Mesh(pair, Y, grid_over(*sides, pair, spacing), threads, margin)


@given(Y=maps(dimensions=[1, 2], scales=[1e-4, 0.1, 1.0, 10.0]))
def test_matches_numpy_within_a_small_error_for_each_close_pair(Y):
    force, potential = mesh_over(Y).at(None, SERIAL)
    true_force, true_potential = naive.repulsion(Y)
    nearby = 1 + true_potential
    assert (abs(potential - true_potential) < 0.02 * nearby).all()
    assert (abs(force - true_force).max(axis=1) < 0.03 * nearby).all()


@pytest.mark.parametrize("scale", [1e-6, 1e-4, 1e-2])
def test_resolves_the_force_in_a_collapsed_map(scale):
    Y = np.random.default_rng(0).normal(0, scale, (500, 2)).astype(np.float32)
    force, _ = mesh_over(Y).at(None, SERIAL)
    assert naive.relative_error(force, naive.repulsion(Y)[0]) < 0.02


@pytest.mark.parametrize("dof", [1, 0.5, 3])
@pytest.mark.heavy
def test_errs_by_a_few_percent_on_a_finished_map(digits_fit, dof):
    Y = digits_fit.embedding_
    force, potential = mesh_over(Y, dof).at(None, SERIAL)
    true_force, true_potential = naive.repulsion(Y, dof=dof)
    assert naive.relative_error(force, true_force) < 0.04
    assert potential.sum() == pytest.approx(true_potential.sum(), rel=0.005)


def test_reads_other_targets_and_survives_those_beyond_the_grid():
    rng = np.random.default_rng(0)
    Y, targets = rng.normal(0, 3, (2, 300, 2)).astype(np.float32)
    mesh = mesh_over(Y, margin=10)
    force, _ = mesh.at(targets, SERIAL)
    assert naive.relative_error(force, naive.repulsion(Y, targets)[0]) < 0.03
    assert np.isfinite(mesh.at(targets * np.float32(1e12), SERIAL).force).all()


def test_is_the_same_bit_for_bit_on_any_number_of_threads():
    Y = np.random.default_rng(0).normal(0, 20, (100_000, 2)).astype(np.float32)
    threads = Threads(5)
    shared = mesh_over(Y, threads=threads).at(None, threads)
    threads.close()
    assert (shared.force == mesh_over(Y).at(None, SERIAL).force).all()


def test_a_point_does_not_push_itself():
    # Without the correction, its place within a cell gives a force of up to 0.03.
    lattice = 12.0 * np.indices((30, 30)).reshape(2, -1).T
    Y = (lattice + np.random.default_rng(0).random((900, 2))).astype(np.float32)
    force, potential = mesh_over(Y).at(None, SERIAL)
    true_force, true_potential = naive.repulsion(Y)
    np.testing.assert_allclose(force, true_force, atol=2e-3)
    np.testing.assert_allclose(potential, true_potential, atol=2e-3)


@pytest.mark.parametrize("pair", [student(1), student(0.5), Logistic(student(1))])
@pytest.mark.parametrize("dimensions", [1, 2])
def test_the_force_of_one_clump_is_right_at_every_distance(pair, dimensions):
    """Each doubling of the distance is served by another grid of the pyramid."""
    rng = np.random.default_rng(0)
    Y = rng.normal(0, 0.5, (20, dimensions)).astype(np.float32)
    directions = rng.normal(size=(500, dimensions))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    targets = np.float32(directions * np.geomspace(3, 150, 500)[:, None])
    found = mesh_over(Y, margin=160, spacing=FINE_SPACING, pair=pair).at(
        targets, SERIAL
    )
    wanted = AllPairs(pair, Y).at(targets, SERIAL)
    errors = np.linalg.norm(found.force - wanted.force, axis=1)
    assert (errors < 0.03 * np.linalg.norm(wanted.force, axis=1)).all()
    np.testing.assert_allclose(found.potential, wanted.potential, rtol=0.01)


def test_refreshing_follows_a_map_that_moves_grows_and_shrinks():
    start = np.random.default_rng(0).normal(0, 8, (5000, 2)).astype(np.float32)
    Y = start * np.float32(0.5)
    room = grid_over(*Bounds(start).sides(SERIAL), student(1), FINE_SPACING)
    mesh = Mesh(student(1), Y, room, SERIAL)
    for scale, shift in (0.99, 100), (0.3, -7), (0.8, 0):
        Y[:] = scale * start + shift
        SERIAL.play(mesh.refreshing)
        wanted = AllPairs(student(1), Y).at(None, SERIAL).force
        assert naive.relative_error(mesh.at(None, SERIAL).force, wanted) < 0.01
    Y *= 1e6  # Now it has far outgrown the room.
    SERIAL.play(mesh.refreshing)
    assert np.isfinite(mesh.at(None, SERIAL).force).all()
