"""The largest input, and errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# In unpacked megabytes. The cells of text and of workbooks pass through Python objects,
# so each of these sizes takes some gigabytes of memory.
MOST_TEXT, MOST_WORKBOOK, MOST_BINARY = 256, 512, 4_000
MOST_CELLS = 50_000_000


class Refusal(ValueError):
    """An error that names its cause already."""


def refuse_past(limit: int, size: float, unit: str, path: Path) -> None:
    if size > limit:
        raise Refusal(
            f"{path} has at least {size:,.0f} {unit}, and the command reads up to "
            f"{limit:,}. Pass fewer rows or columns, save the numbers as .npy, or use "
            "jitsne.TSNE."
        )


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a library's error, of whatever class, into one that names the file."""
    try:
        yield
    except (ImportError, MemoryError, Refusal):
        raise
    except Exception as error:
        raise Refusal(
            f"{path} can't be read as {kind} ({error}). Check that it is whole and "
            "has no password, and that its name has the right ending."
        ) from error
