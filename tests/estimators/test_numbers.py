"""Numbers that break other tools, under default settings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from support import draw, random_classes

from bayesproj import BayesProjection, ClassStatistics, GaussianClasses, bhattacharyya_bound

X, Y = load_iris(return_X_y=True)


def fit(X, y, k=2, **options):
    return BayesProjection(k, **options).fit(X, y)


@pytest.fixture(scope="module")
def plain():
    return fit(X, Y)


@pytest.mark.parametrize("changed", [X / 100, X * [1e-8, 1e8, -1, 1e3], X + 1e9])
def test_units_change_nothing(changed, plain):
    model = fit(changed, Y)
    assert_array_equal(model.predict(changed), plain.predict(X))
    assert_allclose(model.transform(changed), plain.transform(X), atol=0.02)


@pytest.mark.parametrize("mixture", [[0, 0, 0, 0], [0, 0, 1, 0], [1, 0, 0, -2], [-1, -1, -1, -1]])
def test_a_redundant_column_costs_no_accuracy(mixture):
    rows, y = draw(random_classes(0, 3, 4), 5_000)
    without, beside = (
        fit(features[:300], y[:300]).score(features[300:], y[300:])
        for features in (rows, np.column_stack([rows, rows @ mixture]))
    )
    assert beside == pytest.approx(without, abs=0.005)


@pytest.mark.parametrize("k", [1, "auto"])
def test_a_feature_constant_within_each_class_separates_perfectly(k):
    noise = np.random.default_rng(0).normal(size=(300, 4))
    rows = np.column_stack([noise, np.tile(Y, 2)])
    assert fit(rows[:150], Y, k).score(rows[150:], Y) == 1
    assert fit(rows[:150, 4:], Y, k).score(rows[150:, 4:], Y) == 1


@pytest.mark.parametrize("flat", ["line", "feature"])
def test_a_singular_class_is_still_predicted(flat):
    rows = X.copy()
    if flat == "line":
        rows[Y == 1] = X[Y == 1].mean(axis=0) + np.outer(np.linspace(-0.3, 0.3, 50), [1, 1, 1, 0.5])
    else:
        rows[Y == 1, 3] = 1.3
    model = fit(rows, Y, 4)
    assert np.isfinite(model.predict_proba(X)).all()
    assert (model.predict(rows)[Y == 1] == 1).mean() > 0.9


@pytest.mark.parametrize(("sizes", "n_features"), [((10, 300, 300), 200), ((10, 10, 10), 1841)])
def test_every_class_is_kept_when_rows_are_few(sizes, n_features):
    rng = np.random.default_rng(0)
    y = np.repeat(range(3), sizes)
    train, test = rng.normal(size=(3, n_features))[y] + rng.normal(size=(2, len(y), n_features))
    assert_array_equal(fit(train, y).predict(test), y)


def test_a_class_of_one_row_borrows_the_pooled_covariance():
    rows, y = np.vstack([X, [9, 9, 9, 9]]), np.append(Y.astype(str), "rare")
    with pytest.warns(UserWarning, match="'rare' has one row"):
        model = fit(rows, y)
    assert model.predict([[9.1, 8.9, 9, 9]]) == ["rare"]


@pytest.mark.parametrize(
    ("dtype", "offset"), [(np.uint8, 170), (np.uint16, 3000), (np.int16, 3000), (np.float32, 9999)]
)
def test_narrow_types_give_what_float64_gives(dtype, offset):
    rows = (X * 10 + offset).astype(dtype)
    wide = rows.astype(np.float64)
    assert_allclose(fit(rows, Y).predict_proba(rows), fit(wide, Y).predict_proba(wide), atol=1e-9)


def test_two_hundred_bands_give_the_same_finite_answers_in_any_unit():
    rows, y = draw(random_classes(0, 2, 200, gap=0.1), 1500)
    bounds = []
    for unit in (300, 0.01):
        statistics = ClassStatistics.from_data(rows * unit, y)
        bounds.append(
            bhattacharyya_bound(GaussianClasses(statistics.means, statistics.covariances))
        )
        assert np.isfinite(fit(rows * unit, y).predict_proba(rows * unit)).all()
    assert bounds[0] > 0
    assert np.log(bounds[0]) == pytest.approx(np.log(bounds[1]))


def test_priors_may_be_rounded_or_zero_but_not_negative():
    assert_allclose(fit(X, Y, priors=[0.333] * 3).priors_, 1 / 3)
    assert set(fit(X, Y, priors=[0.5, 0, 0.5]).predict(X)) == {0, 2}
    assert set(fit(X, Y, priors=[0, 1, 0]).predict(X)) == {1}
    with pytest.raises(ValueError, match="negative"):
        fit(X, Y, priors=[0.6, 0.6, -0.2])


def test_two_classes_can_have_two_axes_and_are_classified_on_them():
    model = fit(X[50:], Y[50:])
    unseen = np.linalg.svd(model.components_)[2][2:].sum(axis=0)
    assert model.transform(X).shape == (150, 2)
    assert_allclose(model.predict_proba(X + unseen), model.predict_proba(X), atol=1e-8)


def test_the_same_fit_twice_gives_the_same_axes(plain):
    assert_array_equal(fit(X, Y).components_, plain.components_)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "NA"],
        [True, False, False],
        [0, -3, 70_000],
        [5, 2**40, 43],
        np.array(["x", "y", "z"], object),
    ],
)
def test_labels_come_back_as_given(labels):
    y = np.array(labels)[Y]
    predicted = fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.95


@pytest.mark.parametrize("value", [np.inf, -np.inf, -1e308, np.ma.masked])
def test_a_value_that_is_no_measurement_is_a_gap(value, plain):
    rows, gap = np.ma.array(X, copy=True), X.copy()
    rows[60, 2], gap[60, 2] = value, np.nan
    assert_array_equal(plain.predict_proba(rows), plain.predict_proba(gap))
    assert_array_equal(fit(rows, Y).predict(gap), fit(gap, Y).predict(gap))
    assert plain.predict(gap)[60] == Y[60]


def test_a_model_fitted_without_rows_refuses_gaps_by_column():
    model = BayesProjection(2).fit_statistics(ClassStatistics.from_data(X, Y))
    with pytest.raises(ValueError, match="column 2 holds NaN or infinity"):
        model.predict([[5, 3, np.nan, 1]])
    with pytest.raises(ValueError, match="nodata"):
        model.predict_proba([[5, 3, -1e308, 1]])
    assert model.model_.decide([[5, 3, np.nan, 1], X[0]]).codes.tolist() == [4, 0]


@pytest.mark.parametrize(
    ("rows", "y", "k", "message"),
    [
        (X[:50], Y[:50], 1, "1 class"),
        (X[:0], Y[:0], 1, "0 sample"),
        (np.column_stack([X, X]), Y, 5, "span only 4 dimensions"),
        (np.ones_like(X), Y, 1, "every feature is constant"),
        (X, X[:, 0], 1, "continuous"),
        (X, np.arange(150), 1, "ID column"),
    ],
)
def test_what_cannot_be_learnt_is_refused(rows, y, k, message):
    with pytest.raises(ValueError, match=message):
        fit(rows, y, k)


def test_priors_in_a_series_go_by_label():
    priors = pd.Series({2: 0.7, 0: 0.2, 1: 0.1})
    assert_allclose(fit(X, Y, priors=priors).priors_, [0.2, 0.1, 0.7])


@pytest.mark.parametrize(
    ("rows", "y", "message"),
    [
        (X, [np.nan, *map(str, Y[1:])], "missing values"),
        (pd.DataFrame(X, columns=list("abcd")).assign(day=pd.Timestamp(0)), Y, "column 'day'"),
        (X * 1e-200, Y, "too small to square"),
    ],
)
def test_what_would_be_misread_is_refused(rows, y, message):
    with pytest.raises(ValueError, match=message):
        fit(rows, y)
