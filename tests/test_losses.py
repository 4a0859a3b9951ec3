import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from jitsne.losses import binary_cross_entropy as from_probabilities
from jitsne.losses import binary_cross_entropy_with_logits as from_logits
from jitsne.losses import binary_cross_entropy_with_logits_gradient as gradient

from . import naive

labels = st.sampled_from([0.0, 1.0]) | st.floats(1e-12, 1)


def test_worked_example():
    logits = -2 + np.array([1, 4])
    assert from_logits([0, 1], logits) == pytest.approx(0.220095, abs=5e-7)
    assert from_probabilities([0, 1], expit(logits)) == pytest.approx(
        0.220095, abs=5e-7
    )


@settings(max_examples=400)
@given(labels, st.floats(-700, 700) | st.sampled_from([-700.0, 700.0, 36.8, 1e-20]))
def test_logits_match_mpmath_even_where_the_loss_is_tiny(label, logit):
    with mpmath.workdps(400):
        p, y = 1 / (1 + mpmath.exp(-logit)), mpmath.mpf(label)
        wanted = -y * mpmath.log(p) - (1 - y) * mpmath.log(1 - p)
        assert abs(from_logits([label], [logit]) / wanted - 1) < 1e-14
        if label in (0, 1):
            assert abs(gradient([label], [logit])[0] / (p - y) - 1) < 1e-14


def test_weighted_probabilities_match_scikit_learn():
    y, p, weights = np.random.default_rng(0).random((3, 50))
    found = from_probabilities(pd.Series(y > 0.5), list(p), sample_weight=weights)
    assert found == pytest.approx(log_loss(y > 0.5, p, sample_weight=weights), 1e-12)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("weights", [None, [1, 0, 2], np.arange(6).reshape(3, 2)])
def test_gradient_matches_finite_differences(reduction, weights):
    y, logits = np.random.default_rng(0).random((2, 3, 2))
    options = {"sample_weight": weights, "reduction": reduction}
    slope = naive.finite_differences(
        lambda s: np.sum(from_logits(y, s, **options)), logits
    )
    np.testing.assert_allclose(gradient(y, logits, **options), slope, atol=1e-8)


def test_reductions_weigh_each_item():
    each = from_logits([0, 0.5], [0, 0], sample_weight=[1, 3], reduction="none")
    np.testing.assert_allclose(each, np.log(2) * np.array([1, 3]))
    total = from_logits([0, 0.5], [0, 0], sample_weight=[1, 3], reduction="sum")
    assert total == pytest.approx(4 * np.log(2))


def test_certain_predictions_cost_nothing_or_infinity():
    y, wanted = [0, 1, 1, 0, 0.5], [0, 0, np.inf, np.inf, np.inf]
    logits = np.array([-1, 1, -1, 1, 1]) * np.inf
    assert list(from_probabilities(y, expit(logits), reduction="none")) == wanted
    assert list(from_logits(y, logits, reduction="none")) == wanted
    assert list(gradient(y, logits, reduction="sum")) == [0, 0, -1, 1, 0.5]
    assert from_logits(y, logits, sample_weight=[1, 1, 0, 0, 0]) == 0


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        ([-1], [0.5], {}, "y_true must lie from 0 to 1"),
        ([1], [1.5], {}, "y_prob must lie from 0 to 1.*logits"),
        ([1], [np.nan], {}, "y_prob contains NaN"),
        (["yes"], [0.5], {}, "y_true must hold real numbers"),
        ([1, 0], [[0.5], [0.5]], {}, "one prediction for each label"),
        ([], [], {}, "no mean of nothing"),
        ([1], [0.5], {"sample_weight": [-1]}, "not negative"),
        ([1], [0.5], {"sample_weight": [1, 2]}, "one weight for each"),
        ([1], [0.5], {"reduction": "max"}, "reduction must be"),
    ],
)
def test_bad_input_is_a_clear_error(y, p, options, message):
    with pytest.raises(ValueError, match=message):
        from_probabilities(y, p, **options)


def test_logistic_regression_matches_scikit_learn():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(500, 3)), np.ones(500)]
    y = rng.random(500) < expit(X @ [1, -2, 0.5, 0.3])
    ours = minimize(
        lambda w: from_logits(y, X @ w),
        np.zeros(4),
        jac=lambda w: X.T @ gradient(y, X @ w),
        tol=1e-10,
    )
    theirs = LogisticRegression(C=np.inf, tol=1e-10, fit_intercept=False).fit(X, y)
    np.testing.assert_allclose(ours.x, theirs.coef_[0], atol=1e-6)
