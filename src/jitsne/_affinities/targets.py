"""Labels as vectors, whose squared distance, up to 1, says how unlike two rows are."""

import numpy as np
from scipy.stats import rankdata

from .._input.labels import Targets
from .._neighbors import Copies
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers, Matrix
from .edges import Edges

# Up to this many classes get an axis each. More get random corners of a cube of so many
# axes, and are wholly unlike where their corners differ on `_UNLIKE_AXES`. That holds
# for 999 pairs in 1,000.
_MOST_AXES, _UNLIKE_AXES = 32, 8
# Numbers are wholly unlike when this share of all rows lies between them. A guess.
_UNLIKE_SHARE = 0.25
# Known labels spread over so many edges of P.
_SPREADING_STEPS = 4


def _vectors(labels: Targets) -> Floats:
    """Each row's vector and then a 1, or zeros if its label is unknown."""
    is_known = ~np.isnan(labels.values)
    known = labels.values[is_known]
    if labels.classes is None:
        # Ranks make the map the same for any scale of y, and for its logarithm.
        vectors = rankdata(known)[:, None] / len(known) / _UNLIKE_SHARE
    elif (count := len(labels.classes)) <= _MOST_AXES:
        vectors = np.eye(count, dtype=np.float32)[known.astype(int)] * 0.5**0.5
    else:
        corners = np.random.default_rng(0).integers(2, size=(count, _MOST_AXES))
        vectors = (corners / _UNLIKE_AXES**0.5).astype(np.float32)[known.astype(int)]
    result = np.zeros((len(is_known), vectors.shape[1] + 1), np.float32)
    result[is_known, :-1], result[is_known, -1] = vectors, 1
    return result


def _spread(sums: Floats, P: Matrix, threads: Threads) -> Floats:
    """Label propagation (Zhu and Ghahramani, 2002), in which known rows never change.

    The last column of `sums` holds how much of a label has reached each row.
    """
    unknown = np.flatnonzero(sums[:, -1] == 0)
    step = threads.even_chunk(len(unknown))
    blocks = {a: P[unknown[a : a + step]] for a in range(0, len(unknown), step)}
    for block in blocks.values():
        block.data /= block.sum(axis=1).repeat(np.diff(block.indptr))
    for _ in range(_SPREADING_STEPS):
        parts = threads.map(lambda a, _: blocks[a] @ sums, len(unknown), step)
        sums[unknown] = np.concatenate(parts)
    return sums


def target_vectors(
    labels: Targets,
    copies: Copies,
    edges: Edges,
    order: Integers,
    threads: Threads,
) -> Floats:
    """For each row of P. It is NaN where no label is known in or around the row."""
    sums = copies.sums(_vectors(labels))[order]
    sums /= np.maximum(sums[:, -1:], 1)
    if not sums[:, -1].all():
        sums = _spread(sums, edges.to_csr(), threads)
    with np.errstate(invalid="ignore"):
        return sums[:, :-1] / sums[:, -1:]
