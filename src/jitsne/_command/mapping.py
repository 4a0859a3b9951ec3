"""The fit that the flags ask for: a map of its own, or places in an earlier one."""

import re
import time
import warnings
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import metrics
from .._estimator import TSNE, fitted_map_of
from .._input import checked_queries
from .._runtime.threads import start_threads
from .arrays import texts_of
from .flags import PARAMETERS
from .source import Field, Source, unused_name

# An earlier map fits its rows if it keeps this share of the neighbours that a new fit
# keeps. Two seeds differ by a few hundredths.
_FITTING_SHARE = 0.9
_NOVEL = 0.95  # One familiar row in twenty has a higher novelty.
_NO_LABELS = "--supervision needs labels. Name their column with --labels."
# What R, pandas and spreadsheets write for a missing label. "none" may be a class.
_UNKNOWN = {"na", "n/a", "#n/a", "<na>", "nan", "null"}

Say = Callable[[str], None]


def check_supervision(options: Namespace) -> None:
    if options.supervision and options.data and not (options.labels or options.onto):
        raise ValueError(_NO_LABELS)


def _fitted(X: Any, labels: Any, options: Namespace, is_table: bool) -> TSNE:
    tsne = TSNE(**{key: getattr(options, key) for key in PARAMETERS})
    if options.perplexity is None:
        has_room = not is_table and X.ndim == 2 and len(X) > 30
        tsne.perplexity = 30.0 if has_room else "auto"
    if options.supervision and isinstance(labels, list):  # A table's texts.
        gaps = _UNKNOWN | {gap.strip().lower() for gap in options.gaps or ()}
        labels = [None if str(text).lower() in gaps else text for text in labels]
    try:
        return tsne.fit(X, labels)
    except ValueError as error:
        text = re.sub(r"target_type='(\w+)'", r"--target-type \1", str(error))
        raise ValueError(text) from error


def _recall(X: Any, Y: Any, options: Namespace) -> tuple[float, int]:
    k, shared = (
        min(10, len(Y) - 1),
        {"metric": options.metric, "n_jobs": options.n_jobs},
    )
    return metrics.neighbor_recall(X, Y, n_neighbors=k, **shared), k


def new_map(source: Source, options: Namespace, is_table: bool, say: Say) -> TSNE:
    start = time.perf_counter()
    tsne = _fitted(source.X, source.labels, options, is_table)
    say(
        "Mapped {:,} x {:,} in ".format(*source.X.shape)
        + f"{time.perf_counter() - start:.2f} s (a first run includes compiling). "
        f"KL divergence: {tsne.kl_divergence_:.3f}"
    )
    recall, k = _recall(source.X, tsne.embedding_, options)
    say(f"Recall: {recall:.3f} (the share of each row's {k} nearest that stay so)")
    if options.supervision:
        say(
            "The labels shaped this map, so it is no evidence that their groups differ."
        )
    return tsne


def placed(
    source: Source, options: Namespace, is_table: bool, say: Say
) -> tuple[Source, Any]:
    """The source with a column of novelty, and its places in the earlier map."""
    assert source.earlier
    X, Y, labels = source.earlier
    if options.supervision and labels is None:
        raise ValueError(_NO_LABELS)
    if options.n_components not in (TSNE().n_components, Y.shape[1]):
        raise ValueError(f"{options.onto} has {Y.shape[1]} axes. Drop --n-components.")
    options = Namespace(**vars(options) | {"n_components": Y.shape[1]})
    # Only a new fit can tell how well a map under these flags should keep neighbours.
    tsne = _fitted(X, labels, options, is_table)
    found, expected = (_recall(X, Z, options)[0] for Z in (Y, tsne.embedding_))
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
    with start_threads(options.n_jobs) as threads:
        new = checked_queries(source.X, fitted.index.metric)
        places, novelty = fitted.place(new, threads), 1 - fitted.score(new, threads)
    say(
        f"Placed {len(places):,} rows among the {len(Y):,} of {options.onto}. "
        f"{(novelty > _NOVEL).mean():.0%} have a novelty above {_NOVEL}, as "
        f"{1 - _NOVEL:.0%} of familiar rows do."
    )
    name = unused_name("novelty", {*source.shown, *(f.name for f in source.written)})
    novelty = novelty.round(4)
    source = source._replace(
        written=[*source.written, Field(name, novelty, texts_of, is_added=True)],
        shown=source.shown | {name: novelty},
    )
    if source.labels is None:
        source = source._replace(color=name, labels=novelty)
    return source, places
