import numpy as np
import pytest

from jitsne._affinities import AffinitySettings
from jitsne._input import checked_input
from jitsne._neighbors import Distinct
from jitsne._objectives import ObjectiveSettings, fitting_objective
from jitsne._objectives.terms import Objective, Term
from jitsne._optimize.phase import Phase
from jitsne._optimize.steps import Slope
from jitsne._pipeline import Run, find_affinities
from jitsne._runtime.threads import SERIAL, Backlog

from ..support import clusters


class Bowl(Term):
    def __init__(self, stiffness, period=1):
        self._stiffness, self._period = stiffness, period

    def slope(self, points, phase):
        return Slope(self._stiffness * points, np.full(len(points), self._stiffness))

    def loss(self, points):
        return self._stiffness * (points**2).sum() / 2

    def period(self, phase):
        return self._period


def test_each_term_is_refreshed_at_its_period_and_at_a_new_phase():
    objective = Objective([Bowl(100, period=4), Bowl(10, period=2), Bowl(1)], 0.25)
    first, second, gradients = Phase(6, 1.0, 0.0), Phase(2, 1.0, 0.0), []
    points, backlog = np.empty((1, 1), np.float32), Backlog(SERIAL)
    for place, phase in enumerate([first] * 6 + [second] * 2, start=1):
        points[:] = place
        (gradient, stiffness), loss = objective(points, phase, backlog)
        gradients.append(gradient.item())
        assert stiffness.item() == 111
        assert loss() == pytest.approx(111 * place**2 / 2 + 0.25)
    # Each digit is the place at which one term was last summed.
    assert gradients == [111, 112, 133, 134, 555, 556, 777, 778]


@pytest.mark.parametrize("is_exact", [False, True])
def test_an_added_term_joins_the_gradient_and_the_loss_on_every_path(is_exact):
    data = checked_input(clusters(60)[0])
    settings = AffinitySettings.of(Distinct.whole(data), 5, "exact", is_exact)
    P = find_affinities(data, settings, 0, Run(SERIAL))
    Y = np.float32(data.values[:, :2])
    plain, summed = (
        fitting_objective(P, ObjectiveSettings("kl", 1), SERIAL, added).evaluate(
            Y, Phase(1, 1, 0)
        )
        for added in ([], [Bowl(0.01)])
    )
    np.testing.assert_allclose(
        summed.slope.gradient - plain.slope.gradient, 0.01 * Y, atol=1e-6
    )
    assert summed.loss() - plain.loss() == pytest.approx(0.005 * (Y**2).sum(), 1e-5)
