"""Writes names on a picture's clusters, where they hide the least."""

import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib import patheffects
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredText
from matplotlib.text import Annotation
from matplotlib.transforms import ScaledTranslation
from scipy.spatial.distance import cdist

from .._runtime.types import Doubles, Integers
from .._table import Labels
from ._keys import short_text
from ._lettering import literal

# The points of a group that are sampled, to find its middle and what a name covers.
_SAMPLED_POINTS = 200
# The points of all groups that are sampled, at about the most.
_ALL_SAMPLED_POINTS = 5000
# A place costs so many times the shares of the groups that its name would cover. It
# costs this much more if all that it covers is of other groups, and this much for each
# line's height that it stands aside. So it leaves its own dots if there is room beside
# them.
_COVERING, _MISLEADING, _ASIDE = 5, 1.0, 0.07
# A name covers more than this share of a group's dots only if it has no other place.
_MOST_COVERED = 0.2
# The letters in a line of a region's name. A compact name points at one place.
_LINE = 16
# The places that are tried, in heights of a line between the name's edge and its group.
_STEPS, _DIRECTIONS = (0.2, 1, 2, 3, 4.5, 6, 9), 12
# The room that stays free around a name, in heights of a line. Less would let two
# numbers read as one. Names of several words or lines need more.
_MARGINS = {False: np.array([0.5, 0.1]), True: np.array([1.2, 0.5])}


class _Name(Annotation):
    """With a white halo. A path effect alone would turn the letters into outlines."""

    def draw(self, renderer: Any) -> None:
        self.set_path_effects([patheffects.Stroke(linewidth=2.5, foreground="white")])
        super().draw(renderer)
        self.set_path_effects([])
        super().draw(renderer)


def groups_of(codes: Integers) -> dict[int, Integers]:
    """The rows of each code that is present, from the largest group on."""
    order = codes.argsort(kind="stable")
    present, starts = np.unique(codes[order], return_index=True)
    groups = zip(present.tolist(), np.split(order, starts[1:]), strict=True)
    return dict(sorted(groups, key=lambda group: -len(group[1])))


