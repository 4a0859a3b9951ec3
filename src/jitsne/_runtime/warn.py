"""Warnings that point at the user's own line."""

import sys
import traceback
import warnings
from contextlib import suppress


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    level = 1
    for frame, _ in traceback.walk_stack(sys._getframe()):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in ("jitsne", "sklearn"):
            break
        level += 1
    # A closed or binary stderr raises these, which is no reason to fail a fit.
    with suppress(TypeError, ValueError):
        warnings.warn(message, category, stacklevel=level)
