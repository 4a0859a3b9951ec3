"""`--model`: gives a table a column of vectors, of its texts or of its images."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._models import Model, checksum, matrix_of
from .._models.store import FILE
from .._table import Column, Role, Table
from .._table.cells import items_of, texts_of
from .._table.choosing import MODELLED
from .._table.frames import typed_column
from .._table.names import places, quoted, unused_name
from .._table.opening import content_of, image_of
from .._table.options import Options
from .images import PATHS, column_of_paths

# `--onto` finds an earlier image's vector by this column, wherever its file is by then.
_CHECKSUMS = "image_checksum"


class Meaning:
    def __init__(self, flags: Namespace, folder: Path):
        """`folder` is that of the outputs."""
        path = Path(flags.model)
        if (flags.model.startswith(".") or path.anchor) and not path.is_dir():
            raise ValueError(f"There is no folder {flags.model}. Change --model.")
        folders = [folder, *([flags.onto.parent] if flags.onto else [])]
        self._model = Model(flags.model, [each / FILE for each in folders])
        self._texts: list[str] = flags.text or []
        self._paths: str = flags.images or PATHS  # The column that names images.
        self._name = f"{'texts' if self._texts else 'images'} by {flags.model}"

    def options(self, options: Options) -> Options:
        return replace(options, columns=[*options.columns, self._name], text=[])

    def _with_vectors(self, table: Table, seen: list[Column], matrix: Any) -> Table:
        columns = [c.having(aside=MODELLED) if c in seen else c for c in table.columns]
        return replace(
            table, columns=[*columns, Column(self._name, None, "vectors", matrix)]
        )

    def _of_texts(self, table: Table) -> Table:
        columns = [table.columns[i] for i in places(self._texts, table.names)]
        parts = zip(*(texts_of(column.cells) for column in columns), strict=True)
        vectors = self._model.of_texts(["\n".join(filter(None, row)) for row in parts])
        matrix = matrix_of(
            vectors, "an empty text", lambda row: f"row {row + 1:,} of the data"
        )
        return self._with_vectors(table, columns, matrix)

    def of_new(self, table: Table, paths: list[Path] | None) -> Table:
        if self._texts:
            return self._of_texts(table)
        if paths:
            seen = [column_of_paths(table, self._paths)]
        elif not (seen := [c for c in table.public if c.kind == "images"][:1]):
            raise ValueError(
                "--model needs texts or images. Name a column with --text or --images, "
                "or pass a folder of images."
            )
        cells = paths or items_of(seen[0].cells)
        keys = [checksum(content_of(cell)) for cell in cells]
        vectors = self._model.of_images(keys, lambda row: image_of(cells[row], "RGB"))
        matrix = matrix_of(
            vectors,
            "no image that can be read",
            lambda row: (
                quoted(str(paths[row])) if paths else f"row {row + 1:,} of the data"
            ),
        )
        keys = [
            "" if vector is None else key
            for key, vector in zip(keys, vectors, strict=True)
        ]
        added = typed_column(unused_name(_CHECKSUMS, table.names), keys)
        added = added.having(role=Role.ID, is_added=True, is_private=True)
        return self._with_vectors(table.followed_by(added), seen, matrix)

    def of_earlier(self, table: Table) -> Table:
        if self._texts:
            return self._of_texts(table)
        names = [name for name in table.names if name.rstrip("_") == _CHECKSUMS]
        keys = texts_of(table.named(names[-1]).cells) if names else []
        vectors = self._model.of_images(keys, lambda _: None)
        if not keys or any(
            key and v is None for key, v in zip(keys, vectors, strict=True)
        ):
            raise ValueError(
                f"No {FILE} beside the earlier map has its images' vectors from this "
                "model. Repeat its --model, or make that map again."
            )
        matrix = matrix_of(
            vectors,
            "no image that can be read",
            lambda row: f"row {row + 1:,} of the earlier map",
        )
        return self._with_vectors(table, [], matrix)
