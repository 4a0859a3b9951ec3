"""Refuses at once a fit that would run out of memory later."""

import psutil

# The bytes that a fit holds at its peak, as measured, for each neighbour of each row
# and for each pair of rows on the exact path. Lower values would let a fit start that
# is then killed, and higher ones would refuse a fit that can run.
_BYTES_PER_NEIGHBOR = 26
_BYTES_PER_EXACT_PAIR = 36


def check_memory(n: int, k: int, is_exact: bool) -> None:
    """Refuse at once a fit whose affinities alone outgrow the machine."""
    needed = n * k * (_BYTES_PER_EXACT_PAIR if is_exact else _BYTES_PER_NEIGHBOR)
    installed = psutil.virtual_memory().total
    if needed > installed:
        cause = 'method="exact"' if is_exact else f"Keeping {k:,} neighbors"
        remedy = 'Use method="auto"' if is_exact else "Lower the perplexity"
        raise ValueError(
            f"{cause} for {n:,} rows needs about {needed / 1e9:,.0f} GB of memory, and "
            f"this machine has {installed / 1e9:,.0f} GB. {remedy}, or fit a sample "
            "and place the other rows with transform."
        )
