"""Each stage of the fit, on classes whose shape calls for it and on those that don't."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.datasets import load_wine, make_moons
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from support import draw, random_classes

from bayesproj import BayesClassifier, BayesProjection, bayes_error
from bayesproj.projection.problem import fit_warp
from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.search.descent import adam
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow import fitting


def fitted_and_error(estimator, X, y, n_rows):
    model = estimator.fit(X[:n_rows], y[:n_rows]).model_
    return model, np.mean(model.predict(X[n_rows:]) != y[n_rows:])


@pytest.mark.parametrize("n_rows", [300, 3_000])
def test_gaussian_classes_keep_one_gaussian_each_and_near_their_bayes_error(n_rows):
    truth = random_classes(0, 3, 5, gap=0.6)
    model, error = fitted_and_error(BayesClassifier(), *draw(truth, 23_000), n_rows)
    assert len(model.gaussians.means) == 3
    assert model.warp is None
    assert error < bayes_error(truth).value + 0.5 / n_rows**0.5


def test_curved_classes_get_subclasses_even_from_few_rows():
    model, error = fitted_and_error(
        BayesClassifier(), *make_moons(3_300, noise=0.2, random_state=1), 300
    )
    assert model.record.n_subclasses > 1
    assert error < 0.05  # one Gaussian each makes 0.13


def test_training_moves_a_boundary_that_the_moments_misplace():
    rng, y = np.random.default_rng(0), np.arange(12_000) % 2
    X = np.c_[np.where(y, rng.exponential(5, len(y)), -rng.exponential(1, len(y)))]
    X = np.c_[X, rng.normal(size=len(y))]
    trained, error = fitted_and_error(BayesClassifier(n_subclasses=1, warp=False), X, y, 2_000)
    assert trained.record.training_steps > 0
    assert error < fitted_and_error(BayesProjection(2), X, y, 2_000)[1] / 2


def test_the_warp_undoes_an_exponential_and_leaves_a_gaussian_alone():
    rng, y = np.random.default_rng(1), np.arange(900) % 3
    Z = rng.normal(size=(900, 3)) + 0.7 * y[:, None]
    X = np.c_[np.exp(Z[:, 0]), Z[:, 1], -np.exp(Z[:, 2])]
    warp = fit_warp(Rows.checked(X, y))
    assert warp.columns.tolist() == [0, 2]
    assert min(abs(np.corrcoef(warp(X)[:, j], Z[:, j])[0, 1]) for j in range(3)) > 0.99
    grid = np.linspace(-1e3, 1e3, 999)[:, None] * np.ones(3)
    assert (np.diff(warp(grid), axis=0) > 0).all()


def test_skewed_features_come_near_the_error_of_their_logarithms():
    truth = random_classes(2, 3, 8, gap=0.5)
    Z, y = draw(truth, 12_000)
    model, error = fitted_and_error(BayesClassifier(), np.exp(1.5 * Z), y, 2_000)
    assert model.warp is not None
    assert error < bayes_error(truth).value + 0.025


def test_features_that_differ_only_in_spread_are_found_among_hundreds():
    y = np.arange(4_600) % 2
    X = np.random.default_rng(3).normal(size=(4_600, 400))
    X[y == 1, 100:124] *= 1.6
    naive = 1 - GaussianNB().fit(X[:600], y[:600]).score(X[600:], y[600:])
    assert fitted_and_error(BayesClassifier(), X, y, 600)[1] < naive


def test_a_rare_class_far_from_the_rest_keeps_its_axis():
    rng = np.random.default_rng(4)
    y = np.repeat([0, 1, 2], [15_000, 15_000, 30])
    means = np.array([[0, 0, 0, 0], [1.5, 0, 0, 0], [0, 0, 9, 0]])
    model = BayesProjection().fit(means[y] + rng.normal(size=(len(y), 4)), y)
    assert (model.predict(means[2] + rng.normal(size=(300, 4))) == 2).mean() > 0.97


def test_the_axis_serves_the_mistakes_that_cost_something():
    rng, y = np.random.default_rng(5), np.arange(12_000) % 3
    X = np.array([[-4, 0], [4, 0], [0, 3]])[y] + rng.normal(size=(len(y), 2))
    costs = np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0]])  # the first two may be confused freely
    model = BayesProjection(1, costs=costs).fit(X[:2_000], y[:2_000])
    mean_cost = costs[y[2_000:], model.predict(X[2_000:])].mean()
    assert mean_cost < norm.sf(1.5) + 0.01
    assert model.held_out_error_ == pytest.approx(mean_cost, abs=0.02)


def test_copies_and_uniform_weights_change_nothing():
    X, y = load_wine(return_X_y=True)
    once = BayesProjection(1).fit(X, y)
    for other in (
        BayesProjection(1).fit(np.r_[X, X], np.r_[y, y]),
        BayesProjection(1).fit(X, y, sample_weight=np.full(len(y), 1000)),
    ):
        assert other.held_out_error_ == once.held_out_error_
        assert_array_equal(other.components_, once.components_)


@pytest.mark.parametrize("settings", [Settings(2), ClassifierSettings()])
def test_a_fit_is_repeated_from_its_record(settings):
    X, y = make_moons(1_200, noise=0.25, random_state=0)
    X = np.c_[X, np.exp(np.random.default_rng(0).normal(size=(1_200, 2)))]
    summary = Summary.of(Rows.checked(X, y))
    tuned = fitting.fit(summary, settings)
    repeated = fitting.refit(summary, tuned)
    assert_allclose(repeated.components_, tuned.components_, atol=1e-9)
    assert_allclose(repeated.gaussians.covariances, tuned.gaussians.covariances, atol=1e-9)


def test_few_groups_give_the_same_model_under_any_seed_and_no_worse_than_lda():
    rng, groups = np.random.default_rng(6), np.r_[np.arange(600) // 50, 12 + np.arange(3_000)]
    y = groups % 3
    X = 2 * np.eye(6)[y] + rng.normal(size=(3_012, 6))[groups] / 2 + rng.normal(size=(3_600, 6))
    first, second = (
        BayesClassifier(random_state=seed).fit(X[:600], y[:600], groups=groups[:600])
        for seed in (0, 1)
    )
    assert_array_equal(first.predict(X), second.predict(X))
    lda = LinearDiscriminantAnalysis().fit(X[:600], y[:600])
    assert first.score(X[600:], y[600:]) > lda.score(X[600:], y[600:]) - 0.01


def test_units_change_no_label_of_a_trained_mixture():
    X, y = make_moons(4_200, noise=0.25, random_state=2)
    plain, changed = (
        BayesClassifier().fit(rows[:1_200], y[:1_200]).predict(rows)
        for rows in (X, X * [-1e6, 1e-3] + [1e3, 5])
    )
    assert np.mean(plain != changed) < 0.002


def test_adam_finds_the_bottom_of_a_noisy_bowl():
    rng, target = np.random.default_rng(0), np.array([1.0, -2.0])
    x = np.zeros(2)
    steps = adam(lambda: [1, 100] * (x - target) + rng.normal(size=2) / 10, np.full(2, 0.02), 1e-3)
    for step in islice(steps, 600):
        x -= step
    assert x == pytest.approx(target, abs=0.05)
