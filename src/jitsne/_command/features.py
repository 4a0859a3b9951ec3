"""From a table's columns to the matrix that is mapped, by scikit-learn."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from .columns import Column
from .source import listing, quoted

# The most categories of a column that is encoded. With fewer, countries are refused.
# With more, a column of names or sentences adds a dimension for nearly every row.
_MOST_CATEGORIES = 500
# The most categories among which numbers may stand, as in "1", "2" and "3+". With
# fewer, such codes are refused. With more, faulty measurements pass for categories.
_MOST_CODES = 20
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_IDEOGRAPH = r"[\u3040-\u30ff\u3400-\u9fff]"
# The vowel signs of the scripts of India and Thailand are parts of words too.
_LETTER = rf"(?!{_IDEOGRAPH})[\w\u0900-\u0e7f]"
_WORD = re.compile(rf"{_IDEOGRAPH}|(?:{_LETTER}){{2,}}")


class Block(NamedTuple):
    """Some columns of the matrix, and a line that says what they are."""

    matrix: Any
    line: str


def folded(text: str) -> str:
    """A name or a category, without its letter case and its stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def described(columns: list[Column]) -> str:
    return listing([c.title + (f" ({c.remark})" if c.remark else "") for c in columns])


def _filled(values: Any, how: str) -> tuple[Any, str]:
    gaps = int(np.isnan(values).sum())
    if not gaps:
        return values, ""
    filler = SimpleImputer(strategy=how, keep_empty_features=True)
    return filler.fit_transform(values), f"; filled {gaps:,} gaps with the {how}"


def numbers(columns: list[Column], standardise: bool) -> Block:
    # In the order of their names, moving a column doesn't change the map.
    ordered = sorted(columns, key=lambda column: folded(column.name))
    values = np.column_stack([column.values for column in ordered]).astype(np.float64)
    matrix, filling = _filled(values, "median")
    if standardise:
        # The first step keeps the squares of huge numbers finite.
        matrix = make_pipeline(MaxAbsScaler(), StandardScaler()).fit_transform(matrix)
    how = "standardised" if standardise else "as they are"
    return Block(matrix, f"Numbers, {how}: {described(columns)}{filling}")


def categories(column: Column) -> Block:
    texts = np.array([folded(cell) for cell in column.cells], object)
    count = len(set(texts))
    if column.remark and count > _MOST_CODES:
        raise ValueError(
            f"The column {quoted(column.title)} has {column.remark}. Give all its "
            "numbers one unit, and pass --gaps with any text that means a gap."
        )
    if count > _MOST_CATEGORIES or 10 < count == len(texts):
        raise ValueError(
            f"The column {quoted(column.title)} has {count:,} different texts, such as "
            f"{quoted(column.cells[0])}, so it holds no categories. Pass it to --text "
            "to map its words, or leave it out."
        )
    matrix = OneHotEncoder(sparse_output=False, dtype=np.float32).fit_transform(
        texts[:, None]
    )
    return Block(
        matrix, f"Categories, one-hot: {described([column])} ({count:,} kinds)"
    )


def vectors(name: str, values: Any) -> Block:
    filling = ""
    if not sparse.issparse(values):
        values, filling = _filled(np.asarray(values), "mean")
    return Block(
        values, f"Vectors, as they are: {name} ({values.shape[1]:,} numbers){filling}"
    )


def words(columns: list[Column]) -> Block:
    cells = (column.cells.astype(object) for column in columns)
    texts = [folded(" ".join(map(str, row))) for row in zip(*cells, strict=True)]
    # A word that only one row has can't bring rows together.
    vectorizer = TfidfVectorizer(
        analyzer=_WORD.findall, min_df=2, sublinear_tf=True, dtype=np.float32
    )
    try:
        matrix = vectorizer.fit_transform(texts)
    except ValueError as error:
        raise ValueError(
            f"No two rows share a word in {described(columns)}. Pass --text a column "
            "of sentences or titles."
        ) from error
    line = f"Words, by TF-IDF: {described(columns)} ({matrix.shape[1]:,} words)"
    is_wordless = matrix.getnnz(axis=1) == 0
    if is_wordless.any():
        # A row of zeros would be nearer to each text than most other texts are.
        matrix = sparse.hstack([matrix, is_wordless[:, None]], "csr", np.float32)
        line += f"; {is_wordless.sum():,} rows share no word, and form one cluster"
    return Block(matrix, line)


def joined(blocks: list[Block]) -> Any:
    matrices = [block.matrix for block in blocks]
    if len(matrices) == 1:
        return matrices[0]
    if any(map(sparse.issparse, matrices)):
        return sparse.hstack(list(map(sparse.csr_matrix, matrices)), "csr")
    return np.hstack(matrices)
