"""The classifier of wide tables: its shortcut is exact, and its own figures are honest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold

from bayesproj import BayesClassifier
from bayesproj.projection.penalised import _RIDGES, _ridge_path
from bayesproj.validation.splits import Split


def wide(shift, n_rows=60, n_classes=3, seed=0):
    """300 features, of which each class shifts its own ten."""
    y = np.arange(n_rows) % n_classes
    X = np.random.default_rng(seed).normal(size=(n_rows, 300))
    return X + shift * (np.arange(300) // 10 == y[:, None]), y


def test_held_out_predictions_are_those_of_refitted_ridges():
    rng = np.random.default_rng(0)
    X, targets = (part - part.mean(axis=0) for part in np.hsplit(rng.normal(size=(20, 42)), [40]))
    split = Split(np.arange(12), np.array([19, 14, 15]))  # some rows are on neither side
    coefficients, held_out = _ridge_path(X, targets, [split])
    for at in (0, 4, -1):
        ridge = Ridge(_RIDGES[at] * (X**2).sum() / len(X))
        assert_allclose(coefficients[at] @ X, ridge.fit(X, targets).coef_, atol=1e-8)
        expected = ridge.fit(X[:12], targets[:12]).predict(X[split.test]) - targets[:12].mean(0)
        assert_allclose(held_out[at, split.test], expected, atol=1e-7)


def test_its_error_and_its_confidence_are_those_of_new_rows():
    model, (new, truth) = BayesClassifier().fit(*wide(1.1, 120)), wide(1.1, 3000, seed=1)
    accuracy = model.score(new, truth)
    assert model.model_.record.start == "penalised" and accuracy > 0.85
    assert model.held_out_error_ == pytest.approx(1 - accuracy, abs=0.06)
    assert model.predict_proba(new).max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


def test_one_telling_feature_is_found_in_any_units():
    (X, y), (new, truth) = wide(0, 40, 2), wide(0, 200, 2, seed=1)
    X[:, 5], new[:, 5] = X[:, 5] + 6 * y, new[:, 5] + 6 * truth
    units = 10.0 ** np.random.default_rng(0).uniform(-6, 6, 300)
    assert BayesClassifier().fit(X * units, y).score(new * units, truth) > 0.97


def test_classes_that_differ_only_in_spread_still_get_the_search():
    (X, y), (new, truth) = wide(0, 100, 2), wide(0, 400, 2, seed=1)
    X[y == 1, :3] *= 8
    new[truth == 1, :3] *= 8
    assert BayesClassifier().fit(X, y).score(new, truth) > 0.9


def test_repeats_of_a_specimen_do_not_flatter_it():
    specimens = np.arange(60) // 3
    X, y = wide(0, 20)[0][specimens] + 0.1 * wide(0, seed=1)[0], specimens % 2
    splits = list(GroupKFold(5).split(X, y, specimens))
    assert BayesClassifier().fit(X, y, groups=specimens).held_out_error_ > 0.25
    assert BayesClassifier(cv=splits).fit(X, y).held_out_error_ > 0.25


def test_a_class_of_one_row_and_one_of_no_prior_are_allowed_for():
    X, y = wide(2)
    y[0], X[0, 200:] = 3, X[0, 200:] + 2
    with pytest.warns(UserWarning, match="3"):
        model = BayesClassifier(priors=[0.4, 0, 0.4, 0.2]).fit(X, y)
    assert set(model.predict(X)) == {0, 2, 3}
