"""Writing the table as Parquet or .h5ad, with its types."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ..arrow import is_list_of_numbers, texts_of
from ..column import Column, Origin, Table
from ..names import unused_name
from ..read.h5ad import object_strings, opened
from ..read.vectors import from_lists


def _typed(field: Column) -> Any:
    if isinstance(field.cells, np.ndarray):
        return pa.array(field.cells.astype(field.cells.dtype.newbyteorder("=")))
    is_plain = field.is_spelled and not (field.is_code or field.unit or field.doubt)
    if not is_plain or field.kind != "numbers":
        return field.cells
    texts, numbers = texts_of(field.cells), field.values.copy()
    # -999 and inf may be gaps in the map, but the table keeps them.
    gaps = np.flatnonzero(np.isnan(numbers))
    numbers[gaps] = pd.to_numeric([texts[i] for i in gaps], errors="coerce")
    has_fraction = re.search("[0-9][.,eE]|[.,][0-9]", " ".join(texts))
    is_float = has_fraction or (abs(numbers) > 2**53).any()
    return pa.array(numbers, from_pandas=True).cast("f8" if is_float else "i8")


def _named(fields: list[Column]) -> dict[str, Any]:
    """Both formats need names that differ."""
    columns: dict[str, Any] = {}
    for field in fields:
        columns[unused_name(field.name, columns)] = _typed(field)
    return columns


def _metadata(source: Table, fields: list[Column]) -> dict[bytes, bytes] | None:
    """The input's metadata, in which pandas finds a renamed column by its new name."""
    if not source.metadata or b"pandas" not in source.metadata:
        return source.metadata
    pairs = zip(source.written, fields, strict=False)
    renamed = {old.name: new.name for old, new in pairs if old.name != new.name}
    stored = json.loads(source.metadata[b"pandas"])
    stored["index_columns"] = [renamed.get(n, n) for n in stored["index_columns"]]
    for entry in stored["columns"]:
        if name := renamed.get(entry.get("field_name", entry["name"])):
            entry["name"] = entry["field_name"] = name
    return source.metadata | {b"pandas": json.dumps(stored).encode()}


def write_parquet(path: Path, fields: list[Column], source: Table) -> None:
    table = pa.table(_named(fields), metadata=_metadata(source, fields))
    # Looking for repeats among an embedding's numbers takes longer than writing them.
    flat = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    parquet.write_table(table, path, use_dictionary=flat)


def _annotation(cells: Any) -> Any:
    """The cells for `obs`, which has no type for dates, decimals or lists."""
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        if cells.null_count:
            name = (
                str(kind)
                .replace("bool", "boolean")
                .replace("uint", "UInt")
                .replace("int", "Int")
            )
            return pd.array(cells.to_pylist(), name)
        return cells.to_numpy(zero_copy_only=False)
    if pa.types.is_floating(kind):
        return cells.to_numpy(zero_copy_only=False)
    if pa.types.is_dictionary(kind) and not pa.types.is_temporal(kind.value_type):
        column = cells.to_pandas().array
        plain = np.array(
            column.categories.tolist(),
            None if column.categories.dtype.kind in "iufb" else object,
        )
        return pd.Categorical.from_codes(
            column.codes, pd.Index(plain, dtype=plain.dtype), column.ordered
        )
    return pd.Series(texts_of(cells), dtype=object).to_numpy()


def _copy_with_map(path: Path, origin: Origin, Y: Any, added: list[Column]) -> None:
    import anndata
    import h5py

    with opened(origin.path) as original, h5py.File(path, "w") as file:
        file.attrs.update(original.attrs)
        for name in original:
            original.copy(name, file)
        results = ("obsm", "X_tsne", Y), ("uns", "tsne", {"params": origin.params})
        for group, *_ in results:
            if group not in file:
                anndata.io.write_elem(file, group, {})
        # An earlier map moves to another key, and its record with it.
        earlier = unused_name("X_tsne_", {*file["obsm"], *file["uns"]})
        for group, key, result in results:
            if key in file[group]:
                file[group].move(key, earlier)
            anndata.io.write_elem(file[group], key, result)
        if added:
            obs: Any = anndata.io.read_elem(file["obs"])
            for field in added:
                obs[field.name] = _annotation(_typed(field))
            del file["obs"]
            anndata.io.write_elem(file, "obs", obs)


def _write_as_obs(path: Path, source: Table, X: Any, Y: Any) -> None:
    import anndata

    obs: dict[str, Any] = {}
    obsm, taken = {"X_tsne": Y}, {"X_tsne", "_index", "."}
    for name, cells in _named(source.written).items():
        # HDF5 takes a slash for a folder, and has no empty name.
        name = unused_name(name.replace("/", "|") or "index", taken)
        taken.add(name)
        rows = (
            from_lists(Column(name, cells), cells).values
            if is_list_of_numbers(cells)
            else None
        )
        if rows is None:
            obs[name] = _annotation(cells)
        else:
            obsm[name] = rows
    index = pd.Index(list(map(str, range(len(Y)))), dtype=object)
    frame = pd.DataFrame(
        {name: pd.Series(cells, index, cells.dtype) for name, cells in obs.items()},
        index,
    )
    # anndata writes no subclass of an array, such as a file that is mapped to memory.
    X = np.asarray(X) if isinstance(X, np.ndarray) else X
    anndata.AnnData(X, frame, obsm=obsm).write_h5ad(
        path, convert_strings_to_categoricals=False
    )


def write_anndata(path: Path, source: Table, X: Any, Y: Any) -> None:
    with object_strings():
        if source.anndata:
            added = [field for field in source.written if field.is_added]
            _copy_with_map(path, source.anndata, Y, added)
        else:
            _write_as_obs(path, source, X, Y)
