"""From the chosen columns to the matrix that is mapped."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from ..cells import texts_of
from ..choosing import Choice
from ..column import MOST_CODES, Column
from ..names import folded, quoted
from ..options import Options
from ..words import words_of
from .counts import are_counts, counts_model
from .outliers import tamed
from .scales import natural_order, split_by_scale
from .summary import summary

# These metrics compare the values themselves, which standardising would ruin.
_UNSCALED_METRICS = {
    "hamming",
    "jaccard",
    "dice",
    "haversine",
    "braycurtis",
    "canberra",
}
# The most categories of a column that is encoded: enough for countries. A guess.
_MOST_CATEGORIES = 500

Twins = Mapping[Column, Column]


class Block(NamedTuple):
    """Some columns of the matrix, and lines that say what they are."""

    matrix: Any
    lines: list[str]
    # The same for another table, with this one's scales, gaps, categories and words.
    of_new: Callable[[Twins], Any]


def _filler(values: Any, how: str) -> tuple[Callable[[Any], Any], str]:
    """A function that fills gaps as `values` suggest, and a remark on their own."""

    def fill(rows: Any) -> Any:
        if sparse.issparse(rows) or not np.isnan(rows).any():
            return rows
        usual = np.ma.median if how == "median" else np.ma.mean
        filler = usual(np.ma.masked_invalid(values), axis=0).filled(0)
        return np.where(np.isnan(rows), filler.astype(rows.dtype), rows)

    gaps = 0 if sparse.issparse(values) else int(np.isnan(values).sum())
    return fill, f"; filled {gaps:,} gaps with the {how}" if gaps else ""


def _standardiser(matrix: Any) -> Callable[[Any], Any]:
    """By the known values. Filled gaps would narrow a column, and so inflate those."""
    largest = np.nanmax(abs(matrix), axis=0)  # It keeps huge numbers' squares finite.
    matrix = matrix / np.where(largest > 0, largest, 1)
    centre, spread = np.nanmean(matrix, axis=0), np.nanstd(matrix, axis=0)
    largest, spread = (np.where(x > 0, x, 1) for x in (largest, spread))
    return lambda rows: (rows / largest - centre) / spread


def _common_scaler(matrix: Any) -> Callable[[Any], Any]:
    """One factor for all columns, which brings their mean variance to 1."""
    largest = np.nanmax(abs(matrix))
    matrix = matrix / largest
    centre, spread = np.nanmean(matrix, 0), np.sqrt(np.nanvar(matrix, 0).mean())
    return lambda rows: (rows / largest - centre) / spread


_SCALERS: dict[str, Callable[[Any], Callable[[Any], Any]]] = {
    "standardised": _standardiser,
    "scaled together": _common_scaler,
    "as they are": lambda _: np.asarray,
}


def _squashed(values: Any, cofactor: float | None) -> Any:
    return np.arcsinh(values / cofactor) if cofactor else values


def _stacked(columns: list[Column]) -> Any:
    return np.column_stack([column.values for column in columns])


def _scaled(group: list[Column], values: Any, how: str) -> Block:
    """The columns share their cofactor."""
    (fill, filling), cofactor = _filler(values, "median"), group[0].cofactor
    scale = _SCALERS[how](_squashed(values, cofactor))

    def mapped(rows: Any) -> Any:
        return scale(_squashed(fill(rows), cofactor))

    transform = f" as arcsinh(x / {cofactor:g})" if cofactor else ""
    said = "not standardised" if cofactor and how == "as they are" else how
    return Block(
        mapped(values),
        [f"Numbers{transform}, {said}: {summary(group)}{filling}"],
        lambda twins: mapped(_stacked([twins[column] for column in group])),
    )


def _counted(values: Any, title: str, of_twins: Callable[[Twins], Any]) -> Block:
    components, of_new, how = counts_model(values, title)
    line = f"Counts, {how}: {title}"
    return Block(components, [line], lambda twins: of_new(of_twins(twins)))


def _numbers(
    columns: list[Column], is_cytometry: bool, options: Options
) -> list[Block]:
    if options.metric != "haversine":  # There, latitude is first, whatever its name.
        columns = sorted(columns, key=natural_order)  # So moving one changes no map.
    if options.counts and columns:
        return [
            _counted(
                _stacked(columns),
                summary(columns),
                lambda twins: _stacked([twins[column] for column in columns]),
            )
        ]
    is_unscaled = options.unscaled or options.metric in _UNSCALED_METRICS
    if options.scaled or is_unscaled or options.arcsinh or is_cytometry:
        by_cofactor: dict[float | None, list[Column]] = {}
        for column in columns:
            by_cofactor.setdefault(column.cofactor, []).append(column)
        how = "standardised" if options.scaled else "as they are"
        groups = [(how, group) for group in by_cofactor.values()]
    else:
        runs, separate = split_by_scale(columns)
        how = "scaled together" if separate or len(runs) > 1 else "as they are"
        groups = [("standardised", separate), *((how, run) for run in runs)]
    blocks = []
    for how, group in groups:
        if not group:
            continue
        values, cofactor = _stacked(group), group[0].cofactor
        # A cytometer's saturated events are far, and repeat, and are measurements.
        if not options.keep_far and not is_cytometry:
            # What a turned table measures shares a scale, and has few samples.
            is_apart = how == "standardised" and not options.transpose
            width = 1 if is_apart else len(group)
            for start in range(0, len(group), width):
                part = slice(start, start + width)
                if group[start].kind == "numbers":
                    values[:, part] = tamed(
                        values[:, part], group[part], may_clip=not cofactor
                    )
        blocks.append(_scaled(group, values, how))
    return blocks


def _folded_texts(columns: list[Column]) -> Any:
    parts = []
    for texts, codes in (column.spellings for column in columns):
        parts.append(np.array(list(map(folded, texts)), object)[codes])
    return (
        parts[0]
        if len(parts) == 1
        else [" ".join(row) for row in zip(*parts, strict=True)]
    )


def _categories(column: Column) -> Block:
    texts = _folded_texts([column])
    count = len(set(texts))
    if column.doubt and count > MOST_CODES:
        raise ValueError(column.doubt)
    if count > _MOST_CATEGORIES or 10 < count == len(texts):
        raise ValueError(
            f"The column {quoted(column.title)} has {count:,} different texts, such as "
            f"{quoted(texts_of(column.cells[:1])[0])}, so it holds no categories. Pass "
            "it to --text to map its words, or leave it out."
        )
    encoder = OneHotEncoder(
        sparse_output=False, dtype=np.float32, handle_unknown="ignore"
    )
    line = f"Categories, one-hot: {column.title} ({count:,} kinds)"
    return Block(
        encoder.fit_transform(texts[:, None]),
        [line],
        lambda twins: encoder.transform(_folded_texts([twins[column]])[:, None]),
    )


def _vectors(column: Column, holds_genes: bool, options: Options) -> Block:
    values = (
        column.values if sparse.issparse(column.values) else np.asarray(column.values)
    )
    is_raw = holds_genes and options.counts is None and not options.arcsinh
    if options.counts or (is_raw and are_counts(values)):
        return _counted(values, column.title, lambda twins: twins[column].values)
    (fill, filling), cofactor = _filler(values, "mean"), options.arcsinh
    how = f" as arcsinh(x / {cofactor:g})" if cofactor else ", as they are"
    return Block(
        _squashed(fill(values), cofactor),
        [f"Vectors{how}: {column.title} ({values.shape[1]:,} numbers){filling}"],
        lambda twins: _squashed(fill(twins[column].values), cofactor),
    )


def _with_wordless(matrix: Any) -> Any:
    """A row of zeros would be nearer to each text than most other texts are."""
    return sparse.hstack(
        [matrix, matrix.getnnz(axis=1)[:, None] == 0], "csr", np.float32
    )


def _words(columns: list[Column]) -> Block:
    # A word that only one row has can't bring rows together.
    vectorizer = TfidfVectorizer(
        analyzer=words_of, min_df=2, sublinear_tf=True, dtype=np.float32
    )
    try:
        matrix = vectorizer.fit_transform(_folded_texts(columns))
    except ValueError as error:
        raise ValueError(
            f"No two rows share a word in {summary(columns)}. Pass --text a column "
            "of sentences or titles."
        ) from error

    def of_new(twins: Twins) -> Any:
        texts = _folded_texts([twins[column] for column in columns])
        return _with_wordless(vectorizer.transform(texts))

    line = f"Words, by TF-IDF: {summary(columns)} ({matrix.shape[1]:,} words)"
    if wordless := (matrix.getnnz(axis=1) == 0).sum():
        line += f"; {wordless:,} rows share no word, and form one cluster"
    return Block(_with_wordless(matrix), [line], of_new)


def _joined(matrices: list[Any]) -> Any:
    if len(matrices) == 1:
        return matrices[0]
    if any(map(sparse.issparse, matrices)):
        return sparse.hstack(list(map(sparse.csr_matrix, matrices)), "csr")
    return np.hstack(matrices)


def features_of(choice: Choice, options: Options) -> Block:
    table, mapped, by_words, _ = choice
    for column in mapped:
        if column.doubt and column.kind != "text":
            raise ValueError(column.doubt)
        if column.kind == "images":
            raise ValueError(f"{quoted(column.title)} holds images. Leave it out.")
    measured = [c for c in mapped if c.kind not in ("text", "vectors")]
    blocks = _numbers(measured, bool(table.events), options)
    for column in sorted(mapped, key=natural_order):
        if column.kind == "text":
            blocks.append(_categories(column))
        elif column.kind == "vectors":
            blocks.append(_vectors(column, bool(table.genes), options))
    if by_words:
        blocks.append(_words(by_words))
    return Block(
        _joined([block.matrix for block in blocks]),
        [line for block in blocks for line in block.lines],
        lambda twins: _joined([block.of_new(twins) for block in blocks]),
    )
