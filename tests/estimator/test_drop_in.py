"""scikit-learn's own tests and checks, with our class in the place of theirs."""

import inspect
from functools import cache

import pytest
import sklearn
from sklearn import manifold
from sklearn.datasets import load_digits
from sklearn.manifold.tests import test_t_sne as their_tests
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from jitsne import TSNE

from .. import naive
from ..support import clusters

# These reach its private functions or attributes, or don't use the class.
NOT_OF_THE_PUBLIC_CLASS = (
    "test_answer_gradient",
    "test_barnes_hut_angle",
    "test_bh_match_exact",
    "test_binary",
    "test_gradient",
    "test_n_iter_without_progress",
    "test_skip_num_points_gradient",
    "test_trustworthiness",
)
IS_OLDEST = sklearn.__version__.startswith("1.6.")
if IS_OLDEST:
    # Later versions dropped n_iter, changed this message and lifted this refusal, and
    # we follow those.
    NOT_OF_THE_PUBLIC_CLASS += (
        "test_tnse_n_iter",
        "test_tsne_perplexity_validation",
        "test_pca_initialization_not_compatible_with_sparse_input",
    )
BORROWED = {
    name: test
    for name, test in vars(their_tests).items()
    if name.startswith("test_") and not name.startswith(NOT_OF_THE_PUBLIC_CLASS)
}
globals().update(BORROWED)


@pytest.fixture(autouse=True)
def _our_class(monkeypatch):
    monkeypatch.setattr(their_tests, "TSNE", TSNE)


def test_all_the_public_tests_are_borrowed():
    assert len(BORROWED) >= 28 - IS_OLDEST  # Its test of n_iter is left out.


@parametrize_with_checks([TSNE(perplexity=2, max_iter=250)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.skipif(IS_OLDEST, reason="Its signature still has n_iter.")
def test_the_first_parameters_are_theirs_in_name_order_and_default():
    def described(estimator):
        parameters = inspect.signature(estimator).parameters.values()
        return [(p.name, p.kind, p.name == "method" or p.default) for p in parameters]

    assert described(TSNE)[:15] == described(manifold.TSNE)


@cache
def their_map(dimensions):
    # Their threads would spin against the tests that run beside this one.
    with threadpool_limits(1):
        tsne = manifold.TSNE(dimensions, random_state=0)
        return tsne.fit_transform(load_digits().data[:500])


@pytest.mark.parametrize("options", [{}, {"schedule": "classic"}, {"n_components": 3}])
def test_the_map_is_no_worse_than_theirs(digits, options):
    X, dimensions = digits[0][:500], options.get("n_components", 2)
    ours = TSNE(random_state=0, **options).fit_transform(X)
    theirs = their_map(dimensions)
    P, dof = naive.joint(X, 30, 91), dimensions - 1
    assert naive.kl(P, ours, dof) < 1.03 * naive.kl(P, theirs, dof)
    assert naive.recall(X, ours).mean() > naive.recall(X, theirs).mean() - 0.015


def test_the_classic_schedule_is_as_good_on_the_mesh_as_on_the_tree():
    X, options = clusters(6000)[0], {"learning_rate": 200, "perplexity": 10}
    mesh, tree = (
        TSNE(method=method, random_state=0, max_iter=500, **options).fit(X)
        for method in ("fft", "barnes_hut")
    )
    assert mesh.kl_divergence_ < 1.01 * tree.kl_divergence_
