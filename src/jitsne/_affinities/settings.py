"""What the affinities depend on, beside the input."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils._param_validation import Interval, InvalidParameterError

from .._input import Input
from .._input.fingerprints import digest
from .._input.memory import check_memory
from .._runtime.threads import Threads

_POSITIVE = Interval(Real, 0, None, closed="neither")


class AffinitySettings(NamedTuple):
    perplexities: tuple[float, ...]
    n_neighbors: int
    search: str
    dense: bool  # True on the exact path, where every row neighbours every other.

    @classmethod
    def of(
        cls, data: Input, perplexity: Any, search: str, dense: bool = False
    ) -> "AffinitySettings":
        """The settings for this input, or an error if it can't serve them."""
        perplexities, most = _perplexities(perplexity, data.n_rows), data.most_neighbors
        k = most if dense else neighbors_for(max(perplexities), most)
        if data.graph:
            perplexities = tuple(float(min(value, most)) for value in perplexities)
        data.check_search(k, dense)
        check_memory(data.n_rows, k, dense)
        return cls(perplexities, k, "exact" if dense else search, dense)

    def key(self, data: Input, threads: Threads) -> str:
        """A digest that changes whenever the affinities of this input would."""
        return digest(data.searched, tuple(self), threads)


def neighbors_for(perplexity: float, available: int) -> int:
    """How many neighbours carry nearly all of a Gaussian of this perplexity."""
    return min(available, int(3 * perplexity + 1))


def _perplexities(perplexity: Any, n: int) -> tuple[float, ...]:
    if isinstance(perplexity, str):
        return (min(max((n - 1) / 3, 1.0), 30.0),)
    values = list(perplexity) if np.ndim(perplexity) else [perplexity]
    if not values or not all(_POSITIVE.is_satisfied_by(value) for value in values):
        raise InvalidParameterError(
            "The 'perplexity' parameter of TSNE must be 'auto', a positive number or "
            f"a list of positive numbers. Got {perplexity!r} instead."
        )
    if max(values) >= n:
        raise ValueError(
            f"perplexity ({max(values)}) must be less than n_samples ({n}). "
            "Lower it, or use perplexity='auto'."
        )
    return tuple(float(value) for value in values)
