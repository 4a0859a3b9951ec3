"""Names each region by the strongest terms that set it apart, and are true of it."""

import math
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._input.rescaling import dense
from .._runtime.runs import ranks_in_runs
from .._runtime.types import Doubles, Integers
from .._table import Column, Role
from .contrasts import READ_CHARACTERS, Counter, Side, Term, counter_of
from .patches import nearest_dots

# The regions are named from a sample of about so many cells, within these rows.
_SAMPLED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 3_000_000, 4000, 16_000
# Words are checked on each dot's true neighbours, so texts are all read if they fit
# these.
_MOST_TEXTS, _MOST_CHARACTERS = 60_000, 16_000_000
# A name is true of over half of its region. A sample must show this much more.
_SAMPLING_MARGIN = 0.05
# Two columns say the same if their ranks correlate so well.
_TWINS = 0.9
# Of such columns, the table's first names a region if it has this share of the
# strength.
_NEARLY = 0.75
# About one table of noise in this many gets a name anywhere.
_TABLES_PER_ACCIDENT = 100
_MOST_TERMS = {"category": 1, "word": 3, "number": 2}
# A further term needs this share of the first one's strength.
_WORTH_ADDING = 0.5


def _sample(finest: Integers, count: int) -> Integers:
    """As many rows of each region, or all of a small one."""
    shuffled = np.random.default_rng(0).permutation(len(finest))
    rows = shuffled[finest[shuffled].argsort(kind="stable")]
    ranks = ranks_in_runs(finest[rows])
    return np.sort(rows[ranks <= np.sort(ranks)[:count][-1]])


def _says_the_same(term: Term, other: Term) -> bool:
    """As "game" and "games" do, or "library" and "libraries", or one column twice."""
    if term.counter.ranks is not None and other.counter.ranks is not None:
        return bool(
            abs(np.einsum("i,i", term.counter.ranks, other.counter.ranks)) >= _TWINS
        )
    a, b = sorted([term.subject, other.subject], key=len)
    if term.kind != "word" or other.kind != "word":
        return a == b
    stem = a[: min(max(len(a) - 1, 3), 5)]
    return b.startswith(stem) or (len(a) > 3 and a in b)


def _written(terms: list[Term]) -> str:
    runs = groupby(terms, lambda term: " " if term.kind == "word" else ", ")
    return ", ".join(gap.join(term.text() for term in run) for gap, run in runs)


