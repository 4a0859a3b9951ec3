"""What one column says of a region, against the region's siblings.

A column is counted once, by category, by word or by band of values. A term is a group
of those counts that is commoner in the region than chance would make it.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from .._runtime.types import Doubles, Integers, Matrix
from .._table import Column
from .._table.cells import in_units, text_of
from .._table.words import words_of

# All of these are guesses, which were tried on cells, texts and tables of measurements.
# A category prevails from this share of a region's rows.
_PREVAILING = 0.7
# The least by which a category's or a band's share must exceed that among the siblings.
_LEAST_GAP = 0.35
# A word must be in this share of a region's texts, and this many times as common there.
_LEAST_WORD_SHARE, _LEAST_WORD_RATIO = 0.06, 2.5
# A term's strength is its gap, times the factor of its kind. A category is the clearest
# name, words are rare, a range is hard to read, and x17 or PC3 says nearly nothing.
_CATEGORY_FACTOR, _WORD_FACTOR, _RANGE_FACTOR, _NUMBERED_FACTOR = 1.5, 3.0, 0.7, 0.1
# These bound the time for long texts.
READ_CHARACTERS, _MOST_WORDS = 1000, 10_000
# Values are counted in up to so many bands of equal size.
_BANDS = 32
# A region is "high" or "low" if that explains this share of what a range would.
_ONE_SIDED = 0.75
# It must also differ from its siblings by so many standard deviations of all rows.
_LEAST_SHIFT = 0.3
# The most characters of a word, of a category and of a column's name within a name.
_LONGEST_PART = 30
_NUMBERED = re.compile(r"(?i)(x|v|pc|dim|px|pixel|emb\w*?|feature|x_pca)?([ _]?\d+)+")
# One kana is no word, nor are the parts of "don't".
_FRAGMENT = re.compile(
    r"[\u3040-\u30ff]|ll|ve|(do|does|did|is|are|was|were|has|have|had|[cw]ould|should)n"
)
# A category such as "4", "E" or "yes" means nothing without its column's name.
_WORDY = re.compile(r"[^\W\d]{3}|[^\0-\u2fff]")
_VAGUE = ("yes", "true", "false", "low", "medium", "high", "none", "other", "blank")


class Term(NamedTuple):
    region: int  # Its row in the `Side`s.
    strength: float
    kind: str
    subject: str  # The column, or the word.
    text: Callable[[], str]  # Few terms are ever written.
    counter: "Counter"
    things: Callable[[], Any]  # Those of the counter of which the term is true.


class Side(NamedTuple):
    """Some regions, or the siblings of each."""

    shares: Doubles  # (regions, things): of its rows, for each thing that is counted.
    sizes: Doubles  # The rows from which those were estimated.


class Counter(Protocol):
    matrix: Matrix  # (rows, things): 1 where a row has the thing.
    # For numbers: their centred ranks, of unit length, whose products are correlations.
    ranks: Doubles | None

    def terms(self, here: Side, there: Side, doubt: float) -> Iterator[Term]:
        """Chance gives such a term with a probability of about exp(-doubt)."""


def _short(text: str) -> str:
    text = " ".join(text.split())
    # Long names of one table often differ only at their ends.
    half = _LONGEST_PART // 2
    return text if len(text) <= _LONGEST_PART else f"{text[:half]}…{text[1 - half :]}"


def _one_hot(codes: Integers, count: int) -> Matrix:
    is_known = codes >= 0
    parts = np.ones(is_known.sum()), codes[is_known], np.r_[0, is_known.cumsum()]
    return sparse.csr_array(parts, shape=(len(codes), count))


def _least_gaps(here: Side, there: Side, doubt: float) -> Doubles:
    """The bound of Kolmogorov and Smirnov's test, or the least gap worth a name."""
    return np.sqrt(doubt / 2 * (1 / here.sizes + 1 / there.sizes)).clip(_LEAST_GAP)


