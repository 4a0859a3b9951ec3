"""The one place for compile flags.

Kernels are serial, release the GIL and work on a range of rows; `threads` runs
them side by side. None uses `fastmath`, so a result never depends on how the
compiler split a loop, and NaN and infinity keep their meaning.
"""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numba

from .numba_internals import compile_flags, enable_cache, explaining_changes

Function = TypeVar("Function", bound=Callable[..., Any])

_FLAGS = {"error_model": "numpy", **compile_flags(is_step=False)}
# The flags for a step of a kernel, which is inlined and never called from Python.
INLINE_FLAGS = {**_FLAGS, "forceinline": True, **compile_flags(is_step=True)}


def require_compiler() -> None:
    """Refuse work that needs the vector kernels, if numba is set to compile nothing."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError(
            "jitsne's vector kernels can't run as plain Python, and numba's compiler "
            "is turned off. Unset NUMBA_DISABLE_JIT, and start Python again."
        )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would take a tenth of the compile time."""
    was_enabled = gc.isenabled()
    try:
        if was_enabled:
            gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk if possible."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(nogil=True, **_FLAGS)(function)
    dispatcher.compile = explaining_changes()(_collector_paused()(dispatcher.compile))
    enable_cache(dispatcher)
    return dispatcher


def cache_folder() -> str | None:
    """The folder under which machine code is saved, if there is one to write to."""
    stand_in: Any = kernel(cache_folder)
    folder = stand_in.stats.cache_path
    if not folder or not os.access(folder, os.W_OK):
        return None
    path = Path(folder)
    return str(path.parents[1] if path.name == "__pycache__" else path.parent)


def inline(function: Function) -> Function:
    """Compile a step of a kernel. Python can call it only if it uses no intrinsic."""
    return numba.extending.register_jitable(**INLINE_FLAGS)(function)
