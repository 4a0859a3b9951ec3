"""Tables whose samples are their columns, as most of genes and spectra are."""

import re

import numpy as np
import pyarrow as pa

from ..arrow import array_of, texts_of
from ..choosing import INDEX
from ..column import Column, Role, Table
from ..features.scales import TELLING_STEM, are_alike, stem_of
from ..names import folded, listing, matches, places, quoted, unused_name

# Fewer columns of numbers than this are statistics of the rows, or too few for a map.
_FEWEST_SAMPLES = 6
# The names that are looked at, and the share of them that must look alike.
_SAMPLED_NAMES, _MOST = 200, 0.6
# Columns that correlate this well differ far less than the rows do. A guess.
_CORRELATED = 0.5

# These patterns are for names in lower case.
_HEADS_FEATURES = re.compile(
    r"(.*[^a-z])?(gene|symbol|hugo|entrez|ensembl|transcript|probe(set)?|id.ref|protein"
    r"|uniprot|peptide|metabolite|otu|asv|taxon|taxa|mirna|cpg|feature|wave.?length"
    r"|wave.?number|raman.?shift|m/?z|ppm|nm|cm-1)(s|id|name|symbol)?([^a-z].*)?"
)
_FEATURE = re.compile(
    r"ens[a-z]*[gtp]\d{6,}.*|\d+_(._)?at|ilmn_\d+|cg\d{8}|(otu|asv)[\W_]?\d+|fbgn\d+"
    r"|at\dg\d{5}.*|[opq]\d[a-z\d]{3}\d([;-].*)?|(nm|np|xm|xp)_\d+.*|[a-z]{3}-(mir|let)-.*"
    r"|gene[\W_]?\d+"
)
# Genes that any whole list of a mammal's has.
_KNOWN_GENES = {
    "actb",
    "gapdh",
    "b2m",
    "tp53",
    "a1bg",
    "xkr4",
    "malat1",
    "cd3e",
    "cd74",
}
_SAMPLE = re.compile(r".*[acgt]{12,}.*|(gsm|srr|err|samn)\d{4,}.*|(tcga|gtex)\W.*")
_MAYBE_SAMPLE = re.compile(
    r"(.*[^a-z])?(s|samples?|cell|patient|donor|subject|mouse|rep|ctrl|control|wt|ko"
    r"|treated|tumou?r|normal|spectrum)[\W_]?\d.*"
)
_NUMBER = re.compile(r"x?[\d\W_]+")
_HEADS_SAMPLES = re.compile(
    r"(.*[^a-z])?(sample|cell|barcode|patient|word|token)([^a-z].*)?"
)
# As TP53 or Cd3e. Unlike the codes of samples, symbols start in many ways.
_SYMBOL, _SYMBOLIC_SHARE = re.compile(r"([a-z]{2,6})\d{1,3}([a-z]{1,2}\d{0,2})?"), 0.25
# The rows' numbers, and what featureCounts and its like write before a gene's counts.
_ANNOTATION = re.compile(
    r"chr(om(osome)?)?|start|end|strand|(gene.?)?length|entrez.*|(gene.?)?id"
    r"|(unnamed.*)?"
)


def _naming(table: Table) -> Column:
    """The column that names the rows. pandas puts an index last in a Parquet file."""
    first = table.columns[0]
    if first.kind != "numbers" or _HEADS_FEATURES.fullmatch(folded(first.name)):
        return first
    named = (
        column
        for column in table.columns
        if column.kind == "text"
        and (column.aside == INDEX or _HEADS_FEATURES.fullmatch(folded(column.name)))
    )
    return next(named, first)


def _samples(table: Table) -> list[Column]:
    naming = _naming(table)
    return [
        column
        for column in table.columns
        if column is not naming
        and column.kind == "numbers"
        and not _ANNOTATION.fullmatch(folded(column.name))
    ]


