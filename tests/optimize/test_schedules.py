"""What must hold of a schedule however it is tuned."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._optimize.continuing import StartKind, phases_for
from jitsne._optimize.fast import coarse_phases
from jitsne._optimize.schedule import Schedule

FAST = Schedule(True, 600.0, 12.0, 1.0, 1000, 300, 1e-7)


def planned(n, kind=StartKind.FRESH, **changes):
    return phases_for(FAST._replace(**changes), np.zeros((n, 1), np.float32), kind)


def total(phases):
    return sum(phase.iterations for phase in phases)


def test_the_classic_schedule_is_scikit_learns():
    early, late = planned(300, fast=False)
    assert early[:5] == (250, 600, 0.5, 12, True)
    assert late[:5] == (750, 600, 0.8, 1, False)
    assert {(p.growth, p.thrift.light, p.reuse) for p in (early, late)} == {(0, 0, 1)}


@pytest.mark.parametrize("n", [256, 20_000, 10**6])
def test_the_exaggeration_falls_before_the_map_grows_and_the_map_then_settles(n):
    phases = planned(n)
    factors = [phase.exaggeration for phase in phases]
    assert factors == sorted(factors, reverse=True)
    assert factors[0] > 2
    assert [bool(phase.growth) for phase in phases] == [True] * 7 + [False]
    assert phases[-2].exaggeration == 1
    assert phases[-1].spacing < phases[0].spacing


def test_early_exaggeration_sets_that_of_the_coarse_graphs_and_of_the_easing():
    none, usual, high = (
        [coarse_phases(s, True)[0], phases_for(s, np.zeros((9, 1)), StartKind.FRESH)[0]]
        for s in (FAST._replace(early_exaggeration=e) for e in (1, 12, 50))
    )
    for phases in zip(none, usual, high, strict=True):
        assert 1 == phases[0].exaggeration < phases[1][3] < phases[2][3]


def test_a_stiff_repulsion_is_never_reused_late():
    phases = planned(20_000, is_stiff=True)
    assert {phase.reuse for phase in phases if not phase.is_early} == {1}


def test_more_rows_never_mean_less_work():
    sizes = np.geomspace(500, 100_000, 60).astype(int)
    iterations = np.array([total(planned(n)) for n in sizes])
    assert (np.diff(iterations) <= 0).all()
    assert (np.diff(iterations * sizes) > 0).all()


@given(st.floats(0.4, 6.7), st.integers(250, 5000), st.booleans())
def test_no_plan_exceeds_max_iter_and_a_resumed_one_has_no_early_phase(
    log_n, max_iter, fast
):
    fresh, resumed = (
        planned(int(10**log_n), kind, max_iter=max_iter, fast=fast)
        for kind in (StartKind.FRESH, StartKind.RESUMED)
    )
    assert max_iter // 11 <= total(fresh) == total(resumed) <= max_iter
    assert {(p.is_early, p.prepare) for p in resumed} == {(False, None)}
    assert resumed[0].exaggeration == 1


def test_patience_judges_only_phases_without_exaggeration():
    assert {(p.is_early, p.patience) for p in planned(300)} == {(1, np.inf), (0, 300)}
    assert {phase.patience for phase in planned(300, exaggeration=2)} == {np.inf}