class _Sample:
    """Some rows, which stand for all."""

    def __init__(self, levels: list[Integers], columns: list[Column], Y: Doubles):
        count = np.clip(_SAMPLED_CELLS // (len(columns) + 1), _FEWEST_ROWS, _MOST_ROWS)
        if texts := [column for column in columns if column.form == "text"]:
            lengths = (
                min(len(text), READ_CHARACTERS)
                for c in texts
                for text in c.labels.distinct
            )
            fits = len(Y) <= _MOST_TEXTS and sum(lengths) <= _MOST_CHARACTERS
            count = len(Y) if fits and count == _MOST_ROWS else count
        self.rows = rows = _sample(levels[-1], count)
        self._Y, finest = Y[rows], levels[-1][rows]
        # The rows for which each of the sample stands.
        self.weights = (np.bincount(levels[-1]) / np.bincount(finest))[finest]
        self.counters: list[Counter] = [
            *filter(None, (counter_of(c.take(rows), self.weights) for c in columns))
        ]
        tests = max(len(self.counters), 1) * sum(labels.max() + 1 for labels in levels)
        self.doubt = math.log(_TABLES_PER_ACCIDENT * tests)
        self._holders: dict[Counter, Any] = {}

    @cached_property
    def _near(self) -> Integers:
        return nearest_dots(self._Y)

    def _holds(self, term: Term) -> NDArray[np.bool_]:
        if term.counter not in self._holders:
            self._holders[term.counter] = term.counter.matrix.tocsc()
        matrix, holds = self._holders[term.counter], np.zeros(len(self.rows), bool)
        for thing in term.things():
            holds[matrix.indices[matrix.indptr[thing] : matrix.indptr[thing + 1]]] = (
                True
            )
        return holds

    def is_true(self, terms: list[Term], rows: Integers) -> bool:
        """Whether all of a name holds for most of these rows.

        Few texts of a topic have any one word. So words hold for each row that has one
        of them, or has such a row of the region among its ten nearest dots.
        """
        holds, has_word = np.ones(len(rows), bool), np.zeros(len(self.rows), bool)
        for term in terms:
            if term.kind == "word":
                has_word[rows] |= self._holds(term)[rows]
            else:
                holds &= self._holds(term)[rows]
        if has_word.any():
            holds &= has_word[rows] | has_word[self._near[rows]].any(axis=1)
        weights = self.weights[rows]
        least = 0.5 + _SAMPLING_MARGIN * (weights.max() > 1)
        return bool(weights[holds].sum() > least * weights.sum())

    def terms(
        self, labels: Integers, families: Integers, regions: Integers
    ) -> list[list[Term]]:
        """For each of these regions, against the others of its family."""
        found: list[list[Term]] = [[] for _ in families]
        judged = regions[np.bincount(families)[families[regions]] > 1]
        own = sparse.csr_array((self.weights, (labels, np.arange(len(labels)))))
        kin = sparse.csr_array(
            (np.ones(len(families)), (families, np.arange(len(families))))
        )

        def on_both_sides(sums: Any) -> tuple[Doubles, Doubles]:
            sums = dense(sums)
            return sums[judged], ((kin @ sums)[families[judged]] - sums[judged]).clip(0)

        totals = on_both_sides(own.sum(axis=1))
        squares = on_both_sides(own.power(2).sum(axis=1))
        for counter in self.counters if len(judged) else ():
            # The size of a weighted sample is Kish's effective one.
            here, there = (
                Side(sums / total[:, None], total**2 / square)
                for sums, total, square in zip(
                    on_both_sides(own @ counter.matrix), totals, squares, strict=True
                )
            )
            for term in counter.terms(here, there, self.doubt):
                found[judged[term.region]].append(term)
        return found


def _of_one_kind(
    sample: _Sample, terms: list[Term], rows: Integers, earlier: list[Term]
) -> list[Term]:
    """The strongest, which say nothing twice. `terms` are in the table's order."""
    chosen: list[Term] = []
    most = 1 if earlier else _MOST_TERMS[terms[0].kind]
    ranked = sorted(terms, key=lambda term: (-term.strength, term.subject))
    for term in ranked[: 4 * _MOST_TERMS["word"]]:
        is_weak = term.strength < _WORTH_ADDING * ranked[0].strength
        if len(chosen) == most or (
            chosen and is_weak and sample.is_true(earlier + chosen, rows)
        ):
            break
        if term.kind == "number":
            strong = (
                other for other in terms if other.strength >= _NEARLY * term.strength
            )
            term = next(other for other in strong if _says_the_same(other, term))
        if any(_says_the_same(term, other) for other in earlier + chosen):
            continue
        # A further word widens a name, and any other term narrows it.
        if term.kind == "word" or sample.is_true([*earlier, *chosen, term], rows):
            chosen.append(term)
    return chosen if chosen and sample.is_true(earlier + chosen, rows) else []


def _chosen(
    sample: _Sample, terms: list[Term], rows: Integers, earlier: list[Term]
) -> list[Term]:
    """Terms of the strongest kind that has true ones."""
    for kind in dict.fromkeys(t.kind for t in sorted(terms, key=lambda t: -t.strength)):
        if chosen := _of_one_kind(
            sample, [t for t in terms if t.kind == kind], rows, earlier
        ):
            return chosen
    return []


def _first_namesakes(chosen: list[list[Term]], families: Integers) -> Integers:
    """For each region, the first of its family that has the same terms."""
    first: dict[Any, int] = {}
    keys = [
        (family, frozenset(term.text() for term in terms) or region)
        for region, (family, terms) in enumerate(zip(families, chosen, strict=True))
    ]
    return np.array([first.setdefault(key, i) for i, key in enumerate(keys)])


def _level_names(sample: _Sample, labels: Integers, families: Integers) -> list[str]:
    """`families` has each region's nearest ancestor with a name, or else 0."""
    members = np.split(labels.argsort(kind="stable"), np.bincount(labels).cumsum()[:-1])
    chosen: list[list[Term]] = [[] for _ in families]

    def add_terms(groups: Integers, regions: Integers) -> None:
        found = sample.terms(labels, groups, regions)
        for region in regions:
            chosen[region] += _chosen(
                sample, found[region], members[region], chosen[region]
            )

    # A part of a named region is held against the other parts. Any other region stands
    # by itself on the map, so it is held against all rows.
    add_terms(families, np.flatnonzero(families))
    add_terms(np.zeros_like(families), np.flatnonzero(families == 0))
    add_terms(_first_namesakes(chosen, families), np.arange(len(families)))
    # Of those that stay alike, only the largest is named.
    firsts = _first_namesakes(chosen, families)
    return [_written(terms) * int(firsts[i] == i) for i, terms in enumerate(chosen)]


def names_of(
    levels: list[Integers], columns: list[Column], Y: Doubles
) -> list[list[str]]:
    """For each level. Its regions are numbered from the largest."""
    telling = [
        column
        for column in columns
        if column.role not in (Role.ID, Role.MAP)
        and column.kind not in ("vectors", "images")
    ]
    sample = _Sample(levels, telling, Y)
    result, above, lineage = [[""]], np.zeros(len(sample.rows), int), np.zeros(1, int)
    for labels in (level[sample.rows] for level in levels):
        parents = np.zeros(labels.max() + 1, int)
        parents[labels] = above
        families = lineage[parents]
        names = _level_names(sample, labels, families)
        # An only child is the same rows as its parent.
        for region in np.flatnonzero(np.bincount(parents)[parents] == 1):
            names[region] = result[-1][parents[region]]
        lineage = np.where(
            np.array(names, bool), lineage.max() + 1 + np.arange(len(names)), families
        )
        above = labels
        result.append(names)
    return result[1:]
