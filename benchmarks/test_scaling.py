"""Times each stage and the whole fit, from 1,000 to 70,000 rows."""

import tracemalloc

import numpy as np
import pytest

from jitsne import TSNE
from jitsne._runtime.threads import start_threads

from . import tools
from .quality import Quality
from .stages import STAGES, stages


@pytest.fixture(scope="module")
def X(mnist, n):
    return mnist.components[np.random.default_rng(0).permutation(70_000)[:n]]


@pytest.fixture(scope="module")
def compiled_stages(X, results):
    """The stages, after a run that compiles them and traces what each allocates."""
    with start_threads(None) as threads:
        functions = stages(X, threads)
        TSNE(max_iter=250).fit(X[:10_000])
        for name, stage in functions.items():
            tracemalloc.start()
            stage()
            results["peak MB"][name][len(X)] = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        yield functions


@pytest.mark.parametrize("stage", STAGES)
def test_stage(benchmark, compiled_stages, stage, n, rounds, results):
    benchmark.group = stage
    benchmark.pedantic(compiled_stages[stage], rounds=rounds)
    results["seconds"][stage][n] = benchmark.stats["median"]


@pytest.mark.usefixtures("compiled_stages")
def test_whole_fit(benchmark, X, n, rounds, results):
    benchmark.group = "whole fit"
    Y = benchmark.pedantic(TSNE(random_state=0).fit_transform, [X], rounds=rounds)
    results["seconds"]["whole fit"][n] = benchmark.stats["median"]
    quality = Quality.of(X, Y)
    for name, value in quality._asdict().items():
        results["quality"][name][n] = benchmark.extra_info[name] = value
    assert quality.recall > 0.1  # A random map has 10 / n.
    if n == 70_000:
        results["peak MB"]["whole process"][n] = tools.run("jitsne", X, 2).peak_mb
