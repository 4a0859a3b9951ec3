"""Names each region by the strongest terms that set it apart from its siblings."""

import math
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._input.rescaling import dense
from .._runtime.runs import ranks_in_runs
from .._runtime.types import Doubles, Integers
from .._table import Column, Role
from .contrasts import Counter, Side, Term, counter_of

# The regions are named from a sample of about so many cells, within these rows.
_SAMPLED_CELLS, _FEWEST_ROWS, _MOST_ROWS = 3_000_000, 4000, 16_000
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
    a, b = sorted([term.subject, other.subject], key=len)
    if term.kind != "word" or other.kind != "word":
        return a == b
    stem = a[: min(max(len(a) - 1, 3), 5)]
    return b.startswith(stem) or (len(a) > 3 and a in b)


def _chosen(terms: list[Term], earlier: list[Term]) -> list[Term]:
    """The strongest of one kind, which say nothing twice."""
    chosen: list[Term] = []
    for term in sorted(terms, key=lambda term: (-term.strength, term.subject)):
        first = chosen[0] if chosen else term
        if term.strength < _WORTH_ADDING * first.strength:
            break
        is_new = not any(_says_the_same(term, other) for other in earlier + chosen)
        if is_new and term.kind == first.kind:
            chosen.append(term)
            if len(chosen) == _MOST_TERMS[term.kind]:
                break
    return chosen


def _written(terms: list[Term]) -> str:
    runs = groupby(terms, lambda term: " " if term.kind == "word" else ", ")
    return ", ".join(gap.join(term.text() for term in run) for gap, run in runs)


class _Sample(NamedTuple):
    counters: list[Counter]
    weights: Doubles  # The rows for which each of the sample stands.
    doubt: float

    def terms(self, labels: Integers, families: Integers) -> list[list[Term]]:
        """For each region, against the others of its family."""
        found: list[list[Term]] = [[] for _ in families]
        judged = np.flatnonzero(np.bincount(families)[families] > 1)
        own = sparse.csr_array((self.weights, (labels, np.arange(len(labels)))))
        kin = sparse.csr_array(
            (np.ones(len(families)), (families, np.arange(len(families))))
        )

        def on_both_sides(sums: Any) -> tuple[Doubles, Doubles]:
            ours = dense(sums[judged])
            return ours, (dense((kin @ sums)[families[judged]]) - ours).clip(0)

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


def _first_namesakes(chosen: list[list[Term]], parents: Integers) -> Integers:
    """For each region, the first of its siblings that has the same terms."""
    first: dict[Any, int] = {}
    keys = [
        (parent, frozenset(term.text() for term in terms) or region)
        for region, (parent, terms) in enumerate(zip(parents, chosen, strict=True))
    ]
    return np.array([first.setdefault(key, i) for i, key in enumerate(keys)])


def _level_names(sample: _Sample, labels: Integers, parents: Integers) -> list[str]:
    chosen = [_chosen(terms, []) for terms in sample.terms(labels, parents)]
    further = sample.terms(labels, _first_namesakes(chosen, parents))
    for terms, more in zip(chosen, further, strict=True):
        terms += _chosen(more, terms)[:1]
    # Of those that stay alike, only the largest is named.
    firsts = _first_namesakes(chosen, parents)
    return [_written(terms) * int(firsts[i] == i) for i, terms in enumerate(chosen)]


def names_of(levels: list[Integers], columns: list[Column]) -> list[list[str]]:
    """For each level. Its regions are numbered from the largest."""
    columns = [
        column
        for column in columns
        if column.role not in (Role.ID, Role.MAP)
        and column.kind not in ("vectors", "images")
    ]
    count = np.clip(_SAMPLED_CELLS // (len(columns) + 1), _FEWEST_ROWS, _MOST_ROWS)
    finest, rows = levels[-1], _sample(levels[-1], count)
    counters = list(filter(None, (counter_of(column.take(rows)) for column in columns)))
    weights = (np.bincount(finest) / np.bincount(finest[rows]))[finest[rows]]
    tests = max(len(counters), 1) * sum(labels.max() + 1 for labels in levels)
    sample = _Sample(counters, weights, math.log(_TABLES_PER_ACCIDENT * tests))
    result, above = [[""]], np.zeros(len(rows), int)
    for labels in (level[rows] for level in levels):
        parents = np.zeros(labels.max() + 1, int)
        parents[labels] = above
        names = _level_names(sample, labels, parents)
        # An only child is the same rows as its parent.
        for region in np.flatnonzero(np.bincount(parents)[parents] == 1):
            names[region] = result[-1][parents[region]]
        above = labels
        result.append(names)
    return result[1:]
