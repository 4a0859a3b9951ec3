import os
import time

import dask.array
import numpy as np
import pytest
from dask.distributed import Client
from scipy import sparse

from jitsne import TSNE
from jitsne._fitted import FittedMap
from jitsne.distributed import embed

from .support import LOOPBACK, assert_separates, clusters

X, LABELS = clusters(3000)
OPTIONS = {"sample_size": 500, "max_iter": 250, "random_state": 0}
UNEVEN = (0, 1, 1299, 0, 700, 1000, 0), (3, 5)


def blocks(X=X, chunks=(250, -1)):
    return dask.array.from_array(X, chunks=chunks)


@pytest.fixture(scope="module")
def wanted():
    with dask.config.set(scheduler="threads"):
        return embed(blocks(), **OPTIONS).compute()


@pytest.fixture(scope="module")
def cluster(wanted):
    """Starts after `wanted`, so that the workers find the kernels compiled."""
    options = LOOPBACK | {"set_as_default": False}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        yield client


@pytest.fixture
def client(cluster):
    with dask.config.set(scheduler=cluster.get), cluster.as_current():
        yield cluster


def test_the_local_scheduler_places_every_row_in_order(wanted):
    assert (wanted.shape, wanted.dtype) == ((3000, 2), np.float32)
    assert_separates(wanted, LABELS, X)


def test_a_sample_of_all_rows_is_the_plain_fit():
    found = embed(blocks(X[:400]), max_iter=250, random_state=0)
    plain = TSNE(max_iter=250, random_state=0).fit_transform(X[:400])
    assert isinstance(found, dask.array.Array)
    np.testing.assert_array_equal(found.compute(), plain)


def test_unknown_chunk_sizes_and_sparse_blocks_serve(wanted):
    filtered = blocks()[blocks()[:, 0] < np.inf]
    np.testing.assert_array_equal(embed(filtered, **OPTIONS).compute(), wanted)
    in_sparse_blocks = blocks().map_blocks(sparse.csr_matrix)
    assert_separates(embed(in_sparse_blocks, **OPTIONS).compute(), LABELS, X)


def test_workers_give_the_same_map_from_uneven_and_empty_chunks(client, wanted):
    found = embed(blocks(chunks=UNEVEN), **OPTIONS)
    assert found.chunks == (UNEVEN[0], (2,))
    np.testing.assert_array_equal(found.compute(), wanted)
    assert all(
        client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    )


def test_a_worker_killed_in_mid_run_changes_nothing(client, wanted, tmp_path):
    armed = tmp_path / "armed"

    def die_once(block, block_id=None):
        if block_id == (7, 0) and armed.exists():
            armed.unlink()
            os._exit(1)
        time.sleep(0.05)
        return block

    before = set(client.run(os.getpid).values())
    found = embed(blocks().map_blocks(die_once, dtype=float), **OPTIONS)
    armed.touch()
    np.testing.assert_array_equal(found.compute(), wanted)
    client.wait_for_workers(2)
    assert len(before & set(client.run(os.getpid).values())) == 1


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("sample_size", [2, 500], ids=["placing", "sampling"])
def test_a_nan_is_reported_with_its_rows(sample_size):
    spoilt = X.copy()
    spoilt[[1300, 1307], 2] = np.nan, np.inf
    with pytest.raises(ValueError, match=r"1250 to 1499 .* in row 1300, 1307\."):
        embed(blocks(spoilt), sample_size, perplexity="auto", random_state=0).compute()


def test_each_task_places_its_block_on_one_thread(monkeypatch):
    asked, place = set(), FittedMap.place

    def spy(self, new, threads):
        asked.add(threads.count)
        return place(self, new, threads)

    monkeypatch.setattr(FittedMap, "place", spy)
    embed(blocks(), n_jobs=-1, **OPTIONS).compute()
    assert asked == {1}


@pytest.mark.parametrize(
    ("given", "options", "error", "message"),
    [
        (X, {}, TypeError, "must be a Dask array"),
        (blocks()[:, 0], {}, ValueError, "1 dimensions"),
        (blocks()[:1], {}, ValueError, "at least 2"),
        (blocks(), {"sample_size": 1}, ValueError, "sample_size"),
        (blocks(), {"metric": "precomputed"}, ValueError, "another metric"),
    ],
)
def test_bad_input_is_refused(given, options, error, message):
    with pytest.raises(error, match=message):
        embed(given, **options)


@pytest.mark.parametrize("is_from_dask", [True, False])
def test_the_fit_ignores_the_limit_that_dask_sets_for_workers(
    monkeypatch, is_from_dask
):
    asked, fit = [], TSNE.fit
    monkeypatch.setattr(
        TSNE, "fit", lambda tsne, X: asked.append(tsne.n_jobs) or fit(tsne, X)
    )
    for name, value in dask.config.get("distributed.nanny.pre-spawn-environ").items():
        monkeypatch.setenv(name, str(value) if is_from_dask else "1")
    embed(blocks(), **OPTIONS)
    assert asked == [-1 if is_from_dask else None]


def test_a_nan_in_half_precision_is_named_by_its_row():
    rows = X.astype(np.float16)
    rows[130, 2] = np.nan
    with pytest.raises(ValueError, match="in row 130"):
        embed(blocks(rows), **OPTIONS).compute()