class Categories:
    ranks: Doubles | None = None

    def __init__(self, column: Column):
        self._name, (self._distinct, codes) = column.name, column.named_labels
        self.matrix = _one_hot(codes, len(self._distinct))

    def terms(self, here: Side, there: Side, doubt: float) -> Iterator[Term]:
        least = _least_gaps(here, there, doubt)
        for region, shares in enumerate(here.shares):
            # Two categories may prevail together, where neither does alone.
            codes = np.argsort(-shares)[: 1 if shares.max() >= _PREVAILING else 2]
            gaps = shares[codes] - there.shares[region, codes]
            is_whole = shares[codes].sum() >= 1 - (1 - _PREVAILING) / len(codes)
            if is_whole and gaps.sum() >= least[region] and gaps.min() > _LEAST_GAP / 2:
                strength = _CATEGORY_FACTOR * gaps.sum() / len(codes)
                text = partial(self._text, sorted(codes))
                yield Term(
                    region, strength, "category", self._name, text, self, codes.copy
                )

    def _text(self, codes: list[int]) -> str:
        texts = [_short(self._distinct[code]) for code in codes]
        is_clear = all(
            _WORDY.search(text) and text.lower() not in _VAGUE for text in texts
        )
        return f"{_short(self._name)} " * (not is_clear) + " or ".join(texts)


class Words:
    ranks: Doubles | None = None

    def __init__(self, column: Column):
        distinct, codes = column.labels
        present, places = np.unique(codes, return_inverse=True)
        texts = [distinct[code] if code >= 0 else "" for code in present]
        counter = CountVectorizer(analyzer=_words_of, max_features=_MOST_WORDS)
        # It refuses texts without any word, so it gets one more.
        matrix = sparse.csr_array(counter.fit_transform([*texts, "word"]))[places]
        common = np.flatnonzero(matrix.sum(axis=0) > 2)
        self.matrix = matrix[:, common]
        self._words = counter.get_feature_names_out()[common]

    def terms(self, here: Side, there: Side, doubt: float) -> Iterator[Term]:
        least = np.maximum(_LEAST_WORD_RATIO * there.shares, _LEAST_WORD_SHARE)
        regions, words = found = np.nonzero(here.shares >= least)
        p, q = here.shares[found].clip(max=1), there.shares[found]
        m, n = here.sizes[regions], there.sizes[regions]
        both = (m * p + n * q) / (m + n)
        # Half of the statistic of the G-test.
        evidence = sum(
            size * (rel_entr(share, both) + rel_entr(1 - share, 1 - both))
            for share, size in ((p, m), (q, n))
        )
        # The square root prefers a word of this region alone to a commoner one.
        strengths = _WORD_FACTOR * (p - q) * np.sqrt(1 - q / p)
        for i in np.flatnonzero(evidence > doubt + math.log(len(self._words) + 1) / 2):
            word = str(self._words[words[i]])
            text, things = partial(str, word), words[i : i + 1].copy
            yield Term(int(regions[i]), strengths[i], "word", word, text, self, things)


def _words_of(text: str) -> set[str]:
    # An accent that stands by itself would split its word, and "İ".lower() makes one.
    text = unicodedata.normalize("NFC", text[:READ_CHARACTERS]).replace("İ", "I")
    return {
        word
        for word in words_of(text.lower())
        if word not in ENGLISH_STOP_WORDS
        and not _FRAGMENT.fullmatch(word)
        and not word.isdecimal()
        and len(word) <= _LONGEST_PART
    }


def _middle(shares: Doubles) -> Integers:
    """The first and the last band of the middle four fifths of the rows."""
    return shares.cumsum().searchsorted([0.1, 0.9]).clip(max=len(shares) - 1)


