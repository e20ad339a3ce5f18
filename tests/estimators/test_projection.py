"""BayesProjection as a scikit-learn estimator, and as the papers' method."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import ROOT, draw, random_classes, shared_table
from threadpoolctl import threadpool_info

from bayesproj import (
    BayesClassifier,
    BayesProjection,
    ClassStatistics,
    GaussianClasses,
    bayes_error,
    best_projection,
    perturbation_projection,
)

PLAIN = {"pooling": 0, "ridge": 0, "refinement": 0}


@parametrize_with_checks([BayesClassifier(), BayesProjection()])
def test_common_checks(estimator, check):
    check(estimator)


def test_weights_equal_repeated_rows_with_tuning_off():
    X, y = draw(random_classes(0), 150)
    weights = np.random.default_rng(0).integers(0, 4, 150)
    model = BayesProjection(2, pooling=3, ridge=0.1, refinement=5)
    weighted = model.fit(X, y, sample_weight=weights).predict_proba(X)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    assert_allclose(weighted, repeated, atol=1e-3)


def test_it_works_in_a_grid_search_over_a_pipeline():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(BayesProjection(), LogisticRegression())
    search = GridSearchCV(pipeline, {"bayesprojection__n_components": [1, 2]}, cv=3).fit(X, y)
    assert search.best_params_ == {"bayesprojection__n_components": 2}
    assert search.best_score_ > 0.93


def test_data_frames_keep_their_names_and_index():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.index += 100
    model = BayesProjection(2).set_output(transform="pandas").fit(X, y)
    axes = model.transform(X)
    assert list(axes.columns) == ["bayesprojection0", "bayesprojection1"]
    assert axes.index.equals(X.index)
    assert list(model.feature_names_in_) == list(X.columns)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[X.columns[::-1]])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def sample_classes(X, y):
    statistics = ClassStatistics.from_data(X, y)
    return GaussianClasses(statistics.means, statistics.covariances, statistics.counts / len(y))


def test_unreduced_and_unshrunk_it_is_the_quadratic_classifier():
    X, y = draw(random_classes(1), 400)
    logs = [
        np.log(np.mean(y == c))
        + multivariate_normal(X[y == c].mean(axis=0), np.cov(X[y == c].T)).logpdf(X)
        for c in range(3)
    ]
    model = BayesProjection(5, **PLAIN).fit(X, y)
    assert_allclose(model.predict_proba(X), softmax(logs, axis=0).T, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "solve"),
    [
        ({}, best_projection),
        ({"criterion": "bhattacharyya"}, lambda c, k: best_projection(c, k, "bhattacharyya")),
        ({"solver": "perturbation"}, perturbation_projection),
    ],
)
@pytest.mark.parametrize("k", [1, 2])
def test_with_shrinkage_and_refinement_off_it_is_the_papers_method(k, options, solve):
    X, y = draw(random_classes(2, 2, 6, gap=0.4), 500)
    model = BayesProjection(k, **options, **PLAIN).fit(X, y)
    classes = sample_classes(X, y)
    expected = solve(classes, k).components
    assert subspace_angles(model.components_.T, expected.T).max() < 1e-3
    assert model.bayes_error_ == pytest.approx(bayes_error(classes, expected).value, rel=1e-4)


def test_the_perturbation_solver_names_the_one_for_more_classes():
    with pytest.raises(ValueError, match='solver="auto"'):
        BayesProjection(1, solver="perturbation").fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ({"n_components": 36, **PLAIN}, 0.1515, 0.1525),
        ({"n_components": 1}, 0, 0.28),
        ({"n_components": 2}, 0, 0.175),
    ],
)
def test_landsats_published_split(options, low, high):
    X = pd.read_csv(ROOT / "examples" / "landsat.csv")
    y = X.pop("class")
    model = BayesProjection(**options).fit(X[:4435], y[:4435])
    assert low <= 1 - model.score(X[4435:], y[4435:]) <= high


def test_vowel_gives_qdas_error():
    X, y, X_test, y_test = shared_table("vowel")
    error = 1 - BayesProjection(10, **PLAIN).fit(X, y).score(X_test, y_test)
    assert error == pytest.approx(0.528, abs=5e-4)


def test_new_priors_follow_bayes_rule_without_a_refit():
    X, y = draw(random_classes(3), 300)
    model = BayesProjection(2, **PLAIN).fit(X, y)
    axes, old, before = model.components_, model.priors_, model.predict_proba(X)
    new = np.array([0.7, 0.2, 0.1])
    assert model.set_priors({2: 0.1, 0: 0.7, 1: 0.2}) == pytest.approx(abs(new - old).sum())
    odds = before * new / old
    assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1, keepdims=True), atol=1e-12)
    assert_array_equal(model.components_, axes)


def test_fits_in_several_threads_agree_and_leave_blas_alone():
    X, y = load_iris(return_X_y=True)
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: BayesProjection(2).fit(X, y), range(4)))
    assert threadpool_info() == before
    assert all(np.array_equal(model.components_, models[0].components_) for model in models)


@pytest.mark.parametrize(
    "options",
    [{"n_components": 0}, {"n_components": 1.5}, {"ridge": -1}, {"criterion": "lda"}, {"cv": 1}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        BayesProjection(**options).fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("dtype", [object, np.dtypes.StringDType(), np.uint8, float, str])
def test_score_takes_the_labels_that_fit_took(dtype):
    X, y = load_iris(return_X_y=True)
    model = BayesProjection(1, **PLAIN).fit(X, y.astype(dtype))
    right = BayesProjection(1, **PLAIN).fit(X, y).predict(X) == y
    assert model.score(X, y.astype(dtype)) == right.mean()
    assert model.score(X, y.astype(dtype), y) == np.average(right, weights=y)


def test_score_refuses_text_for_numbers():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="text and the other numbers"):
        BayesProjection(1, **PLAIN).fit(X, y).score(X, y.astype(str))


def test_too_many_rows_and_features_together_are_refused_by_that_limit():
    X = np.broadcast_to(np.float32(0), (8200, 8200))
    with pytest.raises(ValueError, match=r"8,200 rows and 8,200 features.*8,192"):
        BayesProjection().fit(X, np.arange(8200) % 2)
