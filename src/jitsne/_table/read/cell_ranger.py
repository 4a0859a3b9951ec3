"""Cell Ranger's matrices of counts, as a folder or an .h5 file, in both layouts."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, sparse

from . import limits

# Antibodies and guides are counted on other scales than genes.
_GENES = "Gene Expression"
# Most droplets hold no cell, and have fewer counts than this.
_EMPTY_DROPLET, _MANY_DROPLETS = 10, 10_000
# The bytes that a count takes in memory.
_BYTES_PER_COUNT = 8


def matrix_in(path: Path) -> Path | None:
    """The matrix of a folder. In a run's `outs`, it is that of the cells."""
    if not path.is_dir():
        return path
    for pattern in (
        "",
        "filtered*/",
        "outs/filtered*/",
        "filtered*/*/",
        "outs/filtered*/*/",
    ):
        if len(found := list(path.glob(f"{pattern}*matrix.mtx*"))) > 1:
            raise limits.Refusal(
                f"{path} holds {len(found)} matrices. Name those to map, as in "
                f"{found[0]}."
            )
        if found:
            return found[0]
    return None


def holds_cell_ranger(file: Any) -> bool:
    return any(
        hasattr(group, "keys") and "barcodes" in group for group in file.values()
    )


def _beside(matrix: Path, *kinds: str) -> Any:
    """The table of barcodes or genes. Archives put a sample's name before each."""
    start = matrix.name.rpartition("matrix")[0]
    for name in (f"{start}{kind}.tsv{end}" for kind in kinds for end in ("", ".gz")):
        if (path := matrix.with_name(name)).is_file():
            return pd.read_table(path, header=None, dtype=object, keep_default_na=False)
    raise limits.Refusal(
        f"{matrix} has no {start}{kinds[0]}.tsv beside it. Pass Cell Ranger's whole "
        "folder, or save the matrix as .npy."
    )


def _of_folder(matrix: Path) -> tuple[Any, Any, Any]:
    size = io.mminfo(matrix)[2] * _BYTES_PER_COUNT / 1e6
    limits.refuse_past(limits.MOST_BINARY, size, "MB when unpacked", matrix)
    barcodes, genes = (
        _beside(matrix, "barcodes")[0],
        _beside(matrix, "features", "genes"),
    )
    return io.mmread(matrix).T, barcodes, genes


def _of_h5(path: Path) -> tuple[Any, Any, Any]:
    import h5py

    with h5py.File(path, "r") as file:
        # Before version 3, the one group has the genome's name.
        group = file["matrix"] if "matrix" in file else next(iter(file.values()))
        keys = (
            "features/id",
            "features/name",
            "features/feature_type",
            "genes",
            "gene_names",
        )
        genes = [group[key][:].astype(str) for key in keys if key in group]
        parts = tuple(group[key][:] for key in ("data", "indices", "indptr"))
        X = sparse.csr_matrix(parts, shape=tuple(group["shape"][:][::-1]))
        return X, group["barcodes"][:].astype(str), pd.DataFrame(dict(enumerate(genes)))


def read_cell_ranger(path: Path) -> Any:
    """An AnnData of the genes' counts."""
    from anndata import AnnData

    matrix = matrix_in(path)
    assert matrix
    X, barcodes, genes = (_of_folder if ".mtx" in matrix.suffixes else _of_h5)(matrix)
    X = sparse.csr_matrix(X, dtype=np.float32)
    if X.shape != (len(barcodes), len(genes)):
        raise limits.Refusal(
            f"{matrix} has {X.shape[0]:,} cells of {X.shape[1]:,} genes, but its lists "
            f"name {len(barcodes):,} and {len(genes):,}. Pass files that belong "
            "together."
        )
    if 2 in genes and (is_gene := (genes[2] == _GENES).to_numpy()).any():
        X, genes = X[:, is_gene], genes[is_gene]
    if (
        X.shape[0] >= _MANY_DROPLETS
        and np.median(np.ravel(X.sum(axis=1))) < _EMPTY_DROPLET
    ):
        raise limits.Refusal(
            f"Most of the {X.shape[0]:,} barcodes in {path} are empty droplets. Pass "
            "Cell Ranger's filtered matrix, and not the raw one."
        )
    symbols = np.array(genes.get(1, genes[0]), object)
    var = pd.DataFrame({"gene_symbols": symbols}, np.array(genes[0], object))
    index = pd.Index(np.array(barcodes, object), name="barcode")
    return AnnData(X, pd.DataFrame(index=index), var)
