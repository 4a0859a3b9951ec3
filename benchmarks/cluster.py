"""Measures the Dask path: rows a second from store to store, and its quality."""

import tempfile
import time
from pathlib import Path

import dask.array
import numpy as np
import zarr
from dask.distributed import Client

from jitsne import TSNE, metrics
from jitsne.distributed import embed

from .data import Mnist
from .quality import held_out_accuracy
from .report import command_line, print_header, print_row

CHUNK_ROWS = 50_000
RESAMPLING_NOISE = 0.35
MEMORY_LIMIT_MB = 700  # For each worker.


def compare_with_full_fit(mnist: Mnist) -> None:
    X = mnist.components
    blocks = dask.array.from_array(X, chunks=(10_000, -1))
    print_header("70,000 x 50", "label accuracy", "recall", "global")
    for title, Y in {
        "full fit": TSNE(random_state=0).fit_transform(X),
        "sample of 20,000": embed(blocks, 20_000, random_state=0).compute(),
    }.items():
        scores = (
            held_out_accuracy(Y, mnist.labels),
            metrics.neighbor_recall(X, Y),
            metrics.global_correlation(X, Y),
        )
        print_row(title, *(f"{score:.3f}" for score in scores))


def write_store(mnist: Mnist, n: int, path: Path) -> None:
    store = zarr.create_array(
        path, shape=(n, 50), chunks=(CHUNK_ROWS, 50), dtype="f4", compressors=None
    )
    rng = np.random.default_rng(0)
    for start in range(0, n, CHUNK_ROWS):
        rows = rng.choice(mnist.components, min(CHUNK_ROWS, n - start))
        noise = RESAMPLING_NOISE * rng.standard_normal(rows.shape, np.float32)
        store[start : start + CHUNK_ROWS] = rows + noise


def measure_rates(mnist: Mnist, n: int, sample_size: int) -> None:
    print(f"\n{n:,} x 50 resampled with noise of 0.35: {n * 200 / 1e6:,.0f} MB.")
    print(f"Sample of {sample_size:,}. Each worker is held to {MEMORY_LIMIT_MB} MB.")
    print_header("workers", "sample and fit, s", "place and write, s", "rows a second")
    with tempfile.TemporaryDirectory() as folder:
        write_store(mnist, n, Path(folder, "rows"))
        for workers in (1, 2):
            with Client(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=f"{MEMORY_LIMIT_MB}MB",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
            ):
                X = dask.array.from_zarr(Path(folder, "rows"))
                start = time.perf_counter()
                Y = embed(X, sample_size, random_state=0)
                fitted = time.perf_counter()
                Y.to_zarr(Path(folder, f"map-{workers}"))
                placing = time.perf_counter() - fitted
            cells = f"{fitted - start:.1f}", f"{placing:.1f}", f"{n / placing:,.0f}"
            print_row(workers, *cells)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rows", type=int, default=7_500_000)
    parser.add_argument("--sample-size", type=int, default=20_000)
    arguments = parser.parse_args()
    mnist = Mnist(arguments.mnist)
    print(f"On {mnist.name}.")
    compare_with_full_fit(mnist)
    measure_rates(mnist, arguments.rows, arguments.sample_size)


if __name__ == "__main__":
    main()
