"""The ways through a fit, each at a size where it takes over."""

from typing import NamedTuple

import numpy as np

from jitsne import TSNE

from ..support import assert_separates, clusters


class Path(NamedTuple):
    n: int
    options: dict

    def clusters(self, n_features=8):
        return clusters(self.n, n_features)

    def estimator(self, **options):
        shared = {"perplexity": 10, "max_iter": 250, "random_state": 0}
        return TSNE(**shared | self.options | options)

    def fit(self, X, **options):
        tsne = self.estimator(**options).fit(X)
        assert np.isfinite(tsne.embedding_).all()
        assert 0 <= tsne.kl_divergence_ < 20
        return tsne

    def map(self, X, **options):
        return self.fit(X, **options).embedding_

    def assert_separates(self, X, labels, rows=None, **options):
        assert_separates(self.map(X, **options), labels, X if rows is None else rows)


PATHS = {
    "exact": Path(150, {"method": "exact"}),
    "pairs": Path(600, {}),
    "classic": Path(600, {"schedule": "classic", "max_iter": 400}),
    "tree": Path(1200, {"method": "barnes_hut"}),
    "mesh": Path(1200, {"method": "fft"}),
    "cells": Path(21_000, {}),
}
