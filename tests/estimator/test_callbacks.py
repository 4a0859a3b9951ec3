"""Callbacks. scikit-learn's own tests cover `verbose`."""

import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from jitsne import TSNE

from .. import naive
from ..support import clusters

pytest.importorskip("sklearn.callback")

X = clusters(200)[0]


class Recorder:
    def __init__(self, stop_at=None, every=20):
        self.seen, self._stop_at, self._every = [], stop_at, every

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if context.task_name != "iteration":
            return False
        now = fitted_estimator
        if now.n_iter_ % self._every == 0:
            assert now.kl_divergence_ == now.loss_
            self.seen.append((now.n_iter_, now.loss_, now.embedding_))
        return now.n_iter_ == self._stop_at


def test_a_callback_sees_the_iteration_the_loss_and_the_map():
    recorder, P = Recorder(), naive.joint(X, 30, 91)
    TSNE(max_iter=250).set_callbacks(recorder).fit(X)
    assert [iteration for iteration, _, _ in recorder.seen] == list(range(0, 250, 20))
    for _, loss, Y in recorder.seen:
        assert loss == pytest.approx(naive.kl(P, Y), rel=1e-4)


def test_a_callback_can_stop_the_fit():
    recorder = Recorder(stop_at=40)
    tsne = TSNE().set_callbacks(recorder)
    make_pipeline(tsne).fit(X)
    assert tsne.n_iter_ == tsne.loss_curve_[-1, 0] == 40
    np.testing.assert_array_equal(tsne.embedding_, recorder.seen[-1][2])


def test_watching_changes_no_map():
    rows, options = clusters(5500)[0], {"perplexity": 5, "max_iter": 250}
    watched = TSNE(random_state=0, verbose=2, **options).set_callbacks(Recorder())
    wanted = TSNE(random_state=0, **options).fit_transform(rows)
    np.testing.assert_array_equal(watched.fit_transform(rows), wanted)


class Failing(Recorder):
    def __init__(self, moment):
        self._moment = moment

    def _reach(self, moment):
        if moment == self._moment:
            raise OSError("disk full")

    def setup(self, estimator, context):
        self._reach("setup")

    def teardown(self, estimator, context):
        self._reach("teardown")

    def on_fit_task_end(self, estimator, context):
        self._reach(context.task_name)


@pytest.mark.parametrize("moment", ["setup", "iteration", "fit", "teardown"])
def test_a_callback_that_raises_leaves_the_estimator_as_it_was(moment):
    tsne = TSNE(max_iter=250).fit(X[:100, :4]).set_callbacks(Failing(moment))
    before = joblib.hash(tsne)
    with pytest.raises(OSError, match="disk full"):
        tsne.fit(X)
    assert joblib.hash(tsne) == before


def test_callbacks_are_stored_as_given_and_survive_cloning():
    stored = pickle.dumps(TSNE().set_callbacks(Recorder(stop_at=40)))
    assert b"sklearn" not in stored
    assert b"_Wrapped" not in stored
    assert clone(pickle.loads(stored)).fit(X).n_iter_ == 40
