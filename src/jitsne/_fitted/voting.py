"""The label that a new row's nearest training rows vote for."""

import numpy as np
from scipy import sparse

from .._affinities.perplexity import conditional_probabilities
from .._input import Input
from .._runtime.threads import Threads
from .._runtime.types import Doubles, Integers
from .index import RowIndex

# The training rows that vote, and how many count in effect. Both are guesses.
VOTERS, _PERPLEXITY = 30, 10.0


def votes(
    index: RowIndex, new: Input, codes: Integers, threads: Threads
) -> tuple[Integers, Doubles]:
    """Each new row's winning code and its share. A code of -1 is no label.

    `codes` are those of all training rows. Each copy of a row is a voter of its own.
    """
    copies, labelled = index.copies, np.flatnonzero(codes >= 0)
    shares = 1 / copies.to_all(copies.counts)[labelled]
    shape = len(codes), codes.max(initial=0) + 1
    ballots = copies.sums(
        sparse.csr_array((shares, (labelled, codes[labelled])), shape)
    )
    k, parts = min(VOTERS, copies.n_rows), []
    for batch in index.batches(new):
        near = index.nearest(batch, min(k, copies.n_distinct), threads)
        near = copies.counted(near, k)
        weights, _ = conditional_probabilities(near.distances, (_PERPLEXITY,))
        listed = weights.ravel(), near.indices.ravel(), np.arange(batch.n_rows + 1) * k
        parts.append(
            sparse.csr_array(listed, (batch.n_rows, ballots.shape[0])) @ ballots
        )
    support = sparse.vstack(parts, "csr")
    most = support.max(axis=1).toarray().ravel().clip(max=1)
    return np.where(most > 0, np.ravel(support.argmax(axis=1)), -1), most
