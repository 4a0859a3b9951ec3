"""The one place for compile flags.

Kernels are serial, release the GIL and work on a range of rows; `_threads` runs
them side by side. None uses `fastmath`, so a result never depends on how the
compiler split a loop, and NaN and infinity keep their meaning.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without numba's reference counts, whose
# atomic updates of shared arrays would make the threads wait for each other.
_FLAGS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
INLINE_FLAGS = {**_FLAGS, "forceinline": True, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk if possible."""
    try:
        return numba.njit(cache=True, nogil=True, **_FLAGS)(function)
    except RuntimeError:  # No folder is writable: compile in each process.
        return numba.njit(nogil=True, **_FLAGS)(function)


def inline(function: Function) -> Function:
    """Compile a step of a kernel. Only compiled code can call it."""
    return numba.extending.register_jitable(**INLINE_FLAGS)(function)
