"""The compile cache: numba's, made safe against upgrades, races and damage."""

import hashlib
import os
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

# Every source file of the package.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
# A hash of all the sources. It keys the compile cache, so any edit recompiles.
_EDITION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


def _random_word() -> str:
    return uuid.uuid4().hex[:8]


class _Files(IndexDataCacheFile):
    """A kernel's index and its files of machine code. Saving replaces damaged ones."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        super().save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        # Damaged machine code may unpickle well and then crash the process, so it is
        # stored with a checksum.
        checksum, content = super().load(key) or (None, b"")
        is_intact = hashlib.sha256(content).digest() == checksum
        return pickle.loads(content) if is_intact else None

    def _load_index(self) -> dict[Any, str]:
        # Saving reads the index first, so a damaged one must count as empty.
        with suppress(Exception):
            return dict(super()._load_index())
        return {}

    def _data_name(self, number: int) -> str:
        # numba numbers its cache files in sequence, so two processes compiling for
        # different types could write the same file. A random part prevents that.
        return f"{Path(self._index_name).stem}.{_random_word()}.nbc"

    def _open_for_write(self, path: str) -> Any:
        if os.path.isdir(path):
            # The folder is moved and not deleted, since nothing in it is ours.
            os.rename(path, f"{path}.{_random_word()}")
        return super()._open_for_write(path)


class KernelCache(FunctionCache):
    """The cache of one kernel. What it can't load is compiled and saved again."""

    def __init__(self, function: Callable[..., Any]):
        super().__init__(function)
        # numba checks only the kernel's own file for changes, so it would run stale
        # code after a change to an inlined function from another file.
        name = f"{self._impl.filename_base}.{_EDITION[:12]}"
        self._cache_file = _Files(self.cache_path, name, _EDITION)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # Unpickling damaged bytes can raise any error.
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk is no reason to fail a fit.
            super().save_overload(signature, compiled)
