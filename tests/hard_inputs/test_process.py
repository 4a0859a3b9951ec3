"""Threads, forks, interrupts, repeated fits and locked-down installs."""

import _thread
import gc
import multiprocessing
import shutil
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import jitsne
from jitsne import TSNE
from jitsne._runtime import threads

from ..support import clusters, run_script
from .paths import PATHS


def map_on(name, n_jobs=2):
    # BLAS shares a product among its threads only if the rows are wide.
    X = PATHS[name].clusters(n_features=8 if name == "cells" else 784)[0]
    return PATHS[name].map(X, n_jobs=n_jobs)


@pytest.mark.parametrize("name", PATHS)
def test_one_seed_gives_one_map_on_any_threads(name, monkeypatch):
    counts, close = [], threads.Threads.close
    monkeypatch.setattr(joblib, "cpu_count", lambda: 5)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(
        threads.Threads, "close", lambda pool: (counts.append(pool.count), close(pool))
    )
    with threadpool_limits(1):
        wanted = map_on(name, n_jobs=1)
    for n_jobs, blas_threads in [(2, 2), (-3, 1), (None, 4)]:
        with threadpool_limits(blas_threads):
            np.testing.assert_array_equal(map_on(name, n_jobs), wanted)
    assert counts == [1, 2, 3, 5]


def test_fits_side_by_side_give_their_own_maps_and_leave_blas_alone():
    def blas_threads():
        pools = threadpool_info()
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    def limited_by_its_caller():
        with threadpool_limits(1):
            return blas_threads()

    wanted, before = [map_on(name) for name in PATHS], blas_threads()
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(map_on, PATHS))
        assert blas_threads() == before
        assert pool.submit(limited_by_its_caller).result() <= {1}
    assert all(map(np.array_equal, together, wanted))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1500, 784), {}),
        ((900, 300), {"metric": "cosine", "init": "random"}),
        ((130, 110), {"metric": "mahalanobis", "method": "exact", "n_components": 20}),
    ],
)
def test_one_seed_gives_one_map_under_any_blas_limit(shape, options):
    X, maps = np.random.default_rng(0).normal(size=shape), []
    for limit in (1, 2, 3):
        with threadpool_limits(limit):
            maps.append(PATHS["pairs"].map(X, **options))
    assert all(np.array_equal(Y, maps[0]) for Y in maps)


def test_a_fit_sets_no_blas_limit_while_it_runs():
    def spying_metric(a, b):
        seen.append(seen[0] if seen else threadpool_info())
        return abs(a - b).sum()

    seen = []
    with threadpool_limits(2):
        PATHS["pairs"].fit(clusters(30)[0], metric=spying_metric)
        assert seen[0] == threadpool_info()


@pytest.mark.skipif(
    multiprocessing.get_all_start_methods()[0] == "spawn", reason="forking is unsafe"
)
def test_a_child_forked_after_a_fit_gives_the_same_map():
    wanted = [map_on(name) for name in PATHS]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.map_async(map_on, PATHS).get(timeout=120)
    assert all(map(np.array_equal, found, wanted))


def test_joblib_workers_give_the_same_map():
    names = ["pairs", "cells"]
    wanted = [map_on(name) for name in names]
    found = joblib.Parallel(2)(joblib.delayed(map_on)(name) for name in names)
    assert all(map(np.array_equal, found, wanted))


@pytest.mark.skipif(
    numba.version_info.short < (0, 61), reason="Its own cache of types keeps growing."
)
def test_a_hundred_fits_leave_no_memory_or_threads_behind():
    def fit(times):
        for _ in range(times):
            PATHS["pairs"].fit(clusters(60)[0])
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    map_on("cells")
    assert not [thread for thread in threading.enumerate() if thread.name == "jitsne"]
    tracemalloc.start()
    try:
        settled = fit(10)
        assert fit(90) - settled < 100_000
    finally:
        tracemalloc.stop()


def test_importing_and_fitting_change_no_global_setting():
    script = """
        import multiprocessing, os, pickle, threading, warnings
        import numba, numpy as np, sklearn.manifold, threadpoolctl

        def settings():
            config = {k: str(v) for k, v in vars(numba.config).items() if k.isupper()}
            return (
                config, dict(os.environ), np.geterr(), threading.active_count(),
                pickle.dumps(np.random.get_state()), threadpoolctl.threadpool_info(),
                multiprocessing.get_start_method(allow_none=True), sklearn.get_config(),
            )

        before = settings()
        from jitsne import TSNE
        X = np.random.default_rng(0).normal(size=(3000, 4))
        TSNE(random_state=0, max_iter=250, progress=True).fit(X).transform(X + 1)
        print([(old, new) for old, new in zip(before, settings()) if old != new])
    """
    assert run_script(script).strip() == "[]"


def test_fits_where_no_folder_is_writable(tmp_path):
    package = tmp_path / "jitsne"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(jitsne.__file__).parent, package, ignore=ignore)
    # A file in a folder's place stops even a superuser.
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    homes = "HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "NUMBA_CACHE_DIR"
    script = """
        import jitsne, numpy as np
        Y = jitsne.TSNE(perplexity=5).fit_transform(np.eye(20))
        print(jitsne.__file__.startswith(__import__("os").getcwd()), Y.shape)
    """
    output = run_script(script, cwd=tmp_path, **dict.fromkeys(homes, blocked))
    assert output.strip() == "True (20, 2)"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("share", [0, 0.1, 0.3, 0.5, 0.7, 0.9])
def test_an_interrupt_drops_the_waiting_work_and_the_estimator_fits_again(
    share, monkeypatch, request
):
    # A shell starts its background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    path, drain = PATHS["cells"], threads._Job.drain
    X, started, chunks = path.clusters()[0], [], np.inf

    def counting(job, report=None):
        task = vars(job).setdefault("uncounted", job._task)

        def counted(*span):
            started.append(None)
            if len(started) == 1 + share * chunks // 1:
                _thread.interrupt_main()
            return task(*span)

        job._task = counted
        drain(job, report)

    tsne = path.estimator(max_iter=20_000)
    with monkeypatch.context() as patch:
        patch.setattr(threads._Job, "drain", counting)
        path.estimator(max_iter=250).fit(X)
        chunks = len(started)
        started.clear()
        with pytest.raises(KeyboardInterrupt):
            tsne.fit(X)
    assert len(started) < share * chunks + 10
    assert not [thread for thread in threading.enumerate() if thread.name == "jitsne"]
    assert not hasattr(tsne, "embedding_")
    assert tsne.set_params(max_iter=250).fit_transform(X[:200]).shape == (200, 2)


def test_an_interrupt_reaches_a_fit_whose_iterations_run_without_python(
    monkeypatch, request
):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    calls, serve = [], threads.serve

    def counting(board, worker, *others):
        calls.extend([None] * (worker == 0))
        if worker == 0 and len(calls) == 40:
            _thread.interrupt_main()
        return serve(board, worker, *others)

    monkeypatch.setattr(threads, "serve", counting)
    with pytest.raises(KeyboardInterrupt):
        TSNE(max_iter=100_000, min_grad_norm=0).fit(clusters(1500)[0])
    assert len(calls) < 50
    assert not [thread for thread in threading.enumerate() if thread.name == "jitsne"]