def some_of(rows: Integers, most: int = _SAMPLED_POINTS) -> Integers:
    return rows[:: -(-len(rows) // most)]


def central_row(points: Doubles, rows: Integers) -> int:
    """The one around which these rows crowd most. Their mean may lie in a gap."""
    rows = some_of(rows, _SAMPLED_POINTS // 2)
    distances = np.sort(cdist(points[rows], points[rows]), axis=1)
    return int(rows[distances[:, len(rows) // 3].argmin()])


class _Dots(NamedTuple):
    """A sample of each group's points, on paper."""

    places: Doubles
    codes: Integers
    shares: Doubles  # Of its group, for which each stands.
    counts: Doubles  # The points for which each stands.

    @classmethod
    def of(cls, paper: Doubles, groups: dict[int, Integers]) -> "_Dots":
        most = min(_ALL_SAMPLED_POINTS // len(groups) + 1, _SAMPLED_POINTS)
        some = [some_of(rows, most) for rows in groups.values()]
        taken, sizes = (np.array(list(map(len, x))) for x in (some, groups.values()))
        columns = np.array(list(groups)), 1 / taken, sizes / taken
        return cls(paper[np.concatenate(some)], *(c.repeat(taken) for c in columns))

    def costs(self, code: int, centres: Doubles, half: Doubles) -> Doubles:
        """Of a box of twice the sides `half`, at each of the centres."""
        xs, ys = (abs(self.places[:, i] - centres[:, [i]]) < half[i] for i in (0, 1))
        place, dot = np.nonzero(xs & ys)
        own, foreign = (
            np.bincount(place, (self.counts * is_so)[dot], len(centres))
            for is_so in (self.codes == code, self.codes != code)
        )
        width = self.codes.max() + 2
        cells = place * width + self.codes[dot] + 1
        shares = np.bincount(cells, self.shares[dot], len(centres) * width).reshape(
            -1, width
        )
        costs = _COVERING * shares.sum(axis=1) + _MISLEADING * foreign / (
            own + foreign + 2
        )
        return costs + (shares.max(axis=1) > _MOST_COVERED)


def _offsets(half: Doubles, line: float) -> tuple[Doubles, Doubles]:
    """From a group's middle to its name's, and how far aside that is in lines."""
    angles = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
    rays = np.c_[np.sin(angles), np.cos(angles)]
    edges = rays / abs(rays / half).max(axis=1, keepdims=True)
    offsets = [edges + line * step * rays for step in _STEPS]
    return np.vstack([[0, 0], *offsets]), np.r_[
        0, np.add(_STEPS, 1).repeat(_DIRECTIONS)
    ]


def _on_paper(ax: Any, points: Doubles) -> tuple[Doubles, Doubles]:
    """The points in the axes' flat coordinates, and in pixels."""
    ax.figure.draw_without_rendering()  # This settles the limits and the layout.
    if points.shape[1] == 3:
        projected = np.c_[points, np.ones(len(points))] @ ax.get_proj().T
        points = projected[:, :2] / projected[:, 3:]
    return points, ax.transData.transform(points)


def _draw_leader(ax: Any, start: Doubles, pixels: Doubles) -> None:
    """A line of a fixed length on paper, as the name's distance is."""
    x, y = start
    paper = ax.figure.dpi_scale_trans + ScaledTranslation(x, y, ax.transData)
    xs, ys = np.c_[(0, 0), pixels / ax.figure.dpi]
    line = Line2D(
        xs, ys, transform=paper, color="black", linewidth=0.7, in_layout=False
    )
    halo = [patheffects.withStroke(linewidth=2, foreground="white")]
    line.set(marker="o", markersize=2, markevery=[0], path_effects=halo)
    ax.add_artist(line)


def _wrapped(name: str) -> str:
    lines = name.replace(", ", ",\n").split("\n") if len(name) > _LINE else [name]
    return "\n".join(
        textwrap.fill(line, _LINE + 4, break_long_words=False) for line in lines
    )


def draw_note(ax: Any, note: str, is_below: bool = False) -> None:
    style = {"size": "x-small", "color": "dimgrey"}
    corner, at = ("upper left", (0, 0)) if is_below else ("lower right", (1, 0))
    place = {"bbox_to_anchor": at, "bbox_transform": ax.transAxes, "borderpad": 0}
    ax.add_artist(AnchoredText(note, corner, prop=style, frameon=False, **place))


def draw_names(
    ax: Any,
    points: Doubles,
    labels: Labels,
    most: int,
    bold: Any = None,
    wraps: bool = False,
) -> int:
    """For the `most` largest groups. It returns how many names it has left out.

    A 3-D picture gets them for its present view.
    """
    groups, (flat, paper) = groups_of(labels.codes), _on_paper(ax, points)
    texts = {code: short_text(labels.distinct[code]) for code in groups if code >= 0}
    if wraps:
        texts = {code: _wrapped(text) for code, text in texts.items()}
    named = [code for code, text in texts.items() if text]
    dots, frame = _Dots.of(paper, groups), ax.bbox.get_points()
    size = (
        "medium"
        if len(named) <= 12
        else "small"
        if min(len(named), most) <= 40
        else "x-small"
    )
    taken, left_out = np.empty((0, 2, 2)), len(named[most:])
    for code in named[:most]:
        row = central_row(points, groups[code])
        options: Any = {"textcoords": "offset points", "ha": "center", "va": "center"}
        name: Any = _Name(texts[code], flat[row], (0, 0), in_layout=False, **options)
        name.set(fontsize=size, color="black", clip_on=False, **literal(texts[code]))
        name.set(
            fontweight="bold" if bold is not None and bold[code] else "normal",
            linespacing=1,
        )
        half = np.divide(ax.add_artist(name).get_window_extent().size, 2)
        line = 2 * half[1] / (texts[code].count("\n") + 1)
        offsets, aside = _offsets(half, line)
        centres, room = paper[row] + offsets, half + _MARGINS[wraps] * line / 2
        is_free = ((centres - half >= frame[0]) & (centres + half <= frame[1])).all(
            axis=1
        )
        gaps = abs(centres[:, None] - taken[:, 0]) - taken[:, 1] - room
        is_free &= (gaps > 0).any(axis=2).all(axis=1)
        if not is_free.any():
            name.remove()
            left_out += 1
            continue
        costs = dots.costs(code, centres, half) + _ASIDE * aside
        best = np.where(is_free, costs, np.inf).argmin()
        name.xyann = offsets[best] * 72 / ax.figure.dpi
        if best:
            _draw_leader(ax, flat[row], offsets[best] - offsets[best].clip(-half, half))
        taken = np.r_[taken, [[centres[best], room]]]
    return left_out
