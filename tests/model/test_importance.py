"""Importance finds the columns that a model uses, however it uses them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import sqrtm
from sklearn.feature_selection import SelectFromModel

from bayesproj import BayesClassifier, BayesProjection, BayesSelector, load

PLAIN = {"pooling": 0, "ridge": 0, "refinement": 0}
Y = np.arange(400) % 2


def noise(n_columns, n_rows=400):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def test_a_linear_rule_gets_the_squared_correlation_adjusted_scores_in_any_units(tmp_path):
    X = (noise(4) @ np.tri(4) + np.outer(Y, [2, 0, 1, 0])) * [1, 1e4, 1e-3, 7]
    BayesProjection(1, **PLAIN).fit(X, Y).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    scores = sqrtm(np.corrcoef(X.T)) @ (model.components_[0] * X.std(axis=0))
    assert_allclose(model.feature_importances_, scores**2 / (scores @ scores), atol=1e-6)


def test_columns_that_matter_only_together_are_found():
    X = noise(6)
    y = X[:, 1] * X[:, 4] > 0
    shares = BayesClassifier().fit(X, y).feature_importances_[[1, 4]]
    assert shares.min() > 0.2 and shares.sum() > 0.9


def test_copies_of_a_column_share_its_importance():
    X = noise(3) + np.outer(Y, [2, 2, 0])
    shares = BayesProjection(1).fit(X[:, [0, 0, 1, 2]], Y).feature_importances_
    assert shares[0] == pytest.approx(shares[1]) and shares[3] < 0.01 < 0.2 < shares[0] < shares[2]


def test_select_from_model_keeps_the_telling_columns_of_a_wide_table():
    X, telling = noise(1000, 50), np.arange(0, 1000, 100)
    X[:, telling] += 2.5 * Y[:50, None]
    kept = SelectFromModel(BayesClassifier(), max_features=10).fit(X, Y[:50])
    assert_array_equal(kept.get_support(indices=True), telling)


def test_a_peak_stands_out_of_strongly_correlated_spectra():
    grid = np.linspace(0, 1, 200)
    X = noise(5, 80) @ np.cos(np.outer(np.arange(5), np.pi * grid)) + 0.02 * noise(200, 80)[::-1]
    X[:, 120:130] += 0.1 * Y[:80, None]
    shares = BayesClassifier(preprocess=None).fit(X, Y[:80]).feature_importances_
    assert set(np.argsort(-shares)[:10]) == set(range(120, 130))


def test_a_selection_gives_nothing_to_the_columns_that_it_leaves_out():
    shares = BayesSelector(2).fit(noise(4) + np.outer(Y, [0, 1, 0, 2]), Y).feature_importances_
    assert shares[0] == shares[2] == 0 < shares[1] < shares[3]


def test_the_additive_members_thresholds_and_categories_count():
    X = pd.DataFrame(noise(4)).add_prefix("x").assign(kind=pd.Categorical(np.arange(400) % 5))
    model = BayesClassifier().fit(X, (np.sin(4 * X["x1"]) > 0) & (X["kind"] != 2))
    assert model.model_.ensemble.members[-1].kind == "additive"
    shares = model.feature_importances_
    assert shares[1] > shares[4] > 3 * shares[[0, 2, 3]].max() and shares.sum() == pytest.approx(1)
