"""What the command adds to explain a map: its regions, and the rows' images."""

import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import numpy as np

from .._regions import Level
from .arrays import texts_of
from .names import places
from .source import Field, Source, listing, quoted, unused_name


def summary_of(levels: list[Level]) -> str:
    counts = ", ".join(f"{len(level.names):,}" for level in levels)
    names = [quoted(name) for name in levels[0].names if name]
    return f"Regions, from coarse to fine: {counts}" + f" ({listing(names)})" * bool(
        names
    )


def with_regions(source: Source, levels: list[Level]) -> Source:
    """The source, with each level's numbers and names in its table."""
    written = list(source.written)
    for depth, (labels, names) in enumerate(levels):
        for ending, cells in ("", labels), ("_name", np.array(names, object)[labels]):
            name = unused_name(f"region{depth}{ending}", {f.name for f in written})
            written.append(Field(name, cells, texts_of, is_added=True))
    return source._replace(written=written)


def with_images(source: Source, options: Namespace) -> Source:
    """The source, with the paths that the column of --images holds."""
    if options.images is None:
        return source
    tables = [path for path in options.data if path.suffix.lower() != ".npy"]
    folder = (tables or [Path(options.labels or "")])[0].parent
    field = source.written[
        places([options.images], [f.name for f in source.written])[0]
    ]
    # Windows writes backslashes, which other systems take for letters.
    texts = [text.strip().replace("\\", "/") for text in field.as_texts(field.cells)]
    paths = [folder / text for text in texts]
    if not any(map(os.path.isfile, paths)):
        raise ValueError(
            f"The column {quoted(field.name)} names no file, as in {quoted(texts[0])}. "
            f"Pass --images a column of paths from {folder.absolute()}. Nothing is "
            "fetched from a network, and a column of images needs no flag."
        )
    with suppress(ImportError):  # Without a page, no image is read.
        from ..plot._thumbnails import is_readable

        if not any(map(is_readable, paths)):
            raise ValueError(
                f"No file of the column {quoted(field.name)} is an image. Pass "
                "--images a column of PNG, JPEG, GIF, WebP, BMP or TIFF files."
            )
    return source._replace(images=paths)
