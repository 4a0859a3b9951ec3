"""From the files that the user names to one table, whose columns have their values."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from ..choosing import FILE
from ..column import Column, Table
from ..names import matches
from ..options import Options
from .h5ad import read_anndata
from .joining import joined
from .json_lines import read_json
from .kinds import expanded, reader_of
from .parquet import read_parquet
from .stacking import stacked
from .totals import refuse_summary_rows
from .turning import refuse_turned, turned
from .values import interpreted
from .weka import read_arff


def read_cells(path: Path, options: Options) -> Table:
    """The file as it is, without values."""
    reader = reader_of(path)
    if options.genes and reader is not read_anndata:
        raise ValueError(
            "--genes is for files of cells. A table's columns are all shown."
        )
    table = reader(path, options)
    if options.skip_footer and reader in (read_parquet, read_json, read_arff):
        rows = max(len(table) - options.skip_footer, 0)
        table = replace(
            table,
            columns=[
                replace(c, cells=c.cells[:rows], shown=c.shown and c.shown[:rows])
                for c in table.columns
            ],
        )
    return table


def _read(path: Path, options: Options) -> Table:
    if options.transpose and options.labels and options.header_rows is None:
        options = replace(options, header_rows=1)  # The labels are a row of words.
    table = interpreted(read_cells(path, options), options.decimal, options.gaps)
    if not len(table):
        raise ValueError(f"{path} has 0 rows of data. Pass one with 2 or more.")
    if not (table.events or table.anndata):
        if options.transpose is None and not options.text:
            refuse_turned(table)
        if options.skip_footer is None:
            refuse_summary_rows(table)
    if options.transpose:
        decimal = options.decimal if table.separator in (",", None) else None
        return interpreted(turned(table, options.without), decimal, options.gaps)
    return table


def _stacked(paths: list[Path], options: Options) -> Table:
    tables = []
    for path in paths:
        try:
            tables.append(_read(path, replace(options, is_alone=False)))
        except ValueError as error:
            raise ValueError(
                f"{error}" if str(path) in str(error) else f"{path}: {error}"
            ) from error
    names = list({name: 0 for table in tables for name in table.names})

    def named(wanted: list[str]) -> set[str]:
        return {names[i] for name in wanted for i in matches(name, names)}

    chosen = named(options.columns + options.text)
    optional = named(options.without) | ({*names} - chosen if chosen else set())
    return stacked(tables, paths, optional)


def _to_join(options: Options) -> list[tuple[Table, Path]]:
    """The flags for reading describe the main input alone."""
    plain = Options(transpose=False, skip_footer=0)
    return [(_read(path, plain), path) for path in options.join]


def with_joined(table: Table, options: Options) -> Table:
    for other, path in _to_join(options):
        table = joined(table, other, path)
    return table


def read_table(paths: list[Path], options: Options) -> Table:
    others = _to_join(options)
    if any(matches(options.labels or "", other.names) for other, _ in others):
        options = replace(options, labels=None)  # So no reader looks for such a gene.
    files = [file for path in paths for file in expanded(path)]
    table = _read(files[0], options) if len(files) == 1 else _stacked(files, options)
    for other, path in others:
        if len(files) == 1 and table.events:  # A sample sheet names the file.
            names = pa.repeat(files[0].name, len(table))
            table = table.followed_by(Column("file", names, aside=FILE))
        table = joined(table, other, path)
    return table


def read_beside(path: Path, rows: int, options: Options) -> Table:
    """The table that describes so many rows of an array."""
    options = replace(options, skip_footer=options.skip_footer or 0, transpose=False)
    table = None
    with suppress(ValueError):  # A list of labels often has no header.
        table = _read(path, replace(options, no_header=True))
    if table is None or len(table) != rows:
        table = read_table([path], options)
    if len(table) != rows:
        raise ValueError(
            f"{path} has {len(table):,} rows, and the array has {rows:,}. Pass a table "
            "with one row for each of the array's."
        )
    if table.names == ["x0"]:
        return replace(table, columns=[replace(table.columns[0], name="label")])
    return table
