"""Typicality is a calibrated p-value, and rejection follows from it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import mahalanobis
from sklearn.datasets import load_iris
from support import draw, random_classes

from bayesproj import BayesProjection, BayesSelector, load
from bayesproj.model.novelty.scorer import misfit
from bayesproj.model.novelty.survival import SurvivalFunction
from bayesproj.model.step import Warp

VERSION_1 = Path(__file__).parent / "fixtures" / "model-v1.json"


def fit(X, y, k=1, **arguments):
    estimator = BayesProjection(k, criterion="bhattacharyya", pooling=1, ridge=0.01, refinement=0)
    return estimator.fit(X, y, **arguments).model_


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def two_classes(noise):
    y = np.arange(len(noise)) % 2
    noise[:, 0] += 4 * y
    return noise, y


@pytest.mark.parametrize(
    ("n_rows", "n_features", "freedom"), [(2000, 5, 100), (2000, 5, 3), (400, 1000, 100)]
)
def test_genuine_rows_have_uniform_p_values_and_keep_their_labels(rng, n_rows, n_features, freedom):
    X, y = two_classes(rng.standard_t(freedom, (n_rows + 2000, n_features)))
    model, new = fit(X[:n_rows], y[:n_rows]), X[n_rows:]
    assert stats.kstest(model.typicality(new), "uniform").statistic < 0.12
    assert 0.02 < (model.decide(new, reject=0.05).codes == 2).mean() < 0.08
    assert (model.decide(new).codes == 2).mean() < 0.005


@pytest.mark.parametrize(("trained", "applied"), [(0, 0.4), (0.4, 0)])
def test_the_share_of_missing_cells_hardly_moves_the_share_of_atypical_rows(rng, trained, applied):
    X, y = rng.normal(size=(3000, 12)) + rng.normal(size=(3000, 1)), np.arange(3000) % 2
    X[:, 0] += y
    X[rng.random(X.shape) < np.repeat([trained, applied], 1500)[:, None]] = np.nan
    assert 0.02 < (fit(X[:1500], y[:1500]).typicality(X[1500:]) < 0.05).mean() < 0.125


def test_whole_groups_calibrate_it_for_new_groups(rng):
    sources, y = two_classes(rng.normal(size=(1060, 20)))
    groups = np.r_[np.repeat(np.arange(60), 10), 60:1060]
    X = sources[groups] + 0.1 * rng.normal(size=(1600, 20))
    shares = [
        (fit(X[:600], y[groups[:600]], groups=given).typicality(X[600:]) < 0.05).mean()
        for given in (groups[:600], None)
    ]
    assert shares[0] < 0.1 < 0.3 < shares[1]


def test_rejection_by_level_does_not_fall_on_a_small_class(rng):
    y = np.repeat([0, 1, 1], [1500, 40, 1000])
    X = rng.normal(size=(len(y), 40)) + 3 * y[:, None]
    assert (fit(X[:1540], y[:1540]).typicality(X[1540:]) < 0.05).mean() < 0.12


@pytest.mark.parametrize("n_features", [6, 300])
def test_it_sees_what_the_axes_leave_out(rng, n_features):
    X, y = two_classes(rng.normal(size=(400, 1)) + 0.05 * rng.normal(size=(400, n_features)))
    model, moves = fit(X, y), rng.normal(size=(50, n_features))
    axis = model.components_[0] / np.linalg.norm(model.components_)
    junk = X[:50] + moves - np.outer(moves @ axis, axis)
    assert_allclose(model.transform(junk), model.transform(X[:50]), atol=1e-8)
    assert (model.decide(junk).codes == 2).mean() > 0.85
    assert_array_equal(model.decide(junk, reject=None).codes, model.predict_codes(X[:50]))
    parts = misfit(model, junk)
    assert np.median(parts.residual / parts.on_axes) > 5
    assert_allclose(parts.typicality, model.typicality(junk))


def test_the_parts_of_a_misfit_add_up_when_only_some_features_are_warped(rng):
    X, y = rng.normal(size=(200, 5)), np.arange(200) % 2
    model = fit(X, y).with_first_member(warp=Warp(np.array([1, 3]), np.zeros(2), np.ones(2)))
    parts = misfit(model, X)
    whole = model.novelty.ellipsoids.distances(X).min(axis=0)
    assert_allclose(parts.on_axes**2 + parts.residual**2, whole)


@pytest.mark.parametrize("k", [1, 3])
def test_the_empty_space_between_far_classes_is_rejected_but_a_missing_cell_is_not(rng, k):
    X, y = rng.normal(size=(600, 3)), np.arange(600) % 2
    X[:, 0] += 60 * y
    model = fit(X, y, k)
    codes = model.decide([[30, 0, 0], [np.nan, 0, 0], [np.nan] * 3, [-1e6, 1e6, 1e6]]).codes
    assert codes[1] < 2
    assert codes[[0, 2, 3]].tolist() == [2, 3, 2]


def test_a_row_that_is_far_out_in_any_one_feature_is_gross(rng):
    X, y = two_classes(rng.normal(size=(600, 1)) + 0.1 * rng.normal(size=(600, 24)))
    assert (fit(X, y).decide(X[0] + 4 * np.eye(24)[1:]).codes == 2).all()


def test_an_outlier_makes_its_row_atypical_and_a_code_for_missing_does_not():
    X, y = load_iris(return_X_y=True)
    rows = [[5.0, 3400, 1.5, 0.2], [5.0, -9999, 1.5, 0.2]]
    decisions = fit(X, y, 2).decide(rows, typicality=True)
    assert decisions.codes.tolist() == [0, 0]
    assert decisions.typicality[0] < 1e-6 < 0.5 < decisions.typicality[1]


def test_a_rare_flag_is_not_gross(rng):
    X, y = two_classes(np.c_[rng.normal(size=(4000, 4)), rng.random((4000, 3)) < 0.003])
    assert (fit(X[:2000], y[:2000]).decide(X[2000:]).codes == 2).mean() < 0.005


@pytest.mark.parametrize("estimator", [BayesProjection(1), BayesSelector(1)])
def test_coarse_rows_are_typical_of_themselves(rng, estimator):
    y = np.arange(400) % 2
    X = np.c_[y, rng.random(400) < 0.5]
    assert estimator.fit(X, y).typicality(X).min() > 0.05


def test_an_unseen_level_is_not_gross(rng):
    X, y = two_classes(rng.normal(size=(2000, 1)))
    frame = pd.DataFrame({"size": X[:, 0], "site": rng.choice(["north", "south"], 2000)})
    assert (fit(frame, y).decide(frame.assign(site="west")).codes == 2).mean() < 0.005


def test_units_and_the_order_of_columns_change_nothing(rng):
    X, y = draw(random_classes(0), 300)
    changed = (X * 10.0 ** rng.integers(-8, 8, 5) + [0, 0, 1e4, 0, 0] * X.std(axis=0))[:, ::-1]
    assert_allclose(fit(changed, y).typicality(changed), fit(X, y).typicality(X), atol=1e-3)


def test_a_selection_judges_its_own_columns_alone():
    X, y = load_iris(return_X_y=True)
    selector = BayesSelector(2).fit(X, y)
    others = np.where(selector.support_, X, 1e6)
    assert_array_equal(selector.typicality(others), selector.typicality(X))
    assert_array_equal(selector.model_.narrowed().typicality(X[:, 2:]), selector.typicality(X))


def test_a_class_with_no_prior_vouches_for_no_row():
    X, y = load_iris(return_X_y=True)
    model = fit(X, y, 2).with_priors([0, 0.5, 0.5]).model
    assert model.typicality(X[y == 0]).max() < 0.01


def test_a_version_1_model_measures_on_its_axes_against_a_chi_square():
    model, X = load(VERSION_1), load_iris().data
    gaussians = zip(model.gaussians.means, np.linalg.inv(model.gaussians.covariances), strict=True)
    distances = [[mahalanobis(z, *pair) for z in model.transform(X)] for pair in gaussians]
    expected = stats.chi2.sf(np.min(distances, axis=0) ** 2, model.n_components_)
    assert_allclose(model.typicality(X), expected, rtol=1e-3)
    assert model.decide(np.r_[X[:1], 10 * X[:1]]).codes.tolist() == [0, 3]


@pytest.mark.parametrize("freedom", [1, 2, 40, 900])
def test_the_chi_square_is_scipys(freedom):
    levels = np.array([0.9, 0.5, 0.01, 1e-9])
    found = SurvivalFunction.chi_square(freedom).p_values(stats.chi2.isf(levels, freedom))
    assert_allclose(found, levels, rtol=1e-3)


def test_p_values_count_ties_and_go_on_falling_beyond_the_farthest_row():
    calibration = SurvivalFunction.of_held_out(np.repeat([1.0, 4.0], [69, 30]), np.ones(99))
    p_values = calibration.p_values(np.array([0, 1, 4, 4.1, 5, np.inf]))
    assert_allclose(p_values[:3], [1, 0.99, 0.3], atol=0.02)
    assert 0.01 > p_values[3] > p_values[4] > p_values[5] == 0


def test_typicality_by_class_is_uniform_for_the_own_class_and_small_for_a_far_one(rng):
    y = np.arange(3000) % 3
    X = rng.normal(size=(3000, 4)) * (1 + y[:, None]) + np.outer([0, 1, 30], [1, 1, 0, 0])[y]
    p_values = fit(X[:1500], y[:1500]).typicality(X[1500:], by_class=True)
    for code in range(3):
        assert stats.kstest(p_values[y[1500:] == code, code], "uniform").statistic < 0.1
    assert p_values[y[1500:] == 2, :2].max() < 1e-3 < np.median(p_values[y[1500:] == 0, 1])


@pytest.mark.parametrize("level", [0, 0.95, "all", np.nan])
def test_a_level_that_is_no_small_share_is_refused(level):
    with pytest.raises(ValueError, match="rejection level"):
        load(VERSION_1).decide([[5, 3, 1, 0]], reject=level)
