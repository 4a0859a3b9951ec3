import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._optimize.phase import Reuse
from jitsne._optimize.schedules import ScheduleSettings
from jitsne._optimize.starts import Start, plan

FAST = ScheduleSettings(True, 600.0, 12.0, 1.0, 1000, 300, 1e-7, True, 30.0)


def phases_for(n, resume=False, **changes):
    return plan(
        FAST._replace(**changes),
        np.zeros((n, 1), np.float32),
        Start.RESUMED if resume else Start.FRESH,
    )


def lengths(phases):
    return [phase.iterations for phase in phases]


def test_the_classic_schedule_is_scikit_learns():
    early, late = phases_for(300, fast=False)
    assert early[:5] == (250, 600, 0.5, 12, True)
    assert late[:5] == (750, 600, 0.8, 1, False)
    assert {(phase.growth, phase.reuse) for phase in (early, late)} == {(None, Reuse())}


def test_the_fast_schedule_eases_the_exaggeration_and_then_grows_the_map():
    phases = phases_for(256)
    assert lengths(phases) == [70, *[46] * 6, 554, 60, 40]
    factors = [phase.exaggeration for phase in phases]
    np.testing.assert_allclose(factors, [*np.geomspace(12, 1, 8), 1, 1])
    rates = [phase.learning_rate * phase.exaggeration for phase in phases]
    np.testing.assert_allclose(rates, [*[600] * 7, 750, 600, 600])
    assert [phase for phase in phases if phase.growth] == [phases[7]]
    assert (1 + phases[7].growth.rate) ** 554 == pytest.approx(2**3**0.3, rel=1e-3)
    assert {phase.reuse for phase in phases} == {Reuse()}


@pytest.mark.parametrize(
    ("changes", "lag"),
    [({}, 2), ({"has_soft_repulsion": False}, 1), ({"perplexity": 5}, 1)],
)
def test_large_input_reuses_its_slow_forces(changes, lag):
    phases = phases_for(20_000, **changes)
    assert sum(lengths(phases)) == 333
    wanted = [(2, 16), *[(2, 10)] * 6, (lag, 8), (lag, 4), (1, 4)]
    assert [phase.reuse for phase in phases] == wanted


def test_more_rows_never_mean_less_work():
    sizes = np.geomspace(500, 100_000, 60).astype(int)
    iterations = np.array([sum(lengths(phases_for(n))) for n in sizes])
    assert (np.diff(iterations) <= 0).all()
    assert (np.diff(iterations * sizes) > 0).all()
    assert sum(lengths(phases_for(2000, sums_all_pairs=True))) == 650


@pytest.mark.parametrize(
    ("n", "perplexity", "last"),
    [(10_000, 30, 1), (10_000, 5, 0.85), (10_000, 2, 0.85), (2000, 5, 1)],
)
def test_only_a_large_map_of_low_perplexity_settles_loosely(n, perplexity, last):
    phases = phases_for(n, perplexity=perplexity)
    assert [phase.exaggeration for phase in phases[-3:]] == [1, last, last]


@pytest.mark.parametrize(
    ("n", "iterations", "exaggeration", "momentum"),
    [
        (100_000, 53, 12, 0.5),
        (1_000_000, 102, 27, 0.8519),
        (10_000_000, 152, 60.75, 0.9561),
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
    assert [phase.patience for phase in phases_for(300)] == [np.inf] * 7 + [300] * 3
    assert {phase.patience for phase in phases_for(300, exaggeration=2)} == {np.inf}
