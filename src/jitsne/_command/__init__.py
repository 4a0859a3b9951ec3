"""The command `jitsne`: from a file to a table, a page and a picture of its map."""

import importlib
import os
import re
import sys
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

from .._regions import MOST_AXES, find_regions
from .._runtime.extras import needing_extra
from .._runtime.streams import ForgivingStream
from . import receipts, writing
from .compiling import compile_defaults
from .explaining import summary_of, with_images, with_regions
from .flags import build_parser
from .inputs import arrays_among, read_source
from .mapping import check_supervision, new_map, placed

# For each output that needs an extra: its name, the extra, and the modules it needs.
_OPTIONAL = {
    ".html": ("page", "plot", ["matplotlib"]),
    ".png": ("picture", "plot", ["matplotlib"]),
    ".parquet": ("Parquet", "explore", ["pandas", "pyarrow"]),
    ".h5ad": ("AnnData", "explore", ["anndata", "pyarrow"]),
}


def _say(line: str, stream: Any = None) -> None:
    """Print a line, in which no cell's control character can reach the terminal."""
    stream = ForgivingStream(stream or sys.stdout)
    line = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in line)
    writable = line.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    stream.write(writable + "\n")
    stream.flush()


def _import_for(path: Path) -> None:
    if path.suffix in _OPTIONAL:
        what, extra, modules = _OPTIONAL[path.suffix]
        with needing_extra(extra, f"No {what}: It"):
            for module in modules:
                importlib.import_module(module)


def _can_write(path: Path, force: bool) -> bool:
    if not force and receipts.is_someone_elses(path):
        _say(f"Left {path} as it is, since this command didn't write it so.")
        return False
    try:
        _import_for(path)
    except ModuleNotFoundError as error:
        _say(str(error))
        return False
    return True


def _name_of(paths: list[Path]) -> str:
    if not paths:
        return "digits"
    name = re.sub(
        r"(?i)\.(gz|bz2|xz|zst|zip)$", "", Path(os.path.abspath(paths[0])).name
    )
    return Path(name).stem


def _run(options: Namespace) -> None:
    if options.compile:
        if vars(options) != vars(build_parser().parse_args(["--compile"])):
            raise ValueError(
                "--compile takes no file and no other flag. Pass it alone."
            )
        _say(f"Compiled into {compile_defaults()}")
        return
    check_supervision(options)
    for path in filter(None, [*options.data, options.onto]):
        if not path.exists():
            raise ValueError(f"There is no file {path}. Check its name and its folder.")
    arrays = arrays_among(options.data)
    is_table = bool(options.data) and not arrays
    name = _name_of(arrays or options.data)
    paths = writing.output_paths(options, name, is_array=not is_table)
    _import_for(paths[0])
    source = read_source(options)
    for line in source.report:
        _say(line)
    source, graph = with_images(source, options), None
    if options.onto:
        source, Y = placed(source, options, is_table, _say)
    else:
        tsne = new_map(source, options, is_table, _say)
        Y, graph = tsne.embedding_, tsne.neighbor_graph_
        del tsne  # It holds a copy of the rows.
    if Y.shape[1] > MOST_AXES:
        _say(f"The regions and the page are of the first {MOST_AXES} axes.")
    levels = find_regions(Y[:, :MOST_AXES], source.shown, graph=graph)
    _say(summary_of(levels))
    source = with_regions(source, levels) if options.regions else source
    paths = [path for path in paths if _can_write(path, options.force)]
    if paths:
        writing.write_all(paths, writing.Map(source, Y, name, levels, graph))
    for written in paths:
        _say(f"Wrote {written}")


def main() -> None:
    parser = build_parser()
    options = parser.parse_intermixed_args()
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
