"""From the files that the user names to what is mapped: an array, or a table."""

from argparse import Namespace
from pathlib import Path

from .._runtime.extras import needing_extra
from .arrays import read_array
from .flags import TABLE_FLAGS, flag_of
from .source import Source


def arrays_among(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() == ".npy"]


def _refuse(flags: list[str], options: Namespace) -> None:
    for name in flags:
        if getattr(options, name) is not None:
            raise ValueError(
                f"{flag_of(name)} is for tables. Name a table before the flags, as in: "
                "jitsne table.csv --columns a b"
            )


def read_source(options: Namespace) -> Source:
    source = _read_files(options)
    if not options.onto or source.earlier:
        return source
    with needing_extra("explore", "--onto"):
        from .tables import earlier_array

        return source._replace(earlier=earlier_array(options, source.X))


def _read_files(options: Namespace) -> Source:
    arrays = arrays_among(options.data)
    tables = [path for path in options.data if path not in arrays]
    if tables and not arrays:
        with needing_extra("explore", "Reading a table"):
            from .tables import read_table

            return read_table(options)
    labels = options.labels
    if (
        labels
        and Path(labels).is_file()
        and not arrays_among([Path(labels)])
        and not tables
    ):
        tables, labels = [Path(labels)], None
    choosing, reading = TABLE_FLAGS.values()
    if not tables:
        _refuse([*choosing, *reading], options)
        return read_array(arrays, labels, options)
    _refuse([name for name in choosing if name not in ("without", "genes")], options)
    if len(tables) > 1:
        raise ValueError("An array takes one table of labels. Join the tables.")
    array = read_array(arrays, None, options)
    with needing_extra("explore", "Reading a table"):
        from .tables import beside_array

        options = Namespace(**vars(options) | {"labels": labels})
        return beside_array(array, len(array.X), tables[0], options)
