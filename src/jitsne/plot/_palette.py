"""Colours for categories that colour-blind readers can tell apart."""

from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgba_array

from .._runtime.types import Doubles
from .._table.cells import text_of
from .._table.column import MOST_CATEGORIES
from .._table.roles import MOST_LABELS

# The RGBA colour of points whose label or value is missing.
GREY = (0.8, 0.8, 0.8, 1.0)
# The sequence of Petroff (2021), "Accessible color sequences for data visualization",
# with a green and a plum in place of its greys, which would look like gaps.
_FIRST = (
    "#3f90da #ffa90e #bd1f01 #2fbf9b #832db6 #a96b59 #e76300 #b9ac70 #7a1150 #92dadd"
)
# How linear RGB looks with full colour vision, with protanopia and with deuteranopia
# (Machado, Oliveira and Fernandes, 2009).
_VISIONS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ]
)
# The two steps from linear RGB to Oklab, in which distance is perceived difference
# (Ottosson, 2020).
_TO_CONES = np.array(
    [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
)
_TO_OKLAB = np.array(
    [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
)
# The range of lightness for further colours. Darker ones all look black as small
# markers, and lighter ones vanish on white.
_DARKEST, _LIGHTEST = 0.36, 0.86
# A colour of less chroma in Oklab could be taken for the grey of a gap.
_LEAST_CHROMA = 0.07


def appearances(rgb: Doubles) -> Doubles:
    """Each colour's place in Oklab for each kind of vision: shape (3, n, 3)."""
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = np.clip(linear @ _VISIONS.transpose(0, 2, 1), 0, 1)
    return np.cbrt(seen @ _TO_CONES.T) @ _TO_OKLAB.T


@cache
def _default_colors() -> Doubles:
    """Petroff's colours, and then each time the one least like all those before."""
    grid = np.array(list(product(np.linspace(0, 1, 16), repeat=3)))
    lightness, *hue = appearances(grid)[0].T
    is_vivid = np.hypot(*hue) > _LEAST_CHROMA
    grid = grid[(lightness > _DARKEST) & (lightness < _LIGHTEST) & is_vivid]
    first = np.vstack([GREY[:3], to_rgba_array(_FIRST.split())[:, :3]])
    rgb, chosen = np.vstack([first, grid]), list(range(len(first)))
    places = appearances(rgb).transpose(0, 2, 1).copy()  # Each axis lies together.
    gaps = np.full(len(rgb), np.inf)
    for turn in range(MOST_CATEGORIES + 1):
        if turn == len(chosen):
            chosen.append(int(gaps.argmax()))
        squares = ((places - places[:, :, [chosen[turn]]]) ** 2).sum(axis=1)
        gaps = np.minimum(gaps, squares.min(axis=0))
    return to_rgba_array(rgb[chosen[1:]])


def _checked_colors(colors: Any) -> Doubles:
    try:
        rgba = to_rgba_array(list(colors))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"palette has something that is no colour ({error}). Pass a list of "
            "colours, a dict from labels to colours, or the name of a colour map."
        ) from error
    if not len(rgba):
        raise ValueError("palette is empty. Give it a colour or more, or omit it.")
    return rgba


def label_colors(labels: list[Any], palette: Any) -> Doubles:
    """An RGBA row for each label. Colours repeat if the palette is too short."""
    count = len(labels)
    if isinstance(palette, str | Colormap):
        cmap = colormaps.get_cmap(palette)
        is_short_list = count <= cmap.N <= MOST_LABELS
        return cmap(np.arange(count) if is_short_list else np.linspace(0, 1, count))
    if palette is not None and not isinstance(palette, Mapping):
        return np.resize(_checked_colors(palette), (count, 4))
    colors = np.resize(_default_colors(), (count, 4))
    if palette is not None:
        given = dict(
            zip(
                (text_of(key).strip() for key in palette),
                _checked_colors(palette.values()),
                strict=True,
            )
        )
        for code, label in enumerate(labels):
            colors[code] = given.get(label, colors[code])
    return colors


def value_colors(palette: Any) -> Colormap:
    """The colour map for values, in which a missing value is grey."""
    if isinstance(palette, Mapping):
        raise ValueError(
            "palette is a dict, but color holds values. Pass categorical=True, or a "
            "list of colours, or the name of a colour map."
        )
    if palette is not None and not isinstance(palette, str | Colormap):
        stops = _checked_colors(palette)
        palette = LinearSegmentedColormap.from_list(
            "palette", np.resize(stops, (max(len(stops), 2), 4))
        )
    return colormaps.get_cmap(palette).with_extremes(bad=GREY)
