"""What the affinities depend on, beside the input."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils._param_validation import Interval, InvalidParameterError

from .._input import Input
from .._input.fingerprints import digest
from .._input.mapped import is_mapped
from .._input.memory import check_memory
from .._input.records import refuse_idle_search
from .._neighbors import Distinct
from .._runtime.threads import Threads
from .tails import kept_neighbors

POSITIVE = Interval(Real, 0, None, closed="neither")


class AffinitySettings(NamedTuple):
    perplexities: tuple[float, ...]
    n_neighbors: int
    search: str
    dense: bool  # True on the exact path, where every row neighbours every other.
    # How many of the neighbours are searched, if not all. See `tails.py`.
    kept: int | None = None

    @classmethod
    def of(
        cls,
        rows: Distinct,
        perplexity: Any,
        search: str,
        dense: bool = False,
        *,
        is_for_map: bool = False,
    ) -> "AffinitySettings":
        """The settings for this input, or an error if it can't serve them."""
        (data, copies), n = rows, rows.copies.n_rows
        perplexities = _perplexities(perplexity, n)
        if copies:
            # The user chose it for all rows. Among few distinct ones it would weigh
            # every neighbour alike.
            usual, limit = _third_of(n), _third_of(data.n_rows)
            perplexities = tuple(
                min(p, max(limit, p * limit / usual)) for p in perplexities
            )
        refuse_idle_search(data, search)
        most = data.most_neighbors
        k = most if dense else neighbors_for(max(perplexities), most)
        # Merging a graph's copies shortens its lists, which is no fault of the user's.
        if not copies:
            data.check_perplexity(max(perplexities))
            data.check_search(k, dense)
        if data.graph:
            perplexities = tuple(float(min(value, most)) for value in perplexities)
        search, kept = "exact" if dense else search, k
        may_be_cut = data.graph or data.features is not None
        if is_for_map and search == "auto" and may_be_cut:
            kept = kept_neighbors(data.n_rows, k)
        X = data.values
        held = X.nbytes if isinstance(X, np.ndarray) and not is_mapped(X) else 0
        check_memory(data.n_rows, kept, dense, held=held)
        return cls(perplexities, k, search, dense, kept if kept < k else None)

    def key(self, data: Input, threads: Threads) -> str:
        """A digest that changes whenever the affinities of this input would."""
        return digest(data.searched, tuple(self[:4]), threads)


def neighbors_for(perplexity: float, available: int) -> int:
    """How many neighbours carry nearly all of a Gaussian of this perplexity."""
    return min(available, int(3 * perplexity + 1))


def _third_of(n: int) -> float:
    """The highest perplexity for which n rows have enough neighbours."""
    return max((n - 1) / 3, 1.0)


def _perplexities(perplexity: Any, n: int) -> tuple[float, ...]:
    if isinstance(perplexity, str) and perplexity == "auto":
        return (min(_third_of(n), 30.0),)
    values = list(perplexity) if np.ndim(perplexity) else [perplexity]
    if not values or not all(POSITIVE.is_satisfied_by(value) for value in values):
        raise InvalidParameterError(
            "The 'perplexity' parameter must be 'auto', a positive number or "
            f"a list of positive numbers. Got {perplexity!r} instead."
        )
    if max(values) >= n:
        raise ValueError(
            f"perplexity ({max(values)}) must be less than n_samples ({n}). "
            "Lower it, or use perplexity='auto'."
        )
    return tuple(float(value) for value in values)
