"""Which files the command writes. What would fail later is refused before the fit."""

import importlib
import os
import re
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from .._runtime.extras import needing_extra
from .._table import Table
from .._table.names import file_names
from . import receipts
from .inputs import is_array
from .terminal import say

# For each output that needs an extra: its name, the extra, and the modules it needs.
_OPTIONAL = {
    ".html": ("page", "plot", ["matplotlib"]),
    ".png": ("picture", "plot", ["matplotlib"]),
    ".parquet": ("Parquet", "explore", ["pyarrow"]),
    ".h5ad": ("AnnData", "explore", ["anndata", "pyarrow"]),
}
_TYPED = re.compile(r"(?i)\.(parquet|h5ad|fcs)$")
_ENDING = re.compile(r"(?i)\.(csv|html|png|parquet|h5ad|fcs)$")


def _name_of(path: Path) -> str:
    name = Path(os.path.abspath(path)).name
    return Path(re.sub(r"(?i)\.(gz|bz2|xz|zst|zip)$", "", name)).stem


def _import_for(path: Path) -> None:
    if path.suffix in _OPTIONAL:
        what, extra, modules = _OPTIONAL[path.suffix]
        with needing_extra(extra, f"No {what}: It"):
            for module in modules:
                importlib.import_module(module)


@dataclass(frozen=True)
class Outputs:
    stem: str  # Each file's path, without its ending.
    kind: str  # The table's ending, or "" if the input decides.
    title: str
    options: Namespace
    essential: tuple[Path, ...] = ()  # Without these, the command stops.
    further: tuple[Path, ...] = ()

    @classmethod
    def of(cls, options: Namespace) -> "Outputs":
        paths = [*filter(is_array, options.data)] or options.data
        title = name = _name_of(paths[0]) if paths else "digits"
        if len(paths) > 1:
            title += f" and {len(paths) - 1:,} more"
        stem, kind = options.output or f"{name}_map", ""
        if stem.endswith(("/", os.sep)):
            stem += f"{name}_map"
        is_table = paths and not is_array(paths[0])
        if ending := (_ENDING if is_table else _TYPED).search(stem):
            stem, kind = stem[: ending.start()], ending[0].lower()
        folder = Path(f"{stem}.csv").parent
        if not folder.is_dir():
            raise ValueError(f"There is no folder {folder}. Change --output.")
        if not os.access(folder, os.W_OK):
            raise ValueError(
                f"The folder {folder} can't be written to. Change --output."
            )
        return cls(stem, "" if kind in (".html", ".png") else kind, title, options)

    def _tables(self, table: Table, kind: str) -> list[Path]:
        if kind != ".fcs":
            return [Path(self.stem + kind)]
        if not table.events:
            raise ValueError(
                "Only FCS files can be written as FCS. End --output in .csv or "
                ".parquet."
            )
        if len(table.events) == 1:
            return [Path(self.stem + kind)]
        names = [name.replace("/", "_") for name in file_names(table.events)]
        return [
            Path(f"{self.stem}_{re.sub(r'(?i)[.]fcs$', '', name)}.fcs")
            for name in names
        ]

    def for_table(self, table: Table) -> "Outputs":
        options = self.options
        kind = self.kind or (".parquet" if table.is_parquet else ".csv")
        essential = self._tables(table, kind)
        further = [Path(self.stem + ending) for ending in (".html", ".png")]
        if not options.data or any(map(is_array, options.data)):
            array = Path(f"{self.stem}.npy")
            if self.kind:
                further.insert(0, array)
            else:
                essential, further = [array], essential + further
        inputs = [
            *options.data,
            *table.events,
            *(options.join or ()),
            options.labels,
            options.onto,
        ]
        for path in filter(Path.exists, essential + further):
            if path.is_dir():
                raise ValueError(f"{path} is a folder. Change --output.")
            for source in filter(None, inputs):
                if os.path.exists(source) and path.samefile(source):
                    raise ValueError(
                        f"The map would overwrite {source}. Change --output."
                    )
        for path in essential:
            _import_for(path)
            if self._is_someone_elses(path):
                raise ValueError(
                    f"{path} is there, and is not a file as this command wrote it. "
                    "Change --output, or pass --force to overwrite it."
                )
        return replace(self, kind=kind, essential=(*essential,), further=(*further,))

    def _is_someone_elses(self, path: Path) -> bool:
        return not self.options.force and receipts.is_someone_elses(path, self.stem)

    def _can_write(self, path: Path) -> bool:
        if self._is_someone_elses(path):
            say(f"Left {path} as it is, since this command didn't write it so.")
            return False
        try:
            _import_for(path)
        except ModuleNotFoundError as error:
            say(str(error))
            return False
        return True

    def writable(self) -> list[Path]:
        """As things stand now. A file may have come during the fit."""
        return list(filter(self._can_write, self.essential + self.further))
