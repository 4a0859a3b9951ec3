import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._optimize.phase import Reuse
from jitsne._optimize.schedules import ScheduleSettings, plan

FAST = ScheduleSettings(True, 600.0, 12.0, 1.0, 1000, 300, 1e-7, True)


def phases_for(n, resume=False, **changes):
    return plan(FAST._replace(**changes), np.zeros((n, 1), np.float32), resume)


def lengths(phases):
    return [phase.iterations for phase in phases]


def test_the_classic_schedule_is_scikit_learns():
    early, late = phases_for(300, fast=False)
    assert early[:5] == (250, 600, 0.5, 12, True)
    assert late[:5] == (750, 600, 0.8, 1, False)
    assert {(phase.growth, phase.reuse) for phase in (early, late)} == {(None, Reuse())}


def test_the_fast_schedule_eases_the_exaggeration_and_then_grows_the_map():
    phases = phases_for(4096)
    assert lengths(phases) == [240, 70, 70, 70, 450, 60, 40]
    factors = [phase.exaggeration for phase in phases]
    np.testing.assert_allclose(factors, [12, 4, 2, 1.4, 1, 1, 1], rtol=0.02)
    np.testing.assert_allclose([p.learning_rate * p.exaggeration for p in phases], 600)
    assert [phase for phase in phases if phase.growth] == [phases[4]]
    assert (1 + phases[4].growth.rate) ** 450 == pytest.approx(4096 ** (1 / 8))
    assert {phase.reuse for phase in phases} == {Reuse()}


@pytest.mark.parametrize(("is_soft", "lag"), [(True, 2), (False, 1)])
def test_large_input_reuses_its_slow_forces(is_soft, lag):
    phases = phases_for(20_000, has_soft_repulsion=is_soft)
    assert sum(lengths(phases)) == 333
    wanted = [(2, 0)] * 4 + [(lag, 8), (lag, 4), (1, 4)]
    assert [phase.reuse for phase in phases] == wanted


@pytest.mark.parametrize(
    ("n", "iterations", "exaggeration", "momentum"),
    [
        (100_000, 80, 12, 0.8),
        (1_000_000, 213, 27, 0.9111),
        (10_000_000, 346, 60.75, 0.9605),
    ],
)
def test_only_the_early_phase_lengthens_above_100_000_rows(
    n, iterations, exaggeration, momentum
):
    early, *others = phases_for(n)
    assert early.iterations == iterations
    assert early.exaggeration == pytest.approx(exaggeration)
    assert early.momentum == pytest.approx(momentum, abs=1e-4)
    assert early.learning_rate == pytest.approx(600 / exaggeration)
    assert lengths(others) == lengths(phases_for(20_000)[1:])


@given(st.floats(0.4, 6.7), st.integers(250, 5000), st.booleans())
def test_no_plan_exceeds_max_iter_and_a_resumed_one_has_no_early_phase(
    log_n, max_iter, fast
):
    fresh, resumed = (
        phases_for(int(10**log_n), resume, max_iter=max_iter, fast=fast)
        for resume in (False, True)
    )
    assert 233 <= sum(lengths(fresh)) == sum(lengths(resumed)) <= max_iter
    assert {(p.is_early, p.exaggeration, p.prepare) for p in resumed} == {
        (False, 1, None)
    }


def test_patience_judges_only_phases_without_exaggeration():
    assert [phase.patience for phase in phases_for(300)] == [np.inf] * 4 + [300] * 3
    assert {phase.patience for phase in phases_for(300, exaggeration=2)} == {np.inf}
