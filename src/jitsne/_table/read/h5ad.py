"""AnnData's files, and Cell Ranger's. Only the matrices that are needed are read."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..column import Column, Origin, Role, Table
from ..names import matches, not_found, unused_name
from ..options import Options
from ..scanpy import Choice, graph_to_follow, params_of, present_key, stands_alone
from . import limits
from .cell_ranger import holds_cell_ranger, read_cell_ranger

# The values of a matrix that are read at once, to take a few genes from it.
_VALUES_AT_ONCE = 20_000_000
# Where `var` has the genes' usual names, if its index has their ids.
_SYMBOLS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name")


def _refuse_if_large(elements: list[Any], path: Path) -> None:
    def size(element: Any) -> int:
        is_group = hasattr(element, "values")
        return sum(map(size, element.values())) if is_group else element.nbytes

    megabytes = sum(map(size, elements)) / 1e6
    limits.refuse_past(limits.MOST_BINARY, megabytes, "MB when unpacked", path)


def object_strings() -> Any:
    """A context in which pandas 3 makes text that every anndata can write."""
    return pd.option_context("future.infer_string", False)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The HDF5 file in today's layout. Any other is converted in memory."""
    import anndata
    import h5py

    is_from_10x = path.is_dir() or ".mtx" in path.suffixes
    if not is_from_10x:
        with h5py.File(path, "r") as file:
            if "encoding-type" in file.attrs:
                yield file
                return
            _refuse_if_large([file], path)
            if not (is_from_10x := holds_cell_ranger(file)) and "obs" not in file:
                raise limits.Refusal(
                    f"{path} is an HDF5 file, but neither Cell Ranger's nor AnnData's. "
                    "Save its table as Parquet or CSV, or its matrix as .npy."
                )
    with h5py.File(io.BytesIO(), "w") as file:
        with warnings.catch_warnings(action="ignore"), object_strings():
            cells = read_cell_ranger(path) if is_from_10x else anndata.read_h5ad(path)
            anndata.io.write_elem(file, "/", cells)
        yield file


def _gene_names(group: Any) -> list[str]:
    """The index of `var`, followed by the genes' symbols where it has those too."""
    from anndata.io import read_elem

    var: Any = read_elem(group["var"])
    symbols = next((var[key] for key in _SYMBOLS if key in var), ())
    return list(map(str, [*var.index, *symbols]))


def _has_matrix(group: Any) -> bool:
    # anndata may write a missing X, or a missing `raw`, as an empty dataset.
    is_there = hasattr(group, "keys") and "X" in group
    return is_there and group["X"].attrs.get("encoding-type") != "null"


def _sparse_columns(stored: Any, chosen: Any) -> Any:
    """Some columns of a CSR or CSC matrix, in one pass over its stored values."""
    rows, width = stored.attrs["shape"]
    offsets, by_rows = (
        stored["indptr"][:],
        stored.attrs["encoding-type"] == "csr_matrix",
    )
    distinct, inverse = np.unique(chosen, return_inverse=True)
    place = np.full(width, -1)
    place[distinct] = np.arange(len(distinct))
    values = np.zeros((rows, len(distinct)), stored["data"].dtype)
    for start in range(0, offsets[-1], _VALUES_AT_ONCE):
        block = slice(start, min(start + _VALUES_AT_ONCE, offsets[-1]))
        lengths = np.diff(offsets.clip(block.start, block.stop))
        major, minor = np.arange(len(lengths)).repeat(lengths), stored["indices"][block]
        row, column = (major, place[minor]) if by_rows else (minor, place[major])
        is_chosen = column >= 0
        values[row[is_chosen], column[is_chosen]] = stored["data"][block][is_chosen]
    return values[:, inverse]


