"""Input that is one array: .npy files, or the digits. It needs no extra."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from .._input.halves import uncondensed
from .source import Field, Source, file_names

# The most cells of an array that are copied into the CSV and the page. With more,
# writing would take longer than the fit.
_MOST_COPIED = 2_000_000


def texts_of(cells: Any) -> list[str]:
    if cells.dtype.kind == "f":
        return np.where(np.isnan(cells), "", cells.astype(str)).tolist()
    return list(map(str, cells))


def _read(path: Path) -> Any:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(
            f"{path} is not a .npy file of numbers or text ({error}). Write it with "
            "numpy.save, from an array whose dtype is not object."
        ) from error


def read_labels(path: str, rows: int) -> Any:
    if not Path(path).exists():
        raise ValueError(
            f"There is no file {path}. An array has no named columns, so pass --labels "
            "a .npy file, or name a table after the array."
        )
    labels = _read(Path(path))
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"The labels have the shape {labels.shape}, and the data has {rows:,} "
            "rows. Pass one label for each row."
        )
    labels = np.asarray(labels).ravel()
    return (
        np.char.decode(labels, errors="replace") if labels.dtype.kind == "S" else labels
    )


def _stacked(paths: list[Path], options: Namespace) -> tuple[Any, Any]:
    """The rows of several arrays, and the name of each row's file."""
    if options.metric == "precomputed":
        raise ValueError("--metric precomputed takes one file of distances.")
    arrays = list(map(_read, paths))
    for path, array in zip(paths, arrays, strict=True):
        if array.ndim != 2 or array.shape[1:] != arrays[0].shape[1:]:
            raise ValueError(
                f"The files' columns don't match: {path} has the shape {array.shape}, "
                f"and {paths[0]} has {arrays[0].shape}. Pass labels with --labels."
            )
    return np.vstack(arrays), np.repeat(file_names(paths), list(map(len, arrays)))


def read_array(paths: list[Path], labels: str | None, options: Namespace) -> Source:
    columns, images = {}, None
    if not paths:
        X, columns["label"] = load_digits(return_X_y=True)
        images = (X.max() - X).reshape(-1, 8, 8)  # Dark on white, as they were written.
    elif len(paths) == 1:
        X = _read(paths[0])
    else:
        X, columns["file"] = _stacked(paths, options)
    holds_distances = options.metric == "precomputed"
    if holds_distances:
        X = uncondensed(X)
    if labels:
        columns["label"] = read_labels(labels, len(X) if X.ndim else 0)
    color = next(reversed(columns), None)
    if X.ndim == 2 and X.size <= _MOST_COPIED and not holds_distances:
        columns |= {f"x{i}": column for i, column in enumerate(np.asarray(X).T)}
    written = [Field(name, cells, texts_of) for name, cells in columns.items()]
    return Source(
        X, written, columns, color, columns.get(color or ""), [], images=images
    )
