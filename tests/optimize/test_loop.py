import numpy as np
import pytest

from jitsne._optimize.loop import Evaluation, optimize
from jitsne._optimize.phase import Phase
from jitsne._optimize.steps import MAX_STEP, Slope
from jitsne._runtime.threads import SERIAL

TARGET = np.random.default_rng(0).normal(size=(30, 2)).astype(np.float32)
STIFFNESS = np.linspace(1, 9, 30, dtype=np.float32)


def bowl(points, phase, backlog):
    backlog.flush()
    gap = points - TARGET
    return Evaluation(
        Slope(gap, STIFFNESS), lambda: float(((points - TARGET) ** 2).sum() / 2)
    )


def test_steps_follow_the_rule_of_momentum_and_gains():
    points = np.zeros_like(TARGET)
    optimize(bowl, points, [Phase(12, 0.3, 0.5)], SERIAL)
    wanted, velocity, gains = np.zeros((30, 2)), np.zeros((30, 2)), np.ones((30, 2))
    for _ in range(12):
        gradient = wanted - TARGET
        gains = np.where(velocity * gradient < 0, gains + 0.2, gains * 0.8)
        velocity = 0.5 * velocity - 0.3 * gains * gradient
        wanted += velocity
    np.testing.assert_allclose(points, wanted, atol=1e-5)


@pytest.mark.parametrize("lookahead", [0, 0.5])
def test_the_fast_schedules_steps_are_divided_by_each_points_stiffness(lookahead):
    points = np.zeros_like(TARGET)
    rule = {"by_stiffness": True, "lookahead": lookahead, "least_stiffness": 15}
    optimize(bowl, points, [Phase(12, 0.3, 0.5, **rule)], SERIAL)
    wanted, velocity = np.zeros((2, 30, 2))
    for _ in range(12):
        change = -0.5 * velocity - 0.3 * (wanted - TARGET) / (STIFFNESS[:, None] + 0.5)
        velocity += change
        wanted += velocity + lookahead * change
    np.testing.assert_allclose(points, wanted, atol=1e-5)


def test_no_learning_rate_throws_a_point_beyond_the_longest_step():
    points = np.zeros_like(TARGET)
    optimize(bowl, points, [Phase(1, 1e300, 0.5)], SERIAL)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), MAX_STEP, rtol=1e-5)


@pytest.mark.parametrize(
    ("start", "growth", "grows"),
    [(0.1, 0.01, True), (2.0, 0.01, False), (0.1, 0.0, False)],
)
def test_the_map_grows_only_in_such_a_phase_and_while_the_loss_gains(
    start, growth, grows
):
    points = TARGET * np.float32(start)
    optimize(
        bowl,
        points,
        [Phase(11, 0.0, 0.0, growth=growth, by_stiffness=True)],
        SERIAL,
    )
    np.testing.assert_allclose(points, TARGET * start * 1.01 ** (11 * grows), rtol=1e-5)


@pytest.mark.parametrize(
    ("phase", "iterations"),
    [
        (Phase(400, 0.3, 0.5, min_gradient_norm=1e-3), 50),
        (Phase(400, 0.0, 0.5, patience=60), 150),
        (Phase(400, 0.0, 0.5), 400),
    ],
)
def test_stopping_is_checked_every_fifty_iterations(phase, iterations):
    assert (
        optimize(bowl, np.zeros_like(TARGET), [phase], SERIAL).iterations == iterations
    )


def test_the_loss_curve_has_each_check_and_the_ends_of_the_early_and_the_late_phases():
    losses = []

    def observe(state):
        losses.append(float(((state.points - TARGET) ** 2).sum() / 2))

    phases = [Phase(n, 1e-4, 0.5, is_early=n > 30) for n in (35, 35, 20, 20)]
    curve = optimize(bowl, np.zeros_like(TARGET), phases, SERIAL, observe).loss_curve
    assert curve == tuple((at, losses[at]) for at in (49, 69, 99, 109))
    assert optimize(bowl, np.zeros_like(TARGET), phases, SERIAL).loss_curve == curve


def test_an_observer_that_need_not_see_all_sees_the_checks_and_the_ends():
    seen, phases = [], [Phase(n, 1e-4, 0.5, is_early=n > 30) for n in (35, 35, 20, 20)]

    def observe(state):
        seen.append(state.iteration)

    optimize(bowl, np.zeros_like(TARGET), phases, SERIAL, observe, observes_all=False)
    assert seen == [49, 69, 99, 109]


def test_watching_changes_no_stop_after_a_phase_without_a_check():
    phases = [Phase(n, 0.3, 0.5, min_gradient_norm=1e-3) for n in (60, 10, 30)]
    phases[1] = phases[1]._replace(prepare=lambda points: None)
    unwatched, watched = (
        optimize(bowl, np.zeros_like(TARGET), phases, SERIAL, observe)
        for observe in (None, lambda state: False)
    )
    assert unwatched == watched
