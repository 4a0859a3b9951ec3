"""Maps of data that one machine can't hold, on Dask (the extra `dask`)."""

import os
import warnings
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state, check_scalar

from ._estimator import TSNE, fitted_map_of, refuse_lasting
from ._estimator.parameters import Parameters
from ._fitted import FittedMap
from ._input import Rows, checked_rows, holds_distances
from ._input.rescaling import as_csr
from ._runtime.extras import needing_extra
from ._runtime.threads import start_threads
from ._runtime.types import Floats, Integers, Matrix

with needing_extra("dask", "jitsne.distributed"):
    import dask
    import dask.array

__all__ = ["embed"]

# The most bad rows that an error names.
_ROWS_NAMED = 5


def embed(X: Any, sample_size: int = 100_000, **tsne_parameters: Any) -> Any:
    """Fit a map to a uniform sample of the rows, and place all rows in it lazily.

    The call reads the sample and fits it, in this process. Computing the result
    places each block with `TSNE.transform`, on one thread for each task. Rows
    outside the sample don't shape the map. With a `random_state`, the result
    depends neither on the chunks nor on the workers.

    Dask's current `Client` does the work, or its local scheduler if there is none.

    Parameters
    ----------
    X : dask.array.Array of shape (n_samples, n_features)
        The rows, in dense or SciPy sparse blocks of any sizes.
    sample_size : int, default=100_000
        How many rows to fit. This process and each worker hold that many.
    **tsne_parameters
        Parameters of `jitsne.TSNE`. `n_jobs` governs the fit alone.

    Returns
    -------
    float32 dask.array.Array of shape (n_samples, n_components)
        The coordinates, in the order and the row chunks of X.
    """
    check_scalar(sample_size, "sample_size", Integral, min_val=2)
    tsne = TSNE(**tsne_parameters)
    if holds_distances(tsne.metric):
        raise ValueError("embed samples rows of features. Choose another metric.")
    Parameters.checked(tsne.get_params())  # Reading the sample may take long.
    refuse_lasting(tsne, "embed")
    if tsne.supervision:
        raise ValueError("embed takes no labels. Drop supervision, or use TSNE.")
    X = _in_row_blocks(X)
    bounds = np.cumsum((0, *X.chunks[0]), dtype=np.int64)
    seed = check_random_state(tsne.random_state).randint(2**31 - 1)
    rng, n = np.random.default_rng(seed), X.shape[0]
    rows = np.sort(rng.choice(n, min(sample_size, n), replace=False))
    if tsne.n_jobs is None and _has_dask_limited_threads():
        tsne.n_jobs = -1
    tsne.fit(_read_rows(X, bounds, rows))
    return dask.array.map_blocks(
        _place,
        X,
        dask.array.from_array(bounds[:-1, None], chunks=1),
        _shared(fitted_map_of(tsne)),
        chunks=(X.chunks[0], (tsne.n_components,)),
        meta=np.empty((0, 0), np.float32),
    )


def _has_dask_limited_threads() -> bool:
    """A local cluster sets its workers' variables in this process too."""
    theirs = dask.config.get("distributed.nanny.pre-spawn-environ", {})
    are_set = (os.environ.get(name) == str(value) for name, value in theirs.items())
    return "OMP_NUM_THREADS" in theirs and all(are_set)


def _in_row_blocks(X: Any) -> Any:
    if not isinstance(X, dask.array.Array):
        raise TypeError(
            f"X must be a Dask array, not {type(X).__name__}. Make one with from_zarr, "
            "from_array or to_dask_array, or use jitsne.TSNE for data in memory."
        )
    if X.ndim != 2:
        raise ValueError(
            f"X has {X.ndim} dimensions. Reshape it to a row for each sample."
        )
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    if X.shape[0] < 2:
        raise ValueError(f"X has {X.shape[0]} rows, and a map needs at least 2.")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _read_rows(X: Any, bounds: Integers, rows: Integers) -> Matrix:
    """`X[rows]` for sorted rows. Workers send only those rows, not whole blocks."""
    wanted = np.split(rows, np.searchsorted(rows, bounds[1:-1]))
    parts = dask.compute(
        *(
            dask.delayed(_take)(block, start, some - start)
            for block, start, some in zip(
                X.to_delayed().ravel(), bounds[:-1], wanted, strict=True
            )
            if len(some)
        )
    )
    return sparse.vstack(parts) if sparse.issparse(parts[0]) else np.vstack(parts)


def _shared(fitted: FittedMap) -> Any:
    """The map as the result of one Dask task, which each worker fetches once.

    Data sent with `Client.scatter` is lost if the workers that hold it die. The
    scheduler keeps a task, and can run it again.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return dask.delayed(fitted, traverse=False).persist()


def _checked_block(block: Any, start: int) -> Matrix:
    try:
        return checked_rows(block)
    except ValueError as error:
        where = f"rows {start} to {start + block.shape[0] - 1} of X"
        if block.dtype.kind != "f" or np.ma.is_masked(block):
            raise ValueError(f"In {where}: {error}") from error
        entries = as_csr(block).tocoo()
        bad = np.unique(entries.row[~np.isfinite(entries.data)]) + np.int64(start)
        named = ", ".join(map(str, bad[:_ROWS_NAMED]))
        more = f" and {len(bad) - _ROWS_NAMED} more" if len(bad) > _ROWS_NAMED else ""
        raise ValueError(
            f"The block of {where} has NaN or infinity, in row {named}{more}. Drop or "
            "fill those rows."
        ) from None


def _take(block: Any, start: int, rows: Integers) -> Matrix:
    return _checked_block(block, start)[rows]


def _place(block: Any, start: Integers, fitted: FittedMap) -> Floats:
    if block.shape[0] == 0:
        return fitted.points[:0]
    rows = Rows(_checked_block(block, start.item()), fitted.index.metric)
    with start_threads(1) as threads:
        return fitted.place(rows, threads)
