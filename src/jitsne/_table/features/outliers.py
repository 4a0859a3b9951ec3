"""Values far from all others in their column: codes for a gap, and typing errors."""

import re
import shlex
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..cells import texts_of
from ..column import Column
from ..names import quoted

# All of these are guesses, which were tried on public tables.
# The most distinct values that are far together, as 997, 998 and 999 are.
_MOST_FAR = 3
# The fewest distinct values whose range says what is far.
_FEWEST_USUAL = 10
# A value that occurs once needs only that many rows, with this many distinct values.
_FEWEST_STEPS = 3
# The gap to the usual values, in units of their range, from which a value is far: one
# that occurs once, one that repeats, and one that is written like a code.
_LONE_GAP, _REPEATED_GAP, _CODE_GAP = 4, 10, 2
_CODE = re.compile(r"-?9[9.]*[6-9]|-[0-9]*[05-9]")


def _ends(count: int) -> Iterator[tuple[Any, slice]]:
    """Each way to split sorted distinct values into far ends and the usual ones."""
    for far in range(1, min(_MOST_FAR, count - 2) + 1):
        for low in range(far, -1, -1):
            yield np.arange(low - far, low), slice(low, count - far + low)


def _spread(distinct: Any, counts: Any) -> float:
    mean = np.average(distinct, weights=counts)
    return float(np.sqrt(np.average((distinct - mean) ** 2, weights=counts)))


def _is_gap_code(
    value: float, share: float, gap: float, usual: Any, counts: Any
) -> bool:
    span, is_varied = usual[-1] - usual[0], len(usual) >= _FEWEST_USUAL
    is_like_code = _CODE.fullmatch(f"{value:.7g}") is not None
    if is_like_code and gap > _CODE_GAP * span:
        return True
    if value < 0 <= usual[0]:
        is_far = gap > 3 * _spread(usual, counts)
        return is_varied and (is_far or (is_like_code and value <= -99))
    # Zeros in most rows mean "none", as in the year of a renovation.
    return is_varied and gap > _REPEATED_GAP * span and (value != 0 or share < 0.5)


def _cell(values: Any, columns: list[Column], value: float) -> tuple[str, str, int]:
    """The first cell with this value: its column's name, its text and its row."""
    row, place = np.argwhere(values == value)[0]
    column = columns[place]
    return quoted(column.title), texts_of(column.cells[row : row + 1])[0], row + 1


@np.errstate(all="ignore")
def tamed(values: Any, columns: list[Column], may_clip: bool) -> Any:
    """The values of columns on one scale, with lone far ones moved in to the others.

    A far value that repeats may be a gap or a measurement, so it stops the command.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for far, near in _ends(len(distinct)):
        usual = distinct[near]
        gap = abs(distinct[far] - distinct[far].clip(usual[0], usual[-1])).min()
        value, count = distinct[far][counts[far].argmax()], counts[far].max()
        if count > 1:
            if _is_gap_code(value, count / counts.sum(), gap, usual, counts[near]):
                name, text, _ = _cell(values, columns, value)
                raise ValueError(
                    f"The column {name} has {quoted(text)}, which repeats {count:,} "
                    f"times, far from the others ({usual[0]:g} to {usual[-1]:g}). "
                    f"Pass --gaps={shlex.quote(text.strip())} if it means a gap, or "
                    "else --keep-far."
                )
        elif (
            may_clip
            and len(usual) >= _FEWEST_STEPS
            and counts[near].sum() >= _FEWEST_USUAL
            and gap > _LONE_GAP * (usual[-1] - usual[0])
            and not _spread(distinct, counts) <= 2 * _spread(usual, counts[near])
        ):
            for value in distinct[far]:
                name, text, row = _cell(values, columns, value)
                warnings.warn(
                    f"{quoted(text)} in row {row:,} of the column {name} would "
                    f"flatten the others ({usual[0]:g} to {usual[-1]:g}), so it is "
                    "mapped as the nearest of them. Pass --keep-far to keep it.",
                    stacklevel=1,
                )
            others = np.where(np.isin(values, distinct[far]), np.nan, values)
            others = tamed(others, columns, may_clip)
            return values.clip(np.nanmin(others), np.nanmax(others))
    return values
