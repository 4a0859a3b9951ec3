"""The scan's choice of the nearest rows, and the guesses that follow paths."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from jitsne._input import checked_input
from jitsne._neighbors import Purpose, build_search
from jitsne._neighbors.distances import SQUARES
from jitsne._neighbors.inverted_file import audit, index, symmetric
from jitsne._neighbors.stores.tiles import pack_tiles
from jitsne._runtime.threads import SERIAL

from ..support import seeds


@given(seeds, st.sampled_from([1, 7, 32, 300]), st.sampled_from([2, 1000]))
def test_a_scan_of_some_cells_gives_their_nearest_rows_and_ties_in_order(seed, k, top):
    rng = np.random.default_rng(seed)
    sizes = (
        rng.choice([0, 3, 200, 5000], 6, p=[0.3, 0.3, 0.3, 0.1])
        + np.eye(6, dtype=int)[0]
    )
    X, queries = (rng.integers(top, size=(n, 3)).astype("f") for n in (sum(sizes), 140))
    tiles = pack_tiles(SQUARES, X.__getitem__, np.arange(len(X)), sizes, SERIAL)
    cells = rng.random((140, 6)).argsort(axis=1)[:, :3]
    found, measured = tiles.scan(queries, k, cells)
    is_probed = (np.arange(6).repeat(sizes) == cells[:, :, None]).any(axis=1)
    distances = np.where(is_probed, cdist(queries, X, "sqeuclidean"), np.inf)
    distances = np.c_[distances, np.full((140, k), np.inf)]
    wanted = distances.argsort(axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(measured, np.take_along_axis(distances, wanted, 1))
    assert (found == wanted)[np.isfinite(measured)].all()


def recalls(X, search):
    """The share of each of some rows' ten nearest that the search finds."""
    true = cdist(X[::30], X).argsort(axis=1)[:, 1:11]
    found = search.nearest(None, 31, SERIAL).indices[::30]
    return (true[:, :, None] == found[:, None]).any(axis=2).mean(axis=1)


@pytest.mark.heavy
def test_paths_make_up_for_half_of_the_probes_or_else_those_are_made(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.tanh(rng.normal(size=(21_000, 16)) @ rng.normal(size=(16, 256)) / 4)
    search = build_search(checked_input(X), 31, "auto", SERIAL, Purpose.MAP)
    found = {}
    for name, probes, work, is_met in (
        ("all", 8, np.inf, True),
        ("half", 4, np.inf, True),
        ("paths", 8, 0, True),
        ("refused", 8, 0, False),
    ):
        search.cells.symmetric_probes = probes
        monkeypatch.setattr(symmetric, "_GUESSING_WORK", work)
        monkeypatch.setattr(audit.Goal, "is_met", lambda *_, is_met=is_met: is_met)
        found[name] = recalls(X, search).mean()
    assert 1 - found["paths"] < 0.85 * (1 - found["half"])
    assert found["refused"] == found["all"] > found["half"]


def test_a_goal_is_met_by_lists_that_miss_few_of_the_near_neighbours():
    goal, true = audit.Goal.of(10**4, 31, True), np.tile(np.arange(31), (10, 1))
    assert goal.is_met(true, true[:, :-2])
    assert not goal.is_met(true, true[:, 1:])


@pytest.mark.heavy
def test_rows_far_from_every_cell_try_more_of_them(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 20))[np.arange(12_000) % 60]
    X += 0.4 * rng.normal(size=X.shape)
    X[::150] = 0.5 * rng.normal(size=(80, 20))
    found = []
    for share in 0.0, 0.03:
        monkeypatch.setattr(index, "_RETRIED", share)
        search = build_search(checked_input(X), 31, "auto", SERIAL, Purpose.MAP)
        found.append(recalls(X, search)[::5].mean())
    assert 1 - found[1] < 0.5 * (1 - found[0])
