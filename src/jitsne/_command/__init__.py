"""The command `jitsne`: from a file to a table, a page and a picture of its map."""

import importlib
import os
import re
import sys
import time
import warnings
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import metrics
from .._estimator import TSNE
from .._runtime.extras import needing_extra
from .._runtime.streams import ForgivingStream
from . import writing
from .arrays import read_array
from .flags import PARAMETERS, build_parser
from .source import Source

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".xlsx", ".h5ad")
# For each output that needs an extra: its name, the extra, and a module of that extra.
_OPTIONAL = {
    ".html": ("page", "explore", "plotly"),
    ".png": ("picture", "plot", "matplotlib"),
}


def _say(line: str, stream: Any = None) -> None:
    """Print a line, in which no cell's control character can reach the terminal."""
    stream = ForgivingStream(stream or sys.stdout)
    line = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in line)
    writable = line.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    stream.write(writable + "\n")
    stream.flush()


def _read_table(options: Namespace) -> Source:
    with needing_extra("explore", "Reading a table"):
        from .tables import read_table

        return read_table(options)


def _can_write(path: Path, protects_others: bool) -> bool:
    if protects_others and writing.is_someone_elses(path):
        _say(f"Left {path} as it is, since it holds something else than a map.")
        return False
    if path.suffix in _OPTIONAL:
        what, extra, module = _OPTIONAL[path.suffix]
        try:
            with needing_extra(extra, "It"):
                importlib.import_module("matplotlib")
                importlib.import_module(module)
        except ModuleNotFoundError as error:
            _say(f"No {what}: {error}")
            return False
    return True


def _write(paths: list[Path], source: Source, Y: Any, title: str) -> None:
    writers: dict[str, Callable[[Path], Any]] = {
        ".npy": partial(np.save, arr=Y),
        ".csv": partial(writing.write_table, source=source, Y=Y),
        ".html": partial(writing.write_page, source=source, Y=Y, title=title),
        ".png": partial(writing.write_picture, source=source, Y=Y, title=title),
    }
    writing.write_all({path: writers[path.suffix] for path in paths})


def _run(options: Namespace) -> None:
    path: Path | None = options.data
    if path is not None and not path.is_file():
        raise ValueError(f"There is no file {path}. Check its name and its folder.")
    is_table = path is not None and path.suffix.lower() in _TABLE_SUFFIXES
    name = "digits" if path is None else path.stem
    stem = options.output or f"{name}_map"
    if stem.endswith(("/", os.sep)):
        stem += f"{name}_map"
    elif is_table:
        stem = re.sub(r"\.(csv|html|png)$", "", stem)
    paths = writing.output_paths(
        stem,
        [".npy"] * (not is_table) + [".csv", ".html", ".png"],
        [Path(given) for given in (path, options.labels) if given],
    )
    source = _read_table(options) if is_table else read_array(options)
    for line in source.report:
        _say(line)
    tsne = TSNE(**{key: getattr(options, key) for key in PARAMETERS})
    if options.perplexity is None:
        has_room = not is_table and source.X.ndim == 2 and len(source.X) > 30
        tsne.perplexity = 30.0 if has_room else "auto"
    start = time.perf_counter()
    Y = tsne.fit_transform(source.X)
    _say(
        f"Mapped {len(Y):,} x {source.X.shape[1]:,} in "
        f"{time.perf_counter() - start:.2f} s (a first run includes compiling). "
        f"KL divergence: {tsne.kl_divergence_:.3f}"
    )
    k = min(10, len(Y) - 1)
    recall = metrics.neighbor_recall(
        source.X, Y, n_neighbors=k, metric=options.metric, n_jobs=options.n_jobs
    )
    _say(f"Recall: {recall:.3f} (the share of each row's {k} nearest that stay so)")
    # An array often lies beside the table that it was made from, under the same name.
    paths = [path for path in paths if _can_write(path, protects_others=not is_table)]
    _write(paths, source, Y, name)
    for written in paths:
        _say(f"Wrote {written}")


def main() -> None:
    parser = build_parser()
    options = parser.parse_args()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: _say(
                f"Note: {text}", sys.stderr
            )
            _run(options)
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted.\n")
    except (
        ImportError,
        MemoryError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        _say(f"{parser.prog}: error: {error}", sys.stderr)
        parser.exit(2)
