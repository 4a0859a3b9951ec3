"""The one place for compile flags.

Kernels are serial, release the GIL and work on a range of rows; `threads` runs
them side by side. None uses `fastmath`, so a result never depends on how the
compiler split a loop, and NaN and infinity keep their meaning.
"""

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without numba's reference counts, whose
# atomic updates of shared arrays would make the threads wait for each other.
_FLAGS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# The flags for a step of a kernel, which is inlined and never called from Python.
INLINE_FLAGS = {**_FLAGS, "forceinline": True, "no_cpython_wrapper": True}
# Every source file of the package.
_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
# A hash of all the sources. It keys the compile cache, so any edit recompiles.
_EDITION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


class _Cache(FunctionCache):
    """numba's cache, safe across upgrades and between processes."""

    def __init__(self, function: Callable[..., Any]):
        super().__init__(function)
        # numba checks only the kernel's own file for changes, so it would run stale
        # code after a change to an inlined function from another file.
        self._name = f"{self._impl.filename_base}.{_EDITION[:12]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, self._name, _EDITION)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # numba numbers its cache files in sequence, so two processes compiling for
        # different types could write the same file. A random part prevents that.
        unique = uuid.uuid4().hex[:8]
        self._cache_file._data_name_pattern = f"{self._name}.{unique}.{{number}}.nbc"
        with suppress(OSError):  # A full disk is no reason to fail a fit.
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk if possible."""
    dispatcher = numba.njit(nogil=True, **_FLAGS)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = _Cache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """Compile a step of a kernel. Only compiled code can call it."""
    return numba.extending.register_jitable(**INLINE_FLAGS)(function)
