import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jitsne import TSNE, _pipeline, metrics

from .. import naive
from ..support import (
    assert_loses_less_than_pca,
    assert_separates,
    clusters,
    moved,
    seeds,
)

X, LABELS = clusters(300)


def fit(X=X, **options):
    return TSNE(**{"random_state": 0, "max_iter": 300} | options).fit(X)


@settings(max_examples=20)
@given(
    seed=seeds,
    n=st.integers(30, 150),
    dimensions=st.integers(1, 3),
    method=st.sampled_from(["auto", "barnes_hut", "exact"]),
    schedule=st.sampled_from(["fast", "classic"]),
)
def test_a_fit_lowers_the_kl_and_reports_it(seed, n, dimensions, method, schedule):
    rows = clusters(n, seed=seed)[0]
    options = {"n_components": dimensions, "method": method, "schedule": schedule}
    tsne = fit(rows, perplexity=7, max_iter=500, **options)
    P = naive.joint(rows, 7, None if method == "exact" else 22)
    kl = naive.kl(P, tsne.embedding_, max(dimensions - 1, 1))
    assert tsne.kl_divergence_ == pytest.approx(kl, abs=1e-4)
    assert kl < 0.9 * naive.kl(P, np.zeros((n, 1)))


def test_the_kl_of_an_early_end_has_no_exaggeration():
    tsne = fit(schedule="classic", max_iter=250)
    wanted = naive.kl(naive.joint(X, 30, 91), tsne.embedding_)
    assert (tsne.n_iter_, tsne.kl_divergence_) == (249, pytest.approx(wanted, rel=1e-4))


def test_a_learning_rate_selects_the_classic_schedule():
    classic = fit(schedule="classic")
    assert (classic.learning_rate_, fit().learning_rate_) == (50, 300 / 4)
    np.testing.assert_array_equal(fit(learning_rate=50).embedding_, classic.embedding_)


def test_large_input_runs_a_tenth_of_max_iter_and_more_buys_a_better_map():
    rows = clusters(16_000)[0]
    usual, longer = (fit(rows, max_iter=count) for count in (1000, 2000))
    assert (usual.n_iter_ + 1, longer.n_iter_ + 1) == pytest.approx(
        (100, 200), rel=0.05
    )
    assert longer.kl_divergence_ < usual.kl_divergence_


def without_progress(schedule):
    """For X[:30]. The classic fit jitters, and the fast one stays at rest."""
    options = {"schedule": schedule, "perplexity": 5, "max_iter": 3000}
    if schedule == "classic":
        return options | {"learning_rate": 1e5}
    return options | {"learning_rate": 1e-30, "init": fit(X[:30], **options).embedding_}


@pytest.mark.parametrize("schedule", ["fast", "classic"])
def test_the_stopping_parameters_end_a_fit(schedule):
    assert fit(schedule=schedule, max_iter=3000, min_grad_norm=10).n_iter_ < 400
    patient = fit(
        X[:30],
        min_grad_norm=0,
        n_iter_without_progress=3000,
        **without_progress(schedule),
    )
    hasty = patient.get_params() | {"n_iter_without_progress": -1}
    assert fit(X[:30], **hasty).n_iter_ < patient.n_iter_


@pytest.mark.parametrize("schedule", ["fast", "classic"])
def test_the_small_gradient_of_a_collapsed_map_does_not_end_the_fit(schedule):
    rows = np.random.default_rng(0).normal(size=(1500, 10))
    usual, hasty = (
        TSNE(schedule=schedule, min_grad_norm=norm, random_state=0).fit(rows)
        for norm in (1e-7, 1e-4)
    )
    assert hasty.kl_divergence_ < 1.02 * usual.kl_divergence_


def test_another_angle_selects_the_tree():
    tree = fit(method="barnes_hut", angle=0.4).embedding_
    np.testing.assert_array_equal(fit(angle=0.4).embedding_, tree)
    assert not np.array_equal(fit().embedding_, tree)


def test_a_wider_angle_strays_further_from_the_sum_over_all_pairs():
    # From a finished map the fits follow one path, but for the tree's error.
    finished = fit(init=fit().embedding_, max_iter=3000).embedding_
    options = {"init": finished, "learning_rate": 1, "max_iter": 250}
    wanted = fit(**options).embedding_
    narrow, wide = (
        naive.relative_error(fit(angle=angle, **options).embedding_, wanted)
        for angle in (0.2, 0.8)
    )
    assert narrow < wide / 2


