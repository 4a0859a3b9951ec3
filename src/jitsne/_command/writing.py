"""Writing the command's files: all of them or none, and over none of the user's."""

import os
import re
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from .._regions import MOST_AXES, Level
from . import receipts
from .arrays import texts_of
from .csv_output import write_csv
from .source import Field, Source, unused_name


class Map(NamedTuple):
    """All that the files are written from."""

    source: Source
    Y: Any
    title: str
    levels: list[Level]
    graph: Any


def output_paths(options: Namespace, name: str, is_array: bool) -> list[Path]:
    """The files to write, the main one first. What would fail later is refused now."""
    stem = options.output or f"{name}_map"
    if stem.endswith(("/", os.sep)):
        stem += f"{name}_map"
    typed = re.search(r"\.(parquet|h5ad)$", stem, re.IGNORECASE)
    if typed or not is_array:
        stem = re.sub(r"(?i)\.(csv|html|png|parquet|h5ad)$", "", stem)
    suffixes = [typed[0].lower() if typed else ".csv", ".html", ".png"]
    if is_array:
        suffixes.insert(1 if typed else 0, ".npy")
    paths = [Path(stem + suffix) for suffix in suffixes]
    folder = paths[0].parent
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. Change --output.")
    if not os.access(folder, os.W_OK):
        raise ValueError(f"The folder {folder} can't be written to. Change --output.")
    inputs = list(filter(None, [*options.data, options.labels, options.onto]))
    for path in filter(Path.exists, paths):
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Change --output.")
        for source in inputs:
            if os.path.exists(source) and path.samefile(source):
                raise ValueError(f"The map would overwrite {source}. Change --output.")
    if not options.force and receipts.is_someone_elses(paths[0]):
        raise ValueError(
            f"{paths[0]} is there, and is not a file as this command wrote it. Change "
            "--output, or pass --force to overwrite it."
        )
    return paths


def _with_map(source: Source, Y: Any) -> list[Field]:
    """The input's columns, and then the coordinates."""
    axes = {f"tsne{i}": axis for i, axis in enumerate(Y.T)}
    taken = {*axes, *(field.name for field in source.written)}
    return [
        field._replace(name=unused_name(field.name, taken))
        if field.name in axes
        else field
        for field in source.written
    ] + [Field(name, axis, texts_of) for name, axis in axes.items()]


def _write_array(path: Path, made: Map) -> None:
    np.save(path, made.Y)


def _write_csv(path: Path, made: Map) -> None:
    write_csv(path, _with_map(made.source, made.Y))


def _write_parquet(path: Path, made: Map) -> None:
    from .typed_output import write_parquet

    write_parquet(path, _with_map(made.source, made.Y), made.source)


def _write_anndata(path: Path, made: Map) -> None:
    from .typed_output import write_anndata

    write_anndata(path, made.source, made.Y)


def _write_picture(path: Path, made: Map) -> None:
    from matplotlib import pyplot

    from ..plot import scatter

    pyplot.switch_backend("agg")  # A file needs no display.
    source, Y = made.source, made.Y[:, :3]
    # Regions that no column names would only hide the labels' own names.
    regions = (
        made.levels if any(made.levels[0].names) or source.labels is None else None
    )
    ax = source.earlier and scatter(source.earlier.Y[:, :3], "lightgrey")
    figure: Any = scatter(
        Y, source.labels, title=made.title, ax=ax, regions=regions
    ).figure
    figure.savefig(path, dpi=150)
    pyplot.close(figure)


def _write_page(path: Path, made: Map) -> None:
    from ..plot import explore

    source, Y, title, levels, graph = made
    options = {"regions": levels, "graph": graph, "images": source.images}
    page = explore(
        Y[:, :MOST_AXES], source.shown, color=source.color, title=title, **options
    )
    page.save(path)


_WRITERS: dict[str, Callable[[Path, Map], None]] = {
    ".npy": _write_array,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".h5ad": _write_anndata,
    ".html": _write_page,
    ".png": _write_picture,
}


def write_all(paths: list[Path], made: Map) -> None:
    """Write each file under another name, and rename them once all are whole."""
    with TemporaryDirectory(prefix=".jitsne-", dir=paths[0].parent) as folder:
        drafts = [Path(folder, path.name) for path in paths]
        for draft in drafts:
            _WRITERS[draft.suffix](draft, made)
        receipts.sign(drafts, paths[0])
        for draft, path in zip(drafts, paths, strict=True):
            os.replace(draft, path)