def _are_symbols(names: list[str]) -> bool:
    some = names[:: len(names) // _SAMPLED_NAMES + 1]
    starts = {found[1] for name in some if (found := _SYMBOL.fullmatch(folded(name)))}
    return len(starts) > max(_SYMBOLIC_SHARE * len(some), _FEWEST_SAMPLES)


def _are(pattern: re.Pattern[str], names: list[str]) -> bool:
    some = names[:: len(names) // _SAMPLED_NAMES + 1]
    return sum(bool(pattern.fullmatch(folded(name))) for name in some) > _MOST * len(
        some
    )


def _likeness(samples: list[Column]) -> float:
    """The mean correlation of two columns, in which the rows' own levels show."""
    values = np.array([c.values[:2000] for c in samples[:_SAMPLED_NAMES]])
    values = np.arcsinh(np.nan_to_num(values))
    values = values[values.std(axis=1) > 0]
    count = len(values)
    return (
        float((np.corrcoef(values).sum() - count) / (count**2 - count))
        if count > 1
        else 0
    )


def looks_turned(table: Table) -> bool:
    samples = [column for column in _samples(table) if len(column.present)]
    if len(samples) < _FEWEST_SAMPLES or 2 * len(samples) < len(table.columns):
        return False
    first, names = _naming(table), [column.name for column in samples]
    if first.kind not in ("text", "numbers"):
        return False
    rows, heading = first.spellings.distinct, folded(first.name)
    is_features = bool(_HEADS_FEATURES.fullmatch(heading))
    if 2 * len(rows) < len(table) or _are(_FEATURE, names) or _are(_SAMPLE, rows):
        return False
    if _HEADS_SAMPLES.fullmatch(heading) and not is_features:
        return False
    if _are(_SAMPLE, names):
        return True
    if first.kind == "numbers":  # Wavelengths are in order, and Entrez ids are whole.
        steps = np.diff(first.values)
        if not ((steps > 0).all() or (steps < 0).all() or first.is_whole):
            return False
    if not are_alike(samples) and _likeness(samples) < _CORRELATED:
        return False
    is_features = is_features or _are(_FEATURE, rows)
    if is_features or len(_KNOWN_GENES & set(map(str.lower, rows))) > 1:
        # Vectors of genes or proteins are for a map of those.
        stems = {stem_of(name) for name in names}
        are_axes = len(stems) == 1 and (
            TELLING_STEM.fullmatch(stem := stems.pop())
            or re.fullmatch(r"[dvx]?_?#", stem)
        )
        return not are_axes or min(column.present.min() for column in samples) >= 0
    # Years or wavelengths above the columns make each row a series.
    are_genes = _are_symbols(rows) and not _are(_NUMBER, names)
    return (are_genes or _are(_MAYBE_SAMPLE, names)) and _likeness(
        samples
    ) >= _CORRELATED


def refuse_turned(table: Table) -> None:
    if looks_turned(table):
        samples, first = _samples(table), _naming(table)
        raise ValueError(
            "The table seems to have its samples in columns, such as "
            f"{quoted(samples[0].title)}, and what was measured in rows, such as "
            f"{quoted(texts_of(first.cells[:1])[0])}. Pass --transpose for a map of "
            f"the {len(samples):,} columns, or --no-transpose for one of the "
            f"{len(table):,} rows."
        )


def turned(table: Table, without: list[str]) -> Table:
    """The uninterpreted table that has this one's columns of numbers for rows.

    The first column names the new ones, unless it holds numbers like the others.
    """
    if any(column.cells is None for column in table.columns) or table.events:
        raise ValueError("This kind of file has its cells in rows. Drop --transpose.")
    first = _naming(table)
    dropped = {i for name in without for i in matches(name, table.names)}
    others = [
        c for i, c in enumerate(table.columns) if c is not first and i not in dropped
    ]
    # Rows of labels, above or below the numbers, leave a column in doubt.
    samples = [
        column
        for column in others
        if (column.kind == "numbers" or column.doubt)
        and not _ANNOTATION.fullmatch(folded(column.name))
    ]
    steps = np.diff(first.values) if first.kind == "numbers" else np.zeros(1)
    has_names = (
        first.kind != "numbers"
        or not first.name.strip()
        or _HEADS_FEATURES.fullmatch(folded(first.name))
        or (steps > 0).all()
        or (steps < 0).all()
    )
    samples = samples if has_names else [first, *samples]
    if len(samples) < 2:
        raise ValueError("--transpose needs two or more columns of numbers. Drop it.")
    for column in samples:
        if "--decimal" in column.doubt:  # The turned cells no longer show it.
            raise ValueError(column.doubt)
    names = texts_of(first.cells) if has_names else [f"x{i}" for i in range(len(table))]
    places(without, [*table.names, *names, "sample"])  # It refuses a mistyped name.
    is_spelled = any(column.is_spelled for column in samples)
    if is_spelled:
        rows = map(array_of, zip(*(texts_of(c.cells) for c in samples), strict=True))
    else:
        rows = map(pa.array, np.column_stack([column.values for column in samples]))
    columns = [
        Column(n, cells, is_spelled=is_spelled)
        for n, cells in zip(names, rows, strict=True)
    ]
    name = unused_name("sample", set(names))
    columns.insert(
        0,
        Column(name, array_of([c.name for c in samples]), role=Role.ID, categories=[]),
    )
    kept = set(samples)
    lost = [column.title for column in others if column not in kept]
    note = "transposed" + f", without {listing(lost)}" * bool(lost)
    # The cells have decimal points by now, unless the file was separated by commas.
    return Table(columns, notes=[*table.notes, note], is_parquet=table.is_parquet)
