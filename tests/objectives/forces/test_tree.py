from contextlib import closing

import numpy as np
from hypothesis import given

from jitsne._objectives.forces.tree import LEAF_SIZE, measuring, shape_tree
from jitsne._runtime.threads import SERIAL, Threads

from ...support import maps


@given(Y=maps())
def test_each_node_has_the_box_mass_and_centre_of_its_points(Y):
    shape = shape_tree(Y, SERIAL)
    Y = Y[::-1].copy()  # A shape must serve any places of the points.
    (tree, stages), n = measuring(Y, shape), len(Y)
    SERIAL.play(stages)
    assert sorted(shape.order) == list(range(n))
    for node, (start, stop) in enumerate(zip(tree.starts, tree.stops, strict=True)):
        members = Y[shape.order[start:stop]]
        assert (tree.boxes[node] == [members.min(axis=0), members.max(axis=0)]).all()
        assert tree.masses[n + node] == len(members)
        centre = members.mean(axis=0, dtype=float)
        np.testing.assert_allclose(
            tree.bodies[n + node], centre, atol=1e-5 * abs(Y).max()
        )
        assert tree.skip[node] == np.searchsorted(tree.starts, stop)


def test_coincident_points_and_a_far_one_make_no_more_nodes_than_usual():
    Y = np.zeros((10_000, 2), np.float32)
    Y[0] = 1e15
    assert len(shape_tree(Y, SERIAL).starts) < 4 * len(Y) / LEAF_SIZE


def test_threads_share_the_building_and_make_the_same_tree():
    Y = np.random.default_rng(0).normal(size=(30_000, 3)).astype(np.float32)
    trees = []
    for count in 1, 5:
        with closing(Threads(count)) as threads:
            tree, stages = measuring(Y, shape_tree(Y, threads))
            threads.play(stages)
        trees.append(tree)
    assert all(map(np.array_equal, *trees))
    assert stages[0].chunks >= 64
    is_leaf = tree.skip == np.arange(len(tree.skip)) + 1
    assert (is_leaf == (tree.stops - tree.starts <= LEAF_SIZE)).all()
