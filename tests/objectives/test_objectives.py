import numpy as np
import pytest
from scipy.spatial.distance import pdist

from jitsne import TSNE, metrics
from jitsne._objectives import (
    Objective,
    ObjectiveSettings,
    RepulsionSettings,
    choose_formula,
    fitting_objective,
)
from jitsne._objectives.exact import ExactCrossEntropy, ExactKLDivergence
from jitsne._optimize.phase import FINE_SPACING, Phase, Thrift
from jitsne._runtime.threads import SERIAL, Backlog

from .. import naive
from ..affinities.test_joint import affinities_of
from ..support import assert_separates, clusters

X = clusters(300)[0]
P = naive.joint(X, 10, 31)
PLAIN = Phase(1, 1.0, 0.0)


def map_of(dimensions, seed=0):
    return np.random.default_rng(seed).normal(0, 3, (300, dimensions)).astype("f4")


@pytest.mark.parametrize(
    ("dimensions", "dof"), [(1, 1), (2, 1), (3, 2), (2, 0.5), (2, 0.7), (2, 5)]
)
@pytest.mark.parametrize("name", ["kl", "bce"])
def test_the_tree_at_angle_zero_equals_the_exact_path(name, dimensions, dof):
    affinities, Y = affinities_of(X, 10, 31), map_of(dimensions)
    settings = ObjectiveSettings(name, dof, 3e4, RepulsionSettings("barnes_hut", 0.0))
    fast = fitting_objective(affinities, settings, SERIAL)
    kind = ExactKLDivergence if name == "kl" else ExactCrossEntropy
    exact = Objective([kind(choose_formula(name, dof, 3e4), P, SERIAL)])
    for phase in (PLAIN, PLAIN._replace(exaggeration=4)):
        found, wanted = fast.evaluate(Y, phase), exact.evaluate(Y, phase)
        assert naive.relative_error(found.slope.gradient, wanted.slope.gradient) < 1e-4
        assert found.loss() == pytest.approx(wanted.loss(), rel=1e-5)


def test_a_fine_phase_halves_the_error_of_the_mesh():
    affinities, Y = affinities_of(X, 10, 31), map_of(2)
    settings = ObjectiveSettings("kl", 1, repulsion=RepulsionSettings("fft"))
    mesh = fitting_objective(affinities, settings, SERIAL)
    exact = ExactKLDivergence(choose_formula("kl", 1, 1), P, SERIAL)
    wanted = exact.forces(Y.astype(float))[0]
    coarse, fine = (
        naive.relative_error(mesh.evaluate(Y, phase).slope.gradient, wanted)
        for phase in (PLAIN, PLAIN._replace(spacing=FINE_SPACING))
    )
    assert fine < coarse / 2


def test_reused_forces_are_refreshed_on_time_and_the_loss_is_never_stale():
    objective = fitting_objective(
        affinities_of(X, 10, 31), ObjectiveSettings("kl", 1), SERIAL
    )
    exact = ExactKLDivergence(choose_formula("kl", 1, 1), P, SERIAL)
    phase, is_exact = PLAIN._replace(reuse=2, thrift=Thrift(0.25, 1.0, 2)), []
    Y, backlog = map_of(2), Backlog(SERIAL)
    for step in range(6):
        Y[:] = map_of(2, seed=step)
        (gradient, _), loss = objective(Y, phase, backlog)
        backlog.flush()
        wanted = exact.forces(Y.astype(float))[0]
        is_exact.append(naive.relative_error(gradient, wanted) < 1e-3)
        assert loss() == pytest.approx(naive.kl(P, Y), rel=1e-5)
    assert is_exact == [True, False, False, False, True, False]


@pytest.mark.heavy
def test_bce_keeps_the_neighbours_and_compactness_tightens_clusters(digits, digits_fit):
    X, labels = digits

    def tightness(Y):
        return (
            np.median([pdist(Y[labels == c]).mean() for c in range(10)])
            / pdist(Y).mean()
        )

    loose = TSNE(objective="bce", random_state=0).fit(X)
    tight = TSNE(objective="bce", compactness=1, random_state=0).fit_transform(X)
    recall = metrics.neighbor_recall(X, loose.embedding_)
    assert recall >= 0.9 * metrics.neighbor_recall(X, digits_fit.embedding_)
    assert tightness(tight) < 0.8 * tightness(loose.embedding_)


@pytest.mark.parametrize("objective", ["kl", "bce", "sne"])
def test_loss_is_the_objective_and_kl_divergence_stays_a_kl(objective):
    X, labels = clusters(90)
    tsne = TSNE(perplexity=10, method="exact", objective=objective).fit(X)
    Y, P = tsne.embedding_, naive.joint(X, 10)
    wanted = {
        "kl": lambda: naive.kl(P, Y),
        "bce": lambda: naive.cross_entropy(P, Y, z_bar=90**1.3),
        "sne": lambda: naive.sne(naive.conditional(X, 10), Y),
    }[objective]()
    assert tsne.loss_ == pytest.approx(wanted, rel=1e-3)
    assert tsne.kl_divergence_ == pytest.approx(naive.kl(P, Y), rel=1e-3)
    assert_separates(Y, labels, X)


def test_sne_crowds_what_the_t_distribution_keeps_apart(digits):
    X = digits[0][:400]
    sne, tsne = (
        TSNE(method="exact", objective=name, max_iter=300).fit_transform(X)
        for name in ("sne", "kl")
    )
    assert 0.45 < naive.recall(X, sne).mean() < naive.recall(X, tsne).mean() - 0.05


@pytest.mark.parametrize("method", ["barnes_hut", "fft", "auto"])
@pytest.mark.heavy
def test_bce_separates_on_the_fast_paths(method):
    X, labels = clusters(6000)
    Y = TSNE(objective="bce", method=method, random_state=0).fit_transform(X)
    assert_separates(Y, labels, rows=X)


@pytest.mark.heavy
def test_the_loss_at_a_check_of_many_rows_is_near_the_precise_one():
    tsne = TSNE(max_iter=250, random_state=0, warm_start=True).fit(clusters(40_000)[0])
    P = tsne._kept.affinities
    objective = fitting_objective(P, ObjectiveSettings("kl", 1), SERIAL)
    rough = objective.evaluate(tsne.embedding_[P.order], PLAIN).loss()
    assert 0 < abs(rough - tsne.kl_divergence_) < 0.02
