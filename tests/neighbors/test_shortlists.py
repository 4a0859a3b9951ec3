"""The sorted lists of candidates, against NumPy's sort."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jitsne._neighbors.stores.shortlists import Shortlists, offer
from jitsne._runtime.jit import kernel

from ..support import seeds


@kernel
def offer_all(lists, distances, numbers):
    for place in range(distances.shape[1]):
        for query in range(len(distances)):
            offer(lists, query, distances[query, place], numbers[place])


def assert_are_the_smallest(lists, distances, numbers):
    """`numbers` ascend, so a stable sort breaks ties as the keys do."""
    k, (found, measured) = min(lists.k, len(numbers)), lists.best()
    ranks = distances.argsort(axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(found[:, :k], numbers[ranks])
    np.testing.assert_array_equal(measured[:, :k], np.sort(distances)[:, :k])
    assert np.isinf(measured[:, k:]).all()


@given(seeds, st.integers(1, 200), st.integers(1, 1000), st.sampled_from([5, 10**6]))
def test_a_list_holds_the_nearest_in_order(seed, k, count, values):
    distances = np.random.default_rng(seed).integers(values, size=(3, count)) / 7
    distances, numbers = distances.astype(np.float32), np.arange(count) * 10**6
    lists = Shortlists.empty(3, k)
    offer_all(lists, distances, numbers)
    assert_are_the_smallest(lists, distances, numbers)


@given(seeds, st.integers(1, 70))
def test_a_shared_list_ignores_repeats_and_the_order_of_arrival(seed, k):
    rng = np.random.default_rng(seed)
    distances, numbers = rng.integers(9, size=(3, 60)).astype("f"), np.arange(60)
    lists, arrivals = Shortlists.empty(3, k, True), rng.permutation(180) % 60
    offer_all(lists, distances.take(arrivals, axis=1), arrivals)
    assert_are_the_smallest(lists, distances, numbers)
    assert not lists.locks.any()


def test_threads_that_share_lists_lose_no_offer(threads):
    # Each offer is nearer than the ones before it, so all of them take the lock.
    distances = np.arange(400_000, 0, -1, dtype=np.float32)[None]
    numbers = np.arange(distances.size)
    for _ in range(5):
        lists = Shortlists.empty(1, 2000, True)

        def part(first, _, lists=lists):
            offer_all(lists, distances[:, first::2].copy(), numbers[first::2].copy())

        threads.map(part, 2, 1)
        assert_are_the_smallest(lists, distances, numbers)


def test_numba_tells_shared_lists_from_others_by_their_last_field():
    own, shared = (numba.typeof(Shortlists.empty(1, 8, s)) for s in (False, True))
    assert own[-1] != shared[-1]
