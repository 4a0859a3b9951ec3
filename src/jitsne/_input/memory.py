"""Refuses at once a fit that can't have its memory, and explains one that runs out."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._runtime.memory_limits import tightest_limit

# The fewest bytes that were measured for each neighbour of each row, in a fit and in a
# search alone, and for each pair of rows on the exact path.
_BYTES_PER_NEIGHBOR = 16
_BYTES_PER_EXACT_PAIR = 24
# A need below this many bytes is never refused, since memory that the process has freed
# but still holds may cover it. A guess.
_ALWAYS_TRIED = 64_000_000

FEWER_NEIGHBORS = "Lower n_neighbors, or pass fewer rows"


def remedy_for_fit(is_exact: bool) -> str:
    first = 'Use method="auto"' if is_exact else "Lower the perplexity"
    return f"{first}, or fit a sample and place the other rows with transform"


def _in_words(size: float) -> str:
    """A number of bytes, to three digits in the unit that suits it."""
    units = ["bytes", "kB", "MB", "GB", "TB", "PB", "EB"]
    while size >= 999.5 and len(units) > 1:
        size, units = size / 1000, units[1:]
    return f"{size:.3g} {units[0]}"


def check_memory(
    n: int, k: int, is_exact: bool, is_fit: bool = True, held: int = 0
) -> None:
    """Refuse at once a fit whose affinities outgrow the memory it may have.

    `held` is the memory that the input takes beside them.
    """
    needed = n * k * (_BYTES_PER_EXACT_PAIR if is_exact else _BYTES_PER_NEIGHBOR)
    if needed < _ALWAYS_TRIED:
        return
    needed, limit = needed + held, tightest_limit(held)
    if needed > limit.size:
        cause = 'method="exact"' if is_exact else f"Keeping {k:,} neighbors"
        remedy = remedy_for_fit(is_exact) if is_fit else FEWER_NEIGHBORS
        raise ValueError(
            f"{cause} for {n:,} rows needs at least {_in_words(needed)} of memory, and "
            f"{limit.wording} {_in_words(limit.size)}. {remedy}."
        )


@contextmanager
def explaining_memory_errors(remedy: str) -> Iterator[None]:
    """Raise a `MemoryError` from inside the block again, with the remedy."""
    try:
        yield
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        raise MemoryError(f"t-SNE ran out of memory{detail}. {remedy}.") from error
