"""Fits with one tool in a process of its own, and reports its time and memory."""

import importlib
import importlib.util
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from scipy import sparse
from threadpoolctl import threadpool_limits


class Tool(NamedTuple):
    module: str
    estimator: str = "TSNE"
    # The keywords that give it a seed and a number of threads, where it takes them.
    seed: str | None = "random_state"
    threads: str | None = "n_jobs"
    parameters: tuple = ()
    compiles: bool = False  # Then each process first fits some rows, untimed.
    needs: str | None = None  # Another package, without which it would be slower.


# UMAP gets no seed, because with one it would run on a single thread.
_UMAP = Tool("umap", "UMAP", seed=None, compiles=True)
TOOLS = {
    "jitsne": Tool("jitsne", compiles=True),
    "scikit-learn": Tool("sklearn.manifold"),
    "openTSNE": Tool("openTSNE.sklearn"),
    "scikit-learn-intelex": Tool("sklearnex.manifold"),
    "tsne-h2pack": Tool("tsne_h2pack", compiles=True),
    "manifolds-rs": Tool("manifolds_rs", seed="seed", threads=None),
    "UMAP": _UMAP._replace(parameters=(("compatibility_layout", True),)),
    "UMAP-fast": _UMAP._replace(
        parameters=(("compatibility_layout", False),), needs="rinnd"
    ),
    "PaCMAP": Tool("pacmap", "PaCMAP", seed=None, threads=None, compiles=True),
}
WARM_UP_ROWS = 10_000  # From here tsne-h2pack uses pynndescent.
OUR_WARM_UP_ROWS = 50_000  # From here a fit uses every kernel of large input.
_WARM: set[tuple] = set()  # The kinds of fit that this process has compiled.


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    Y: np.ndarray
    placed: np.ndarray | None = None


class Task(NamedTuple):
    """Labels for the fit, and rows to place after it, untimed."""

    labels: np.ndarray | None = None
    new: np.ndarray | None = None


def is_installed(tool: str) -> bool:
    modules = filter(None, (TOOLS[tool].module.split(".")[0], TOOLS[tool].needs))
    return all(map(importlib.util.find_spec, modules))


def peak_megabytes() -> float:
    """The most memory that this process has held, with its imports and its input."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "linux":  # Its ru_maxrss would count the parent's too.
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _limit_threads(threads: int) -> None:
    for name in "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS":
        os.environ[name] = str(min(threads, os.cpu_count()))


def _fit(name: str, path: Path, threads: int, task: Task, parameters: dict) -> Run:
    X, tool = (
        sparse.load_npz(path) if path.suffix == ".npz" else np.load(path),
        TOOLS[name],
    )
    X = sparse.csr_matrix(X) if sparse.issparse(X) else X
    estimator = getattr(importlib.import_module(tool.module), tool.estimator)
    shared = {tool.threads: threads, tool.seed: 0, **dict(tool.parameters)}
    parameters = {key: value for key, value in shared.items() if key} | parameters
    with threadpool_limits(threads):
        arguments = (X,) if task.labels is None else (X, task.labels)
        kind = name, X.shape[1], len(arguments), repr(parameters)
        if tool.compiles and kind not in _WARM:
            count = OUR_WARM_UP_ROWS if name == "jitsne" else WARM_UP_ROWS
            estimator(**parameters).fit_transform(*(a[:count] for a in arguments))
            _WARM.add(kind)
        start, model = time.perf_counter(), estimator(**parameters)
        Y = model.fit_transform(*arguments)
        run = Run(time.perf_counter() - start, peak_megabytes(), np.asarray(Y))
        return (
            run if task.new is None else run._replace(placed=model.transform(task.new))
        )


def new_process(threads: int) -> ProcessPoolExecutor:
    _limit_threads(threads)
    return ProcessPoolExecutor(1, get_context("spawn"))


@contextmanager
def processes_for(names: list[str], threads: int):
    """A process for each of these tools that is installed, so that it compiles once."""
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(new_process(threads))
            for name in filter(is_installed, names)
        }


def run(
    tool: str, X, threads: int, repeats: int = 1, process=None, task=None, **parameters
) -> Run:
    """The median time and memory of `repeats` fits, and the map.

    Each fit has a new process, unless `process` gives one that has compiled already.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "X.npz" if sparse.issparse(X) else "X.npy")
        (sparse.save_npz if sparse.issparse(X) else np.save)(path, X)
        runs = []
        for _ in range(repeats):
            with nullcontext(process) if process else new_process(threads) as pool:
                fit = pool.submit(_fit, tool, path, threads, task or Task(), parameters)
                runs.append(fit.result())
    seconds, peak_mb = np.median([run[:2] for run in runs], axis=0)
    return runs[0]._replace(seconds=seconds, peak_mb=peak_mb)
