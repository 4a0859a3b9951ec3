"""From the chosen columns to the matrix that is mapped."""

import re
from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler, maxabs_scale

from .cells import texts_of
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
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_IDEOGRAPH = r"[\u3040-\u30ff\u3400-\u9fff]"
# The vowel signs of the scripts of India and Thailand are parts of words too.
_LETTER = rf"(?!{_IDEOGRAPH})[\w\u0900-\u0e7f]"
_WORD = re.compile(rf"{_IDEOGRAPH}|(?:{_LETTER}){{2,}}")


class _Block(NamedTuple):
    """Some columns of the matrix, and a line that says what they are."""

    matrix: Any
    line: str


def _filled(values: Any, how: str) -> tuple[Any, str]:
    gaps = int(np.isnan(values).sum())
    if not gaps:
        return values, ""
    filler = SimpleImputer(strategy=how, keep_empty_features=True)
    return filler.fit_transform(values), f"; filled {gaps:,} gaps with the {how}"


def _standardised(matrix: Any) -> Any:
    # The first step keeps the squares of huge numbers finite.
    return StandardScaler().fit_transform(maxabs_scale(matrix))


def _scaled_together(matrix: Any) -> Any:
    """The columns times one factor, which brings their mean variance to 1."""
    matrix = matrix / abs(matrix).max()
    return (matrix - matrix.mean(axis=0)) / np.sqrt(matrix.var(axis=0).mean())


_SCALINGS: dict[str, Any] = {
    "standardised": _standardised,
    "scaled together": _scaled_together,
    "as they are": np.asarray,
}


def _numbers(columns: list[Column], table: Table, options: Namespace) -> list[_Block]:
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
        values, filling = _filled(values, "median")
        transform = f" as arcsinh(x / {cofactor:g})" if cofactor else ""
        matrix = _SCALINGS[how](np.arcsinh(values / cofactor) if cofactor else values)
        how = "not standardised" if cofactor and how == "as they are" else how
        blocks.append(
            _Block(matrix, f"Numbers{transform}, {how}: {summary(group)}{filling}")
        )
    return blocks


def _categories(column: Column) -> _Block:
    cells = texts_of(column.cells)
    texts = np.array([folded(cell) for cell in cells], object)
    count = len(set(texts))
    if column.doubt and count > MOST_CODES:
        raise ValueError(column.doubt)
    if count > _MOST_CATEGORIES or 10 < count == len(texts):
        raise ValueError(
            f"The column {quoted(column.title)} has {count:,} different texts, such as "
            f"{quoted(cells[0])}, so it holds no categories. Pass it to --text "
            "to map its words, or leave it out."
        )
    encoder = OneHotEncoder(sparse_output=False, dtype=np.float32)
    line = f"Categories, one-hot: {column.title} ({count:,} kinds)"
    return _Block(encoder.fit_transform(texts[:, None]), line)


def _vectors(column: Column, cofactor: float | None) -> _Block:
    values, filling = column.values, ""
    if not sparse.issparse(values):
        values, filling = _filled(np.asarray(values), "mean")
    size = f"{values.shape[1]:,} numbers"
    if not cofactor:
        return _Block(values, f"Vectors, as they are: {column.title} ({size}){filling}")
    line = f"Vectors as arcsinh(x / {cofactor:g}): {column.title} ({size}){filling}"
    return _Block(np.arcsinh(values / cofactor), line)


def _words(columns: list[Column]) -> _Block:
    cells = (texts_of(column.cells) for column in columns)
    texts = [folded(" ".join(row)) for row in zip(*cells, strict=True)]
    # A word that only one row has can't bring rows together.
    vectorizer = TfidfVectorizer(
        analyzer=_WORD.findall, min_df=2, sublinear_tf=True, dtype=np.float32
    )
    try:
        matrix = vectorizer.fit_transform(texts)
    except ValueError as error:
        raise ValueError(
            f"No two rows share a word in {summary(columns)}. Pass --text a column "
            "of sentences or titles."
        ) from error
    line = f"Words, by TF-IDF: {summary(columns)} ({matrix.shape[1]:,} words)"
    is_wordless = matrix.getnnz(axis=1) == 0
    if is_wordless.any():
        # A row of zeros would be nearer to each text than most other texts are.
        matrix = sparse.hstack([matrix, is_wordless[:, None]], "csr", np.float32)
        line += f"; {is_wordless.sum():,} rows share no word, and form one cluster"
    return _Block(matrix, line)


def _joined(blocks: list[_Block]) -> Any:
    matrices = [block.matrix for block in blocks]
    if len(matrices) == 1:
        return matrices[0]
    if any(map(sparse.issparse, matrices)):
        return sparse.hstack(list(map(sparse.csr_matrix, matrices)), "csr")
    return np.hstack(matrices)


def features_of(
    table: Table, roles: Roles, options: Namespace
) -> tuple[Any, list[str]]:
    """The matrix to map, and lines that say what its columns are."""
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
    return _joined(blocks), [block.line for block in blocks]