class Bands:
    def __init__(
        self, column: Column, numbers: Doubles, weights: Doubles, unit: str = ""
    ):
        self._name, self._is_time = column.name, column.form == "times" and not unit
        self._unit, self._zone = unit, column.zone
        # A range of compensated values would be one that the written table lacks.
        self._has_ranges = not column.scale
        self._factor = _NUMBERED_FACTOR if _NUMBERED.fullmatch(column.name) else 1.0
        codes = column.labels.codes
        counts = np.bincount(codes[codes >= 0], weights[codes >= 0], len(numbers))
        middles = (counts.cumsum() - counts / 2) / counts.sum()
        _, first, bands = np.unique((middles * _BANDS).astype(int), True, True)
        self.matrix = _one_hot(np.where(codes < 0, -1, bands[codes]), len(first))
        self._lows, self._highs = numbers[first], numbers[np.r_[first[1:] - 1, -1]]
        self._all = np.bincount(bands, counts) / counts.sum()
        self._places = self._all.cumsum() - self._all / 2 - 0.5  # From the middle row.
        # The median's own band is neither high nor low, unless it is at an end.
        self._sides = np.sign(self._places)
        self._sides[1:-1] *= (abs(self._places) >= self._all / 2)[1:-1]
        centred = self.matrix @ self._places
        centred -= centred.mean()
        self.ranks: Doubles | None = centred / (np.linalg.norm(centred) or 1)
        # Each band's median, standardised. Far values are thus clipped.
        ranks = (self._all.cumsum() - self._all / 2) * counts.sum()
        medians = numbers[counts.cumsum().searchsorted(ranks)]
        medians = np.arcsinh(medians / column.cofactor) if column.cofactor else medians
        medians = np.nan_to_num(medians) / (abs(np.nan_to_num(medians)).max() or 1)
        medians -= (self._all * medians).sum()
        self._scores = medians / (math.sqrt((self._all * medians**2).sum()) or 1)

    def terms(self, here: Side, there: Side, doubt: float) -> Iterator[Term]:
        known = [side.shares.sum(axis=1) for side in (here, there)]
        p, q = (
            s.shares / k[:, None].clip(0.5)
            for s, k in zip((here, there), known, strict=True)
        )
        excess = (p - q).cumsum(axis=1)
        low, high = excess.max(axis=1).clip(0), -excess.min(axis=1).clip(max=0)
        # A region with both the lowest and the highest values has no range to name.
        is_inside = excess.argmin(axis=1) < excess.argmax(axis=1)
        gaps = np.where(is_inside, low + high, np.maximum(low, high))
        signs = np.where(high > low, 1, -1)
        shifts = signs * ((p - q) * self._scores).sum(axis=1)
        is_one_sided = np.maximum(low, high) >= _ONE_SIDED * gaps
        is_slight = is_one_sided & (shifts < _LEAST_SHIFT) & (gaps < 2 * _LEAST_GAP)
        is_apart = gaps >= _least_gaps(here, there, doubt + math.log(_BANDS) / 2)
        # What is high among its siblings may be low among all rows.
        is_beyond = signs[:, None] * self._sides > 0
        is_plain = is_one_sided & ((here.shares * is_beyond).sum(axis=1) >= _PREVAILING)
        is_apart &= is_plain | is_inside | (np.minimum(low, high) < _LEAST_GAP / 3)
        is_apart &= is_plain | self._has_ranges
        # Of terms with one gap, the best is that of the largest rise: a marker.
        strengths = gaps * np.where(
            is_plain, 1 + 0.03 * shifts + 0.05 * signs, _RANGE_FACTOR
        )
        words = ("early", "late") if self._is_time else ("low", "high")

        @cache
        def text(region: int) -> str:
            said = (
                words[int(signs[region] > 0)]
                if is_plain[region]
                else self._range(p[region])
            )
            return f"{_short(self._name)} {said}"

        @cache
        def things(region: int) -> Integers:
            if is_plain[region]:
                return np.flatnonzero(is_beyond[region])
            first, last = _middle(p[region])
            return np.arange(first, last + 1)

        is_named = is_apart & ~is_slight & (np.minimum(*known) >= 0.5)
        for i in np.flatnonzero(is_named).tolist():
            strength, parts = (
                self._factor * strengths[i],
                (partial(text, i), self, partial(things, i)),
            )
            yield Term(i, strength, "number", self._name, *parts)

    def _range(self, shares: Doubles) -> str:
        first, last = _middle(shares)
        ends = self._lows[first], self._highs[last]
        for digits in range(2, 16):
            texts = [self._written(end, digits) for end in ends]
            if abs(ends[1] - ends[0]) >= max(map(abs, ends)) * 10.0 ** (1.5 - digits):
                break
        return " to ".join(dict.fromkeys(texts)) + self._unit

    def _written(self, value: float, digits: int) -> str:
        if self._is_time:
            time = datetime(1970, 1, 1) + timedelta(seconds=value)
            if self._zone:
                time = time.replace(tzinfo=UTC).astimezone(self._zone)
            return time.isoformat(" ", "minutes")[: 10 if digits < 6 else 16]
        return text_of(float(f"{value:.{digits}g}"))


def counter_of(column: Column, weights: Doubles) -> Counter | None:
    """None for a column that can't name a region."""
    distinct: Any = column.labels.distinct
    if len(distinct) < 2:
        return None
    if column.form == "text":
        return Words(column)
    if column.is_span:
        spans, unit = in_units(distinct)
        return Bands(column, spans, weights, f" {unit}")
    if column.form != "labels" or (
        column.is_measured and _NUMBERED.fullmatch(column.name)
    ):
        return Bands(column, distinct, weights)
    return Categories(column)
