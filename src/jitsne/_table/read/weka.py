"""Weka's ARFF, in which OpenML and the UCI repository offer tables."""

import re
from pathlib import Path

import pyarrow as pa

from ..arrow import array_of
from ..column import Column, Role, Table
from ..options import Options
from . import limits
from .decoding import decoded

# liac-arff knows no dates, and cuts the fraction off a value of an integer attribute.
_TYPE = re.compile(
    r"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|\S+)"""
    r"""\s+(date\b.*|integer|real|numeric).*$"""
)


def _plainly_typed(line: re.Match[str]) -> str:
    is_date = line[2].lower().startswith("date")
    return f"@attribute {line[1]} {'string' if is_date else 'numeric'}"


def read_arff(path: Path, options: Options) -> Table:
    import arff

    text = _TYPE.sub(
        _plainly_typed, "\n".join(decoded(path, options.charset)[0].splitlines())
    )
    with limits.reading(path, "ARFF"):
        # A sparse file's rows are short, however many cells they have.
        size = len(re.findall(r"(?im)^\s*@attribute", text)) * text.count("\n{")
        limits.refuse_past(limits.MOST_CELLS, size, "cells", path)
        content = arff.loads(
            re.sub(r"(?im)^(@\w+)\t", r"\1 ", text), encode_nominal=True
        )
    columns = []
    rows = zip(*content["data"], strict=True)
    for (name, kind), cells in zip(content["attributes"], rows, strict=False):
        if isinstance(kind, list):
            array = pa.DictionaryArray.from_arrays(pa.array(cells, pa.int32()), kind)
        elif kind == "STRING":
            array = array_of(cells)
        else:
            array = pa.array(cells, pa.float64())
            if all(
                cell is None or (cell % 1 == 0 and abs(cell) < 2**53) for cell in cells
            ):
                array = array.cast(pa.int64())
        columns.append(Column(name, array, is_spelled=kind == "STRING"))
    if columns and pa.types.is_dictionary(columns[-1].cells.type):
        columns[-1] = columns[-1].having(role=Role.CLASS)  # As Weka takes it.
    return Table(columns, notes=["ARFF"])
