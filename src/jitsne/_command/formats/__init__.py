"""From a file to a table of typed cells. A library reads each kind of file."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from ..table import Column, Table
from . import limits
from .decoding import OPENERS
from .fcs import read_events
from .h5ad import read_anndata
from .json_lines import read_json
from .parquet import read_parquet
from .text import read_text
from .workbook import read_workbook


def _read_fcs(path: Path, options: Namespace) -> Table:
    limits.refuse_past(limits.MOST_BINARY // 4, path.stat().st_size / 1e6, "MB", path)
    events = read_events(path)
    columns = [
        Column(
            c.name, pa.array(c.stored), aside=c.aside, kind="numbers", values=c.linear
        )
        for c in events.channels
    ]
    cofactor = options.arcsinh or events.cofactor
    return Table(columns, events.notes, is_cytometry=True, cofactor=cofactor)


_READERS = {
    suffix: reader
    for suffixes, reader in {
        (".parquet", ".pq", ".parq"): read_parquet,
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"): read_workbook,
        (".jsonl", ".ndjson", ".json"): read_json,
        (".h5ad",): read_anndata,
        (".fcs", ".lmd"): _read_fcs,
    }.items()
    for suffix in suffixes
}


def read_file(path: Path, options: Namespace) -> Table:
    is_packed = path.suffix.lower() in OPENERS
    suffix = Path(path.stem if is_packed else path.name).suffix.lower()
    reader = read_parquet if path.is_dir() else _READERS.get(suffix, read_text)
    if is_packed and reader not in (read_text, read_json):
        raise ValueError(f"Only text can be read compressed. Unpack {path}.")
    if options.genes and reader is not read_anndata:
        raise ValueError("--genes is for .h5ad files. A table's columns are all shown.")
    table = reader(path, options)
    if options.skip_footer and reader in (read_parquet, read_json):
        rows = max(len(table) - options.skip_footer, 0)
        table = replace(
            table, columns=[replace(c, cells=c.cells[:rows]) for c in table.columns]
        )
    if len(table) < (1 if options.onto else 2):
        raise ValueError(
            f"{path} has {len(table)} rows of data. Pass one with 2 or more."
        )
    return table
