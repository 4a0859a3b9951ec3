"""Writing the command's files: all of them or none."""

import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from .._regions import MOST_AXES, Level
from .._table import Column
from .._table.names import unused_name
from .._table.write.csv import write_csv
from . import receipts
from .inputs import Source
from .outputs import Outputs
from .terminal import stage


class Map(NamedTuple):
    """All that the files are written from."""

    source: Source
    Y: Any
    title: str
    levels: list[Level]
    near: tuple[Any, str] | None  # Each row's neighbours, and a caveat on them.

    @property
    def axes(self) -> dict[str, Any]:
        return {f"tsne{i}": axis for i, axis in enumerate(self.Y.T)}

    @property
    def columns(self) -> list[Column]:
        """The input's columns, and then the coordinates."""
        table, axes = self.source.table, self.axes
        taken = {*axes, *table.names}
        return [
            c.having(name=unused_name(c.name, taken)) if c.name in axes else c
            for c in table.written
        ] + [Column(name, axis) for name, axis in axes.items()]


def _write_array(path: Path, made: Map) -> None:
    np.save(path, made.Y)


def _write_csv(path: Path, made: Map) -> None:
    write_csv(path, made.columns)


def _write_parquet(path: Path, made: Map) -> None:
    from .._table.write.typed import write_parquet

    write_parquet(path, made.columns, made.source.table)


def _write_anndata(path: Path, made: Map) -> None:
    from .._table.write.typed import write_anndata

    write_anndata(path, made.source.table, made.source.X, made.Y)


def _write_events(paths: list[Path], made: Map) -> None:
    from .._table.write.fcs import write_fcs

    table, start = made.source.table, 0
    added = made.axes | {
        column.name: column.cells
        for column in table.written
        if column.is_added
        and getattr(column.cells, "dtype", np.dtype(object)).kind in "iuf"
    }
    for path, original in zip(paths, table.events, strict=True):
        start += write_fcs(path, original, added, start)


def _write_picture(path: Path, made: Map) -> None:
    from matplotlib import pyplot, rc_context

    from ..plot import scatter

    pyplot.switch_backend("agg")  # A file needs no display.
    earlier, color = made.source.earlier, made.source.table.color
    # Fitting each letter to the pixels would take longer than drawing the dots.
    with rc_context({"text.hinting": "none"}):
        ax = earlier and scatter(earlier.Y[:, :3], "lightgrey")
        ax = scatter(made.Y[:, :3], color, title=made.title, ax=ax, regions=made.levels)
        figure: Any = ax.figure
        if (
            ax.texts
        ):  # Placing them has settled the layout, which takes a whole drawing.
            figure.set_layout_engine(None)
        figure.savefig(path, dpi=150, pil_kwargs={"compress_level": 3})
    pyplot.close(figure)


def _write_page(path: Path, made: Map) -> None:
    from ..plot._document import document_of
    from ..plot._page_data import Contents, Neighbors

    source, Y, title, levels, near = made
    neighbors = Neighbors({"": near[0]}, near[1]) if near else Neighbors({})
    contents = Contents(
        {"": Y[:, :MOST_AXES]}, source.table, title, levels, neighbors, source.images
    )
    path.write_text(document_of(contents), encoding="utf-8")


_WRITERS: dict[str, Callable[[Path, Map], None]] = {
    ".npy": _write_array,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".h5ad": _write_anndata,
    ".html": _write_page,
    ".png": _write_picture,
}


def write_all(outputs: Outputs, made: Map) -> list[Path]:
    """Write each file under another name, and rename them once all are whole."""
    if not (paths := outputs.writable()):
        return []
    with TemporaryDirectory(prefix=".jitsne-", dir=paths[0].parent) as folder:
        if outputs.kind == ".fcs":
            with stage("Writing .fcs"):
                _write_events([Path(folder, p.name) for p in outputs.essential], made)
        drafts = [Path(folder, path.name) for path in paths]
        for draft in drafts:
            if draft.suffix in _WRITERS:
                with stage(f"Writing {draft.suffix}"):
                    _WRITERS[draft.suffix](draft, made)
        receipts.sign(drafts, outputs.stem)
        for draft, path in zip(drafts, paths, strict=True):
            os.replace(draft, path)
    return paths
