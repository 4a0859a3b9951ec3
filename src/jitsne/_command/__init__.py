"""The command `jitsne`: from a file to a table, a page and a picture of its map."""

import atexit
import gc
import sys
import warnings

from .flags import build_parser
from .terminal import say

_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
_EXPLAINED = ImportError, MemoryError, OSError, RuntimeError, TypeError, ValueError


def main() -> None:
    parser = build_parser()
    options = parser.parse_intermixed_args()
    try:
        # Only now, so that the help and a mistyped flag wait for no library.
        from .run import run

        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: say(
                f"Note: {text}", sys.stderr
            )
            run(options)
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted.\n")
    except _EXPLAINED as error:
        say(f"{parser.prog}: error: {error}", sys.stderr)
        parser.exit(2)


def program() -> None:
    """`main`, in a process of its own."""
    # The libraries and a file's cells are millions of lasting objects. By default
    # Python looks through them for cycles again and again, and once more as it ends.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    main()
