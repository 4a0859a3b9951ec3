import numpy as np
import pytest

from jitsne._objectives.forces import repeller as module
from jitsne._objectives.forces.all_pairs import AllPairs
from jitsne._objectives.forces.barnes_hut import BarnesHut
from jitsne._objectives.forces.mesh import Mesh
from jitsne._objectives.forces.pair_kernels import Gaussian, student
from jitsne._objectives.forces.repeller import (
    Repeller,
    RepulsionSettings,
    frozen_field,
    precise_potential,
)
from jitsne._runtime.threads import SERIAL, Backlog

from ... import naive


def cloud(n, spread, dimensions=2):
    return np.random.default_rng(0).normal(0, spread, (n, dimensions)).astype("f4")


def repeller_of(Y, method="auto"):
    repeller = Repeller(student(1), RepulsionSettings(method), Y, Backlog(SERIAL))
    repeller.update()
    return repeller


@pytest.mark.parametrize(
    ("method", "Y", "field"),
    [
        ("auto", cloud(500, 1), AllPairs),
        ("auto", cloud(10_000, 1), Mesh),
        ("auto", cloud(10_000, 100, dimensions=1), Mesh),
        ("auto", cloud(10_000, 100), BarnesHut),
        ("auto", cloud(10_000, 1, dimensions=3), BarnesHut),
        ("barnes_hut", cloud(500, 1), BarnesHut),
        ("fft", cloud(500, 10), Mesh),
        ("fft", np.vstack([cloud(10_000, 1), np.float32([[1e6, 1e6]])]), BarnesHut),
        ("fft", np.vstack([cloud(10_000, 1), np.float32([[1e6, 0]])]), BarnesHut),
    ],
)
def test_the_choice_follows_the_sizes(method, Y, field):
    assert type(repeller_of(Y, method).field) is field


@pytest.mark.parametrize(
    ("pair", "Y", "field"),
    [
        (student(1), cloud(500, 1), AllPairs),
        (student(1), cloud(10_000, 30), Mesh),
        (student(1), cloud(10_000, 1000), BarnesHut),
        (student(30), cloud(10_000, 1), BarnesHut),
        (student(4), cloud(10_000, 1, dimensions=5), AllPairs),
        (Gaussian(), cloud(10_000, 1), AllPairs),
    ],
)
def test_the_choice_for_new_rows_follows_the_sizes_and_the_tails(pair, Y, field):
    assert type(frozen_field(pair, Y, SERIAL)) is field


@pytest.mark.parametrize("method", ["auto", "barnes_hut", "fft"])
def test_stays_accurate_while_the_map_moves(method):
    Y = cloud(800, 1)
    repeller = repeller_of(Y, method)
    for step in range(8):
        Y[:] = 1.5 * Y + np.roll(cloud(800, 0.3), step, axis=0)
        repeller.update()
        true_force, potential = naive.repulsion(Y)
        assert repeller.total == pytest.approx(potential.sum(), rel=0.02)
        assert naive.relative_error(repeller.out.force, true_force) < 0.06


def test_a_slowly_growing_map_is_seldom_looked_at_and_never_outgrows_its_mesh():
    Y, looks, meshes = cloud(3000, 4), 0, set()
    repeller = repeller_of(Y)
    for _ in range(60):
        assert repeller.total > 0
        Y *= 1.02
        repeller.update()
        looks += repeller._calls_since_check == 0
        meshes.add(repeller.field)
        needed = np.ptp(Y, axis=0) / repeller.field.room.spacing + 3
        assert (needed < repeller.field.room[1:]).all()
    assert looks < 20
    assert 2 < len(meshes) < 8


def test_a_shape_serves_small_moves_and_is_dropped_after_large_ones():
    Y = cloud(5000, 30)
    repeller = repeller_of(Y, "barnes_hut")
    tree = repeller.field
    for moved, is_kept in (Y + cloud(5000, 0.1)[::-1], True), (Y[::-1].copy(), False):
        assert repeller.total > 0
        Y[:] = moved
        repeller.update()
        assert (repeller.field is tree) == is_kept


def test_the_reported_normalizer_is_precise():
    Y = cloud(3000, 20)
    total = precise_potential(student(1), Y, SERIAL, exact_up_to=0)
    assert total == pytest.approx(naive.repulsion(Y)[1].sum(), rel=2e-3)


@pytest.mark.parametrize("dof", [0.5, 1, 4])
@pytest.mark.parametrize(
    ("spread", "dimensions"), [(1e-3, 2), (3, 2), (15, 2), (40, 1)]
)
def test_the_normalizer_on_the_mesh_is_that_of_all_pairs(
    spread, dimensions, dof, monkeypatch
):
    monkeypatch.delattr(module, "BarnesHut")  # So the tree can't stand in.
    Y = cloud(6000, spread, dimensions)
    Y[:3000] *= 0.1
    on_mesh, exact = (precise_potential(student(dof), Y, SERIAL, n) for n in (0, 6000))
    assert on_mesh == pytest.approx(exact, rel=2e-3)
