"""The fitted attributes of an estimator, at the end of a fit or for its callbacks."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._fitted import FittedMap
from .._input.mapped import Seal
from .._input.rescaling import private_copy
from .._neighbors import Distinct, Neighbors
from .._pipeline import Embedding, Settings
from .._runtime.threads import Threads


class Attributes(NamedTuple):
    """All that they depend on, beside the map."""

    rows: Distinct
    settings: Settings
    has_given_edges: bool
    seal: Seal | None

    def with_own_rows(self, threads: Threads) -> "Attributes":
        """With a copy of rows that are the caller's X, unless they are in a file."""
        data, copies = self.rows
        if copies or self.seal or data.features is None:
            return self
        own = replace(data, values=private_copy(data.features, threads))
        return self._replace(rows=Distinct(own))

    def of(
        self, embedding: Embedding, short_lists: Neighbors | None = None
    ) -> dict[str, Any]:
        rows, settings, has_given_edges, seal = self
        labels = settings.reweighting.labels
        return {
            "embedding_": embedding.points,
            "n_iter_": embedding.iterations - 1,
            "kl_divergence_": embedding.kl_divergence,
            "loss_": embedding.loss,
            "loss_curve_": np.reshape(embedding.loss_curve, (-1, 2)),
            "learning_rate_": settings.schedule.learning_rate,
            "_labels": labels and tuple(labels),
            "_map": FittedMap.of_fit(
                embedding, rows, settings, short_lists, has_given_edges, seal
            ),
        }
