import numpy as np
from hypothesis import given

from jitsne._objectives.forces.tree import LEAF_SIZE, measure_tree, shape_tree

from ...support import maps


@given(Y=maps())
def test_each_node_has_the_box_mass_and_centre_of_its_points(Y):
    shape = shape_tree(Y)
    Y = Y[::-1].copy()  # A shape must serve any places of the points.
    tree, n = measure_tree(Y, shape), len(Y)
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
    assert len(shape_tree(Y).starts) < 4 * len(Y) / LEAF_SIZE
