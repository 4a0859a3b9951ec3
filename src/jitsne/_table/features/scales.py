"""Finding the runs of columns that share one scale, such as pixels or components.

Standardising such columns one by one would lift the noise of the faint ones to the
level of the others.
"""

import re

import numpy as np

from ..cells import natural_key
from ..column import Column
from ..names import folded

# The fewest columns of a run: with numbered names, and with any names. Guesses.
SHORTEST_RUN, _SHORTEST_UNNAMED_RUN = 10, 50
# Columns are alike if the widest range is at most this many times the narrowest. Of a
# long run, the narrowest fifth doesn't count, as an image's edge is blank. Guesses.
_MOST_RANGE_RATIO, _BLANK_SHARE = 6, 0.2
TELLING_STEM = re.compile(
    r"(.*[^a-z])?(pca?|components?|dim|emb|embed|embeddings?|vec|vector|latent|lsi|svd"
    r"|harmony|scvi|pixels?|px|nm|wavelength)([^a-z].*)?"
)


def stem_of(name: str) -> str:
    """What the numbered names of a run have in common."""
    return re.sub(r"[0-9]+([.,][0-9]+)?", "#", folded(name))


def natural_order(column: Column) -> str:
    """A sort key by which PC2 precedes PC10."""
    return natural_key(folded(column.name))


def are_alike(columns: list[Column]) -> bool:
    ranges = np.array([np.ptp(column.present / 2) for column in columns])
    blank = _BLANK_SHARE if len(columns) >= _SHORTEST_UNNAMED_RUN else 0
    return bool(ranges.max() / _MOST_RANGE_RATIO <= np.quantile(ranges, blank))


def _are_components(columns: list[Column]) -> bool:
    """Whether the columns are centred and ever narrower, as a PCA's are."""
    with np.errstate(all="ignore"):
        means, spreads = np.array(
            [(c.present.mean(), c.present.std()) for c in columns]
        ).T
        is_falling = (spreads[1:] < 1.2 * spreads[:-1]).mean() >= 0.9
    return bool(is_falling and (abs(means) < spreads).all())


def _is_spectrum(columns: list[Column]) -> bool:
    """Whether each column is much like the next, in its values and so in its scale."""
    with np.errstate(all="ignore"):
        values = np.array([column.values[:1000] for column in columns])
        steps = np.nansum(np.diff(values, axis=0) ** 2, axis=1)
        sizes = np.nansum(values**2, axis=1)
    return bool((steps <= 0.5 * np.maximum(sizes[1:], sizes[:-1])).all())


def split_by_scale(columns: list[Column]) -> tuple[list[list[Column]], list[Column]]:
    """The runs that share a scale, and the separate measurements."""
    by_stem: dict[str, list[Column]] = {}
    for column in sorted(columns, key=natural_order):
        by_stem.setdefault(stem_of(column.name), []).append(column)
    runs, separate = [], []
    for stem, run in by_stem.items():
        if len(run) >= SHORTEST_RUN and (
            TELLING_STEM.fullmatch(stem)
            or are_alike(run)
            or _are_components(run)
            or _is_spectrum(run)
        ):
            runs.append(run)
        else:
            separate += run
    if len(separate) >= _SHORTEST_UNNAMED_RUN and are_alike(separate):
        return [*runs, separate], []
    return runs, separate
