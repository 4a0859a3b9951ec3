"""Fits with one tool in a process of its own, and reports its time and memory."""

import importlib
import importlib.util
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from scipy import sparse
from threadpoolctl import threadpool_limits

MODULES = {
    "jitsne": "jitsne",
    "scikit-learn": "sklearn.manifold",
    "openTSNE": "openTSNE.sklearn",
    "scikit-learn-intelex": "sklearnex.manifold",
    "tsne-h2pack": "tsne_h2pack",
}
# These compile as they run, so each process first fits some rows, untimed.
COMPILING_TOOLS = ("jitsne", "tsne-h2pack")
WARM_UP_ROWS = 10_000  # From here tsne-h2pack uses pynndescent.


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    Y: np.ndarray


def is_installed(tool: str) -> bool:
    return importlib.util.find_spec(MODULES[tool].split(".")[0]) is not None


def peak_megabytes() -> float:
    """The most memory that this process has held, with its imports and its input."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "linux":  # Its ru_maxrss would count the parent's too.
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _fit(tool: str, path: Path, threads: int, parameters: dict) -> Run:
    X = sparse.load_npz(path) if path.suffix == ".npz" else np.load(path)
    estimator = importlib.import_module(MODULES[tool]).TSNE
    parameters = {"n_jobs": threads, "random_state": 0, **parameters}
    with threadpool_limits(threads):
        if tool in COMPILING_TOOLS:
            estimator(**parameters).fit_transform(X[:WARM_UP_ROWS])
        start = time.perf_counter()
        Y = estimator(**parameters).fit_transform(X)
        return Run(time.perf_counter() - start, peak_megabytes(), np.asarray(Y))


def run(tool: str, X, threads: int, repeats: int = 1, **parameters) -> Run:
    """The median time and memory of `repeats` processes, and the map."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "X.npz" if sparse.issparse(X) else "X.npy")
        (sparse.save_npz if sparse.issparse(X) else np.save)(path, X)
        runs = []
        for _ in range(repeats):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                job = process.submit(_fit, tool, path, threads, parameters)
                runs.append(job.result())
    seconds, peak_mb = np.median([run[:2] for run in runs], axis=0)
    return Run(seconds, peak_mb, runs[0].Y)