def _genes(stored: Any, names: list[str], found: list[int], path: Path) -> list[Column]:
    rows, width = stored.attrs.get("shape", getattr(stored, "shape", None))
    limits.refuse_past(limits.MOST_CELLS, rows * len(found), "cells", path)
    # A gene may be found twice: by the index of `var`, and by its symbol.
    found = list({i % width: i for i in found}.values())
    chosen, step = np.array(found) % width, max(_VALUES_AT_ONCE // width, 1)
    if hasattr(stored, "keys"):
        values = _sparse_columns(stored, chosen)
    else:
        values = np.vstack(
            [stored[i : i + step][:, chosen] for i in range(0, rows, step)]
        )
    return [
        Column(names[i], pa.array(column), aside="genes")
        for i, column in zip(found, values.T, strict=True)
    ]


def _named_genes(
    file: Any, wanted: list[str], known: list[str], path: Path
) -> list[Column]:
    """The genes from X, or else from `raw`, where scanpy keeps all of them."""
    columns = []
    for group in file, file.get("raw"):
        if wanted and _has_matrix(group):
            names = _gene_names(group)
            found = {name: matches(name, names) for name in wanted}
            wanted, known = [name for name in wanted if not found[name]], known + names
            if chosen := list(
                dict.fromkeys(i for some in found.values() for i in some)
            ):
                columns += _genes(group["X"], names, chosen, path)
    if wanted:
        raise limits.Refusal(not_found(wanted[0], known))
    return columns


def _annotations(obs: Any, aside: str) -> list[Column]:
    # A column of the index's name is the same as the index.
    named = {obs.index.name or unused_name("index", obs): obs.index} | dict(obs.items())
    return [
        Column(
            name,
            pa.table({"": cells})[0].combine_chunks(),
            aside=aside if i else "the index",
            role=Role.UNKNOWN if i else Role.ID,
        )
        for i, (name, cells) in enumerate(named.items())
    ]


def _holds_genes(name: str) -> bool:
    return name == "X" or name.startswith("layers/")


def _records(file: Any) -> dict[str, Any]:
    """Those entries of `uns` that may describe a graph, without their large parts."""
    from anndata.io import read_elem

    parts = "params", "connectivities_key"
    return {
        name: {part: read_elem(record[part]) for part in parts if part in record}
        for name, record in file.get("uns", {}).items()
        if hasattr(record, "keys") and (name == "neighbors" or parts[1] in record)
    }


def _default_matrix(file: Any, stored: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Its name, and its record. It is the one that the file's graph came from."""
    from anndata.io import read_elem

    records, choice = _records(file), Choice()
    var: Any = read_elem(file["var"]) if _has_matrix(file) else ()
    n_genes = len(var)
    remedy = f"Name a matrix with --columns: {', '.join(stored)}."
    try:
        graph = graph_to_follow(records, n_genes, remedy)
    except ValueError as error:
        raise limits.Refusal(str(error)) from error
    if graph and stands_alone(params_of(records, graph)):
        raise limits.Refusal(
            "No matrix gives the file's graph, which came from BBKNN or from "
            "distances, so a map of one may show its batches. jitsne.anndata.tsne maps "
            f"the graph. {remedy}"
        )
    if graph:
        choice = Choice.recorded(params_of(records, graph), n_genes)
    name = f"layers/{choice.layer}" if choice.layer else choice.use_rep
    if name not in (None, "X", "X_pca", "pca", *stored):
        raise limits.Refusal(
            f"The file's graph came from {name!r}, which it no longer has. Name "
            f"another matrix with --columns: {', '.join(stored)}."
        )
    if name not in stored:
        name = present_key(stored, "pca") or "X"
        choice = Choice(name, None if name == "X" else choice.n_pcs)
    return name, choice.params


def _read(file: Any, path: Path, options: Options) -> Table:
    from anndata.io import read_elem

    stored = {name: file["obsm"][name] for name in file.get("obsm", ())}
    stored |= {"X": file["X"]} if _has_matrix(file) else {}
    stored |= {f"layers/{name}": part for name, part in file.get("layers", {}).items()}
    is_alone, record = options.is_alone, {}
    if options.columns or options.text:
        wanted = [name for name in stored if name in options.columns]
        if wanted and wanted == options.columns and len(wanted) == 1:
            _, is_layer, layer = wanted[0].partition("layers/")
            record = (
                {"use_rep": "X", "layer": layer} if is_layer else {"use_rep": wanted[0]}
            )
    else:
        # Each file's components are its own, so several files share only X.
        name, record = _default_matrix(file, stored) if is_alone else ("X", {})
        wanted = [name] if name in stored else []
    _refuse_if_large([file["obs"], *(stored[name] for name in wanted)], path)
    columns = _annotations(read_elem(file["obs"]), "annotations" if wanted else "")

    known = [*(column.name for column in columns), *stored] + ["file"] * (not is_alone)
    asked = [*filter(None, [options.labels]), *options.columns]
    asked = [name for name in asked if not matches(name, known)] + options.genes
    columns += _named_genes(file, asked, known, path)

    genes = _gene_names(file) if any(map(_holds_genes, wanted)) else []
    dropped = [i for name in options.without for i in matches(name, genes)]
    for name in wanted:
        matrix: Any = read_elem(stored[name])
        if width := record.get("n_pcs"):
            matrix = matrix[:, :width]
            record["n_pcs"] = matrix.shape[1]
        if _holds_genes(name) and dropped:
            width = matrix.shape[1]
            matrix = matrix[
                :, np.setdiff1d(np.arange(width), np.array(dropped) % width)
            ]
        columns.append(Column(name, None, kind="vectors", values=matrix))
    notes = [f"--columns takes {', '.join(stored)}"] if len(stored) > 1 else []
    return Table(columns, notes=notes, genes=tuple(genes), anndata=Origin(path, record))


def read_anndata(path: Path, options: Options) -> Table:
    with (
        limits.reading(path, "AnnData" if path.suffix == ".h5ad" else "counts"),
        opened(path) as file,
    ):
        return _read(file, path, options)
