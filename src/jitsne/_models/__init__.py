"""Texts and images as vectors of their meaning, from a pretrained model."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from .loading import Encoder, image_encoder, revision_of, text_encoder
from .store import Store

# The texts that a model gets at once. Images go one by one, so memory doesn't grow.
_TEXTS_AT_ONCE = 256


def checksum(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def _embedded(
    rows: dict[str, int], kind: str, encode: Encoder, item_at: Callable[[int], Any]
) -> Iterator[dict[str, Any]]:
    """The vectors of these keys, batch by batch. An item of None gets none."""
    keys, step = list(rows), _TEXTS_AT_ONCE if kind == "texts" else 1
    with tqdm(desc="Embedding", total=len(keys), unit=f" {kind}", disable=None) as bar:
        for start in range(0, len(keys), step):
            items = {key: item_at(rows[key]) for key in keys[start : start + step]}
            given = {key: item for key, item in items.items() if item is not None}
            if given:
                vectors = np.asarray(encode(list(given.values())), np.float32)
                yield dict(zip(given, vectors, strict=True))
            bar.update(len(items))


class Model(NamedTuple):
    name: str  # On Hugging Face, or a folder.
    stores: list[Path]  # Where its vectors are sought. New ones go into the first.

    def _vectors(
        self,
        keys: Sequence[str],
        kind: str,
        load: Callable[[str], Encoder],
        item_at: Callable[[int], Any],
    ) -> list[Any]:
        """Each row's vector, or None for an empty key or an item of None."""
        name = str(Path(self.name).resolve()) if Path(self.name).is_dir() else self.name
        rows = {key: row for row, key in enumerate(keys) if key}
        with Store(self.stores, f"{kind} {name}") as store:
            known = store.found(rows, revision_of(self.name))
            if any(
                key not in known and item_at(row) is not None
                for key, row in rows.items()
            ):
                encode = load(self.name)
                # Loading may have fetched a newer revision, whose vectors are others.
                known = store.found(rows, revision_of(self.name))
                lacking = {key: row for key, row in rows.items() if key not in known}
                for new in _embedded(lacking, kind, encode, item_at):
                    store.add(new)
                    known |= new
        return [known.get(key) for key in keys]

    def of_texts(self, texts: list[str]) -> list[Any]:
        keys = [
            text.strip() and checksum(text.encode(errors="replace")) for text in texts
        ]
        return self._vectors(keys, "texts", text_encoder, texts.__getitem__)

    def of_images(
        self, keys: Sequence[str], image_at: Callable[[int], Any]
    ) -> list[Any]:
        """`keys` are the checksums of their files, and `image_at` opens a row's."""
        return self._vectors(keys, "images", image_encoder, image_at)


def matrix_of(vectors: list[Any], lack: str, name_at: Callable[[int], str]) -> Any:
    """Rows of length 1, whose distances rank as their cosines do.

    A row of zeros would be nearer to each row than most others are. So the rows that
    have no vector get an axis of their own, which is the last.
    """
    lacking = [row for row, vector in enumerate(vectors) if vector is None]
    if len(lacking) == len(vectors):
        raise ValueError(
            f"Every row has {lack}, such as {name_at(0)}. Give --model others."
        )
    if lacking:
        warnings.warn(
            f"{len(lacking):,} of {len(vectors):,} rows have {lack}, such as "
            f"{name_at(lacking[0])}. They are kept, and lie together at a place that "
            "means nothing.",
            stacklevel=1,
        )
    width = next(len(vector) for vector in vectors if vector is not None)
    matrix = np.zeros((len(vectors), width + 1), np.float32)
    for row, vector in enumerate(vectors):
        if vector is not None:
            matrix[row, :-1] = vector / (np.linalg.norm(vector) or 1)
    matrix[lacking, -1] = 1
    return matrix
