"""One message for every optional package that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing_extra(extra: str, user: str) -> Iterator[None]:
    """Wrap imports, so that a missing package names the extra that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{user} needs {error.name or error}. Install it, or jitsne's extra "
            f"'{extra}'.",
            name=error.name,
        ) from error
