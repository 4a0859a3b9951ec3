"""From the chosen columns to the matrix that is mapped."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from .._tables.words import WORD
from .cells import text_at, texts_of
from .outliers import tamed
from .report import summary
from .roles import Roles
from .scales import natural_order, split_by_scale
from .source import quoted
from .spelling import MOST_CODES
from .table import Column, Table, folded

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
        filler = SimpleImputer(strategy=how, keep_empty_features=True)
        return filler.fit(values).transform(rows)

    gaps = 0 if sparse.issparse(values) else int(np.isnan(values).sum())
    return fill, f"; filled {gaps:,} gaps with the {how}" if gaps else ""


def _standardiser(matrix: Any) -> Callable[[Any], Any]:
    # The first step keeps the squares of huge numbers finite.
    return make_pipeline(MaxAbsScaler(), StandardScaler()).fit(matrix).transform


def _common_scaler(matrix: Any) -> Callable[[Any], Any]:
    """One factor for all columns, which brings their mean variance to 1."""
    largest = abs(matrix).max()
    matrix = matrix / largest
    centre, spread = matrix.mean(axis=0), np.sqrt(matrix.var(axis=0).mean())
    return lambda rows: (rows / largest - centre) / spread


_SCALERS: dict[str, Callable[[Any], Callable[[Any], Any]]] = {
    "standardised": _standardiser,
    "scaled together": _common_scaler,
    "as they are": lambda _: np.asarray,
}


def _squashed(values: Any, cofactor: float | None) -> Any:
    return np.arcsinh(values / cofactor) if cofactor else values


def _scaled(
    group: list[Column], values: Any, how: str, cofactor: float | None
) -> Block:
    fill, filling = _filler(values, "median")
    values = _squashed(fill(values), cofactor)
    scale = _SCALERS[how](values)

    def of_new(twins: Twins) -> Any:
        new = np.column_stack([twins[column].values for column in group])
        return scale(_squashed(fill(new), cofactor))

    transform = f" as arcsinh(x / {cofactor:g})" if cofactor else ""
    said = "not standardised" if cofactor and how == "as they are" else how
    line = f"Numbers{transform}, {said}: {summary(group)}{filling}"
    return Block(scale(values), [line], of_new)


def _numbers(columns: list[Column], table: Table, options: Namespace) -> list[Block]:
    if options.metric != "haversine":  # There, latitude is first, whatever its name.
        columns = sorted(columns, key=natural_order)  # So moving one changes no map.
    cofactor = options.arcsinh or table.cofactor
    if options.scaled:
        groups = [("standardised", columns)]
    elif (
        options.unscaled
        or cofactor
        or table.is_cytometry
        or options.metric in _UNSCALED_METRICS
    ):
        groups = [("as they are", columns)]
    else:
        runs, separate = split_by_scale(columns)
        how = "scaled together" if separate or len(runs) > 1 else "as they are"
        groups = [("standardised", separate), *((how, run) for run in runs)]
    blocks = []
    for how, group in groups:
        if not group:
            continue
        values = np.column_stack([column.values for column in group])
        # A cytometer's saturated events are far, and repeat, and are measurements.
        if not options.keep_far and not table.is_cytometry:
            width = 1 if how == "standardised" else len(group)
            for start in range(0, len(group), width):
                part = slice(start, start + width)
                if group[start].kind == "numbers":
                    values[:, part] = tamed(
                        values[:, part], group[part], may_clip=not cofactor
                    )
        blocks.append(_scaled(group, values, how, cofactor))
    return blocks


def _folded_texts(columns: list[Column]) -> Any:
    rows = zip(*(texts_of(column.cells) for column in columns), strict=True)
    return np.array([folded(" ".join(row)) for row in rows], object)


def _categories(column: Column) -> Block:
    texts = _folded_texts([column])
    count = len(set(texts))
    if column.doubt and count > MOST_CODES:
        raise ValueError(column.doubt)
    if count > _MOST_CATEGORIES or 10 < count == len(texts):
        raise ValueError(
            f"The column {quoted(column.title)} has {count:,} different texts, such as "
            f"{quoted(text_at(column.cells, 0))}, so it holds no categories. Pass it "
            "to --text to map its words, or leave it out."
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


def _vectors(column: Column, cofactor: float | None) -> Block:
    values = (
        column.values if sparse.issparse(column.values) else np.asarray(column.values)
    )
    fill, filling = _filler(values, "mean")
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
        analyzer=WORD.findall, min_df=2, sublinear_tf=True, dtype=np.float32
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


def features_of(table: Table, roles: Roles, options: Namespace) -> Block:
    for column in roles.mapped:
        if column.doubt and column.kind != "text":
            raise ValueError(column.doubt)
    measured = [c for c in roles.mapped if c.kind not in ("text", "vectors")]
    blocks = _numbers(measured, table, options)
    for column in sorted(roles.mapped, key=natural_order):
        if column.kind == "text":
            blocks.append(_categories(column))
        elif column.kind == "vectors":
            blocks.append(_vectors(column, options.arcsinh))
    if roles.by_words:
        blocks.append(_words(roles.by_words))
    return Block(
        _joined([block.matrix for block in blocks]),
        [line for block in blocks for line in block.lines],
        lambda twins: _joined([block.of_new(twins) for block in blocks]),
    )
