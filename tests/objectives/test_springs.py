import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import procrustes
from scipy.stats import ortho_group

from jitsne._affinities import AffinitySettings
from jitsne._input import checked_input
from jitsne._neighbors import Distinct
from jitsne._objectives import (
    Objective,
    ObjectiveSettings,
    RepulsionSettings,
    fitting_objective,
)
from jitsne._objectives.springs import ProcrustesSprings, Springs
from jitsne._optimize.phase import FINE_SPACING, Phase
from jitsne._pipeline import Run, find_affinities
from jitsne._runtime.threads import SERIAL

from .. import naive
from ..support import clusters, seeds

LATE = Phase(1, 0.0, 0.0, spacing=FINE_SPACING)


def gradient_of(term, Y, phase=LATE):
    return Objective([term]).evaluate(Y, phase).slope.gradient


@given(seeds, st.integers(2, 12), st.integers(1, 10))
def test_springs_follow_their_formula_and_its_finite_differences(seed, n, dimensions):
    rng = np.random.default_rng(seed)
    Y, targets = rng.standard_normal((2, n, dimensions), np.float32)
    stiffness = rng.random(n, np.float32)
    springs = Springs(targets, stiffness)
    wanted = (stiffness[:, None] * (Y - targets) ** 2).sum() / 2
    assert springs.loss(Y) == pytest.approx(wanted, rel=1e-5)
    slopes = naive.finite_differences(springs.loss, Y)
    np.testing.assert_allclose(gradient_of(springs, Y), slopes, atol=1e-5)


@given(seeds, st.integers(1, 5), st.sampled_from([0.5, 5.0, 100.0]))
def test_the_pull_to_an_layout_is_the_slope_of_its_loss(seed, dimensions, scale):
    layout, noise = np.random.default_rng(seed).normal(size=(2, 20, dimensions))
    Y, springs = (
        np.float32(scale * (layout + 0.5 * noise + 3)),
        ProcrustesSprings(layout, 2),
    )
    slopes = naive.finite_differences(springs.loss, Y, step=1e-3 * scale)
    assert naive.relative_error(gradient_of(springs, Y), slopes) < 0.01


@given(seeds)
def test_an_layout_ignores_the_place_size_and_turn_of_a_large_map(seed):
    layout, noise = np.random.default_rng(seed).normal(size=(2, 50, 3))
    Y = (layout + noise) @ ortho_group.rvs(3, random_state=seed) * 1000 + 500
    correlation = np.sqrt(1 - procrustes(layout, Y)[2])
    found = ProcrustesSprings(layout, 1).loss(np.float32(Y))
    assert found == pytest.approx(1 - correlation, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "method"),
    [(name, "exact") for name in ("kl", "bce", "sne")]
    + [(name, way) for name in ("kl", "bce") for way in ("auto", "barnes_hut", "fft")],
)
def test_both_kinds_join_every_objective_and_repulsion(name, method):
    data, rng = checked_input(clusters(30)[0]), np.random.default_rng(0)
    settings = AffinitySettings.of(Distinct.whole(data), 5, "exact", method == "exact")
    P = find_affinities(data, settings, 0, Run(SERIAL))
    Y, targets = rng.standard_normal((2, 30, 2), np.float32)
    terms = [ProcrustesSprings(targets, 5)], [Springs(targets, np.full(30, 0.02, "f"))]
    chosen = ObjectiveSettings(name, 1.0, 1000.0, RepulsionSettings(method, 0.0))
    objective = fitting_objective(P, chosen, SERIAL, *terms)
    slopes = naive.finite_differences(lambda y: objective.loss(np.float32(y)), Y, 0.01)
    assert (
        naive.relative_error(objective.evaluate(Y, LATE).slope.gradient, slopes) < 0.01
    )


def test_a_pinned_point_feels_no_force_of_any_term():
    Y, stiffness = np.ones((2, 2), np.float32), np.float32([np.inf, 0])
    terms = [Springs(0 * Y, np.ones(2, np.float32)), Springs(Y, stiffness)]
    assert Objective(terms).evaluate(Y, LATE).slope.gradient.tolist() == [
        [0, 0],
        [1, 1],
    ]
