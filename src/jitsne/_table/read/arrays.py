"""Input that is one array: .npy files, or the digits. It needs no extra."""

from pathlib import Path
from typing import Any

import numpy as np

from ..._input.halves import uncondensed
from ..choosing import FILE
from ..column import Column, Role
from ..frames import column_of, typed_column
from ..names import file_names

# The most cells of an array that are copied into the CSV and the page. With more,
# writing would take longer than the fit.
_MOST_COPIED = 2_000_000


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


def _stacked(paths: list[Path], holds_distances: bool) -> tuple[Any, Any]:
    """The rows of several arrays, and the name of each row's file."""
    if holds_distances:
        raise ValueError("--metric precomputed takes one file of distances.")
    arrays = list(map(_read, paths))
    for path, array in zip(paths, arrays, strict=True):
        if array.ndim != 2 or array.shape[1:] != arrays[0].shape[1:]:
            raise ValueError(
                f"The files' columns don't match: {path} has the shape {array.shape}, "
                f"and {paths[0]} has {arrays[0].shape}. Pass labels with --labels."
            )
    return np.vstack(arrays), np.repeat(file_names(paths), list(map(len, arrays)))


def read_digits() -> tuple[Any, Column, Any]:
    """The rows, their labels and their images."""
    from sklearn.datasets import load_digits

    X, digits = load_digits(return_X_y=True)
    images = (X.max() - X).reshape(-1, 8, 8)  # Dark on white, as they were written.
    return X, column_of("label", digits), images


def read_array(paths: list[Path], holds_distances: bool) -> tuple[Any, list[Column]]:
    """The rows, and for several files a column of their names."""
    if len(paths) == 1:
        X = _read(paths[0])
        return uncondensed(X) if holds_distances else X, []
    X, files = _stacked(paths, holds_distances)
    return X, [column_of("file", files).having(role=Role.CLASS, aside=FILE)]


def columns_of(X: Any) -> list[Column]:
    """The array's own columns, unless they are too many to copy."""
    if X.ndim != 2 or X.size > _MOST_COPIED or X.dtype.kind not in "biuf":
        return []
    return [
        typed_column(f"x{i}", cells).having(
            role=Role.FEATURE, form="values", is_mapped=True
        )
        for i, cells in enumerate(np.asarray(X).T)
    ]
