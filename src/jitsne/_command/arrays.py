"""Input that is one array: a .npy file, or the digits. It needs no extra."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from .._input.halves import uncondensed
from .flags import TABLE_FLAGS, flag_of
from .source import Source

# The most cells of an array that are copied into the CSV. With fewer, small arrays get
# a table of bare coordinates. With more, writing takes longer than the fit.
_MOST_COPIED = 2_000_000


def _read(path: Path) -> Any:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        remedy = "Write it with numpy.save, from an array whose dtype is not object."
        if path.suffix != ".npy":
            remedy = "A table's name must end in .csv, .tsv, .parquet, .xlsx or .h5ad."
        raise ValueError(
            f"{path} is not a .npy file of numbers or text ({error}). {remedy}"
        ) from error


def read_labels(path: str, rows: int) -> Any:
    if not Path(path).exists():
        raise ValueError(
            f"There is no file {path}. An array has no named columns, so pass --labels "
            "a .npy file."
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


def read_array(options: Namespace) -> Source:
    if options.data is None:
        X, labels = load_digits(return_X_y=True)
    else:
        X, labels = _read(options.data), None
    for flags in TABLE_FLAGS.values():
        for name in flags:
            if getattr(options, name) is not None:
                raise ValueError(
                    f"{flag_of(name)} is for tables. Name a table before the flags, as "
                    "in: jitsne table.csv --columns a b"
                )
    holds_distances = options.metric == "precomputed"
    if holds_distances:
        X = uncondensed(X)
    if options.labels:
        labels = read_labels(options.labels, len(X) if X.ndim else 0)
    columns = {} if labels is None else {"label": labels}
    if X.ndim == 2 and X.size <= _MOST_COPIED and not holds_distances:
        columns |= {f"x{i}": column for i, column in enumerate(np.asarray(X).T)}
    color = None if labels is None else "label"
    return Source(X, list(columns.items()), columns, color, labels, [])