@pytest.mark.parametrize("schedule", ["fast", "classic"])
def test_patience_alone_decides_when_a_fit_without_progress_ends(schedule):
    options = without_progress(schedule) | {"min_grad_norm": 0}
    hasty, patient, endless = (
        fit(X[:30], n_iter_without_progress=count, **options).n_iter_
        for count in (0, 3000, 10**6)
    )
    assert hasty < patient == endless


def test_the_seed_decides_a_random_start():
    first, again, other = (
        fit(init="random", random_state=seed).embedding_
        for seed in (1, np.random.RandomState(1), 2)
    )
    np.testing.assert_array_equal(first, again)
    assert moved(first, other) > 0.1
    assert moved(first, fit(random_state=1).embedding_) > 0.1


@pytest.mark.parametrize(
    ("metric", "arguments"),
    [("cosine", {}), ("cityblock", {}), ("minkowski", {"p": 4})],
)
def test_the_affinities_are_those_of_the_metric(metric, arguments):
    tsne = fit(X[:120], perplexity=7, metric=metric, metric_params=arguments)
    P = naive.joint(X[:120], 7, 22, metric=metric, **arguments)
    assert tsne.kl_divergence_ == pytest.approx(naive.kl(P, tsne.embedding_), abs=1e-4)


def test_the_exact_path_maps_to_many_dimensions():
    assert_separates(
        fit(X[:120], n_components=5, method="exact").embedding_,
        LABELS[:120],
        X[:120],
        beats=assert_loses_less_than_pca,
    )


def test_a_list_of_perplexities_averages_their_affinities():
    tsne = fit(perplexity=[5, 20])
    P = (naive.joint(X, 5, 61) + naive.joint(X, 20, 61)) / 2
    assert tsne.kl_divergence_ == pytest.approx(naive.kl(P, tsne.embedding_), rel=1e-4)


@pytest.mark.parametrize(("n", "perplexity"), [(2, 1), (3, 1), (31, 10), (300, 30)])
def test_the_automatic_perplexity_suits_any_size(n, perplexity):
    found, wanted = (fit(X[:n], perplexity=value) for value in ("auto", perplexity))
    np.testing.assert_array_equal(found.embedding_, wanted.embedding_)


@pytest.mark.parametrize("option", [{"exaggeration": 4}, {"dof": 0.4}], ids=str)
def test_exaggeration_and_heavy_tails_tighten_clusters(option, digits):
    rows, labels = digits[0][:600], digits[1][:600]

    def looseness(Y):
        within = [np.median(pdist(Y[labels == label])) for label in range(10)]
        return np.median(within) / np.median(pdist(Y))

    tight, usual = fit(rows, max_iter=1000, **option), fit(rows, max_iter=1000)
    assert looseness(tight.embedding_) < 0.9 * looseness(usual.embedding_)
    wanted = metrics.kl_divergence(rows, tight.embedding_, dof=option.get("dof"))
    assert tight.kl_divergence_ == pytest.approx(wanted, rel=1e-3)


def test_a_pipeline_gives_a_frame_with_the_rows_index():
    frame = pd.DataFrame(X, index=np.arange(300) + 7).rename(columns="x{}".format)
    pipeline = make_pipeline(StandardScaler(), TSNE(max_iter=250))
    mapped = pipeline.set_output(transform="pandas").fit_transform(frame)
    assert list(mapped.columns) == ["tsne0", "tsne1"]
    assert mapped.index.equals(frame.index)
    assert list(pipeline[-1].feature_names_in_) == list(frame.columns)
    pd.testing.assert_frame_equal(pipeline.transform(frame[:5]), mapped[:5])


@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize("stage", ["draft_map", "drain_to_affinities", "optimise"])
def test_a_fit_that_fails_after_any_stage_leaves_the_last_one_whole(
    stage, warm_start, monkeypatch
):
    tsne = fit(pd.DataFrame(X).add_prefix("x"), warm_start=warm_start)
    before, work = joblib.hash(tsne), getattr(_pipeline, stage)

    def work_and_fail(*arguments):
        work(*arguments)
        raise MemoryError

    monkeypatch.setattr(_pipeline, stage, work_and_fail)
    with pytest.raises(MemoryError, match="Lower the perplexity"):
        tsne.fit(X[:, :3])
    assert joblib.hash(tsne) == before


def test_the_tree_runs_as_long_whether_method_or_angle_chose_it():
    X = np.random.default_rng(0).normal(size=(1600, 3))
    by_angle = TSNE(angle=0.8).fit(X)
    assert by_angle.n_iter_ == TSNE(angle=0.8, method="barnes_hut").fit(X).n_iter_
