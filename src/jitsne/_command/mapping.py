"""The fit that the flags ask for: a map of its own, or places in an earlier one."""

import re
import time
import warnings
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from .._estimator import TSNE, fitted_map_of
from .._input import checked_queries
from .._runtime.threads import start_threads
from .._table import Column, Role, column_of
from .._table.names import unused_name
from .checking import Truth
from .flags import PARAMETERS
from .inputs import Source
from .terminal import say, stage

# An earlier map fits its rows if it keeps this share of the neighbours that a new fit
# keeps. Two seeds differ by a few hundredths.
_FITTING_SHARE = 0.9
_NOVEL = 0.95  # One familiar row in twenty has a higher novelty.
_NO_LABELS = "--supervision needs labels. Name their column with --labels."
# What R, pandas and spreadsheets write for a missing label. "none" may be a class.
_UNKNOWN = {"na", "n/a", "#n/a", "<na>", "nan", "null"}


def check_supervision(options: Namespace) -> None:
    if options.supervision and options.data and not (options.labels or options.onto):
        raise ValueError(_NO_LABELS)


def _targets(labels: Column, options: Namespace) -> tuple[Any, str]:
    """What supervises the map, and its type. The estimator refuses ids."""
    kind = options.target_type
    if kind == "auto" and labels.role is not Role.ID:
        kind = {"labels": "classes", "text": "auto"}.get(labels.form, "numbers")
    if labels.is_measured or (kind == "numbers" and labels.values is not None):
        return labels.values, kind
    gaps = _UNKNOWN | {gap.strip().lower() for gap in options.gaps or ()}
    distinct, codes = labels.labels
    known = [None if text.lower() in gaps else text for text in distinct]
    return np.array([*known, None], object)[codes], kind


def _fitted(X: Any, labels: Column | None, options: Namespace, is_array: bool) -> TSNE:
    tsne, y = TSNE(**{key: getattr(options, key) for key in PARAMETERS}), None
    if options.perplexity is None:
        has_room = is_array and X.ndim == 2 and len(X) > 30
        tsne.perplexity = 30.0 if has_room else "auto"
    if options.supervision and labels:
        y, tsne.target_type = _targets(labels, options)
    try:
        return tsne.fit(X, y)
    except ValueError as error:
        text = re.sub(r"target_type='(\w+)'", r"--target-type \1", str(error))
        raise ValueError(text) from error


def new_map(source: Source, options: Namespace) -> tuple[Any, Any, tuple[Any, str]]:
    """The map, the graph of its rows' neighbours, and the page's lists of those."""
    start = time.perf_counter()
    tsne = _fitted(source.X, source.table.color, options, source.is_array)
    say(
        "Mapped {:,} x {:,} in ".format(*source.X.shape)
        + f"{time.perf_counter() - start:.2f} s (a first run includes compiling). "
        f"KL divergence: {tsne.kl_divergence_:.3f}"
    )
    with stage("Checking the map"):
        Y, graph, truth = (
            tsne.embedding_,
            tsne.neighbor_graph_,
            Truth.of(source.X, options),
        )
        recall, k = truth.recall(Y, options), truth.lists.shape[1]
    say(f"Recall: {recall:.3f} (the share of each row's {k} nearest that stay so)")
    if options.supervision:
        say(
            "The labels shaped this map, so it is no evidence that their groups differ."
        )
    return Y, graph, truth.for_page(graph)


def placed(source: Source, options: Namespace) -> tuple[Source, Any]:
    """The source with a column of novelty, and its places in the earlier map."""
    assert source.earlier
    X, Y, labels = source.earlier
    if options.supervision and labels is None:
        raise ValueError(_NO_LABELS)
    if options.n_components not in (TSNE().n_components, Y.shape[1]):
        raise ValueError(f"{options.onto} has {Y.shape[1]} axes. Drop --n-components.")
    options = Namespace(**vars(options) | {"n_components": Y.shape[1]})
    # Only a new fit can tell how well a map under these flags should keep neighbours.
    tsne = _fitted(X, labels, options, source.is_array)
    truth = Truth.of(X, options)
    found, expected = (truth.recall(Z, options) for Z in (Y, tsne.embedding_))
    if found < _FITTING_SHARE * expected or not np.ptp(Y):
        raise ValueError(
            f"The map in {options.onto} doesn't fit the columns above: it keeps "
            f"{found:.2f} of their rows' neighbours, where a map of them keeps "
            f"{expected:.2f}. Repeat all the flags that made it."
        )
    if not np.allclose(tsne.embedding_, Y, atol=1e-3):
        warnings.warn(
            f"These flags give a map like that in {options.onto}, but not the same. "
            "Check that you repeated all that made it. Another machine or release, or "
            "an edit of the table, does this too.",
            stacklevel=1,
        )
    fitted = fitted_map_of(tsne).at(Y)
    with stage("Placing"), start_threads(options.n_jobs) as threads:
        new = checked_queries(source.X, fitted.index.metric)
        places, novelty = fitted.place(new, threads), 1 - fitted.score(new, threads)
    say(
        f"Placed {len(places):,} rows among the {len(Y):,} of {options.onto}. "
        f"{(novelty > _NOVEL).mean():.0%} have a novelty above {_NOVEL}, as "
        f"{1 - _NOVEL:.0%} of familiar rows do."
    )
    table = source.table
    added = column_of(unused_name("novelty", table.names), novelty.round(4))
    added = added.having(form="values", is_added=True)
    table = replace(table.followed_by(added), color=table.color or added)
    return replace(source, table=table), places
