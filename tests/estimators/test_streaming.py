"""Batches give the model that all of the rows at once would."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold
from support import draw, random_classes

from bayesproj import BayesClassifier, BayesProjection, ClassStatistics
from bayesproj.statistics import summary
from bayesproj.workflow import fitting

X, Y = draw(random_classes(0, 4, 6), 300)


@pytest.mark.parametrize("estimator", [BayesProjection(2), BayesClassifier(cv=3)])
def test_batches_that_lack_classes_and_split_groups_give_the_model_of_fit(estimator):
    order = np.argsort(Y, kind="stable")
    rows, y, groups, weights = X[order], Y[order], np.arange(300) // 7, 1 + np.arange(300) % 3
    buffer = np.empty_like(rows)  # as a reader would reuse it
    for a, b in pairwise([0, 1, 45, 200, 300]):
        buffer[: b - a] = rows[a:b]
        estimator.partial_fit(buffer[: b - a], y[a:b], None, weights[a:b], groups[a:b])
    batched = estimator.predict_proba(X), estimator.typicality(X), estimator.held_out_error_
    estimator.fit(rows, y, weights, groups)
    assert_array_equal(batched[0], estimator.predict_proba(X))
    assert_array_equal(batched[1], estimator.typicality(X))
    assert batched[2] == estimator.held_out_error_


def test_the_sample_stays_bounded_and_is_that_of_fit(monkeypatch):
    monkeypatch.setattr(summary, "SAMPLE_ROWS", 400)
    rows, y = draw(random_classes(0, 4, 6), 5000)
    model = BayesProjection(2, refinement=0)
    for batch in np.array_split(np.arange(5000), 9):
        model.partial_fit(rows[batch], y[batch])
    assert len(pickle.dumps(model)) < rows.nbytes / 5
    expected = BayesProjection(2, refinement=0).fit(rows, y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)


def test_it_searches_once(monkeypatch):
    calls, fit = [], fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *a: calls.append(a) or fit(*a))
    model = BayesProjection(1)
    for start in range(0, 300, 100):
        model.partial_fit(X[start : start + 100], Y[start : start + 100])
    model.predict(X), model.transform(X)
    assert len(calls) == 1


def test_a_declared_class_without_rows_is_listed_but_never_predicted():
    model = BayesProjection(1).partial_fit(X, Y, classes=range(5))
    assert list(model.classes_) == [0, 1, 2, 3, 4]
    assert not model.predict_proba(X)[:, 4].any()
    with pytest.raises(ValueError, match="label 3"):
        model.partial_fit(X, Y, classes=range(3))


def test_partial_fit_adds_to_a_fit():
    model = BayesProjection(1).fit(X[:100], Y[:100]).partial_fit(X[100:], Y[100:])
    assert_array_equal(model.statistics_.counts, np.bincount(Y))
    assert_array_equal(model.transform(X), BayesProjection(1).fit(X, Y).transform(X))


def test_a_pickle_of_a_finished_fit_holds_no_rows():
    saved = pickle.dumps(BayesProjection(1).fit(X[:200], Y[:200]))
    assert X[17].tobytes() not in saved
    with pytest.warns(UserWarning, match="statistics alone"):
        model = pickle.loads(saved).partial_fit(X[200:], Y[200:])
    assert_array_equal(model.statistics_.counts, np.bincount(Y))


def test_batches_may_have_gaps_and_categories_and_their_fit_pickles():
    frame = pd.DataFrame(X).add_prefix("x").mask(X > 2).assign(site=np.where(X[:, 0] > 0, "n", "s"))
    batched = BayesProjection(1).partial_fit(frame[:90], Y[:90]).partial_fit(frame[90:], Y[90:])
    whole = pickle.loads(pickle.dumps(BayesProjection(1).fit(frame, Y)))
    assert whole.statistics_ is None
    assert_allclose(batched.predict_proba(frame), whole.predict_proba(frame), atol=1e-6)


def test_after_statistics_it_goes_on_without_rows():
    model = BayesProjection(1).fit_statistics(ClassStatistics.from_data(X[:100], Y[:100]))
    expected = BayesProjection(1).fit_statistics(ClassStatistics.from_data(X, Y))
    assert_allclose(
        model.partial_fit(X[100:], Y[100:]).transform(X), expected.transform(X), 0, 1e-5
    )
    assert model.held_out_error_ is None
    with pytest.raises(ValueError, match="n_subclasses=2 needs rows"):
        model.set_params(n_subclasses=2).partial_fit(X, Y)


def test_a_splitter_is_refused():
    with pytest.raises(ValueError, match="with partial_fit, cv must be"):
        BayesProjection(cv=KFold()).partial_fit(X, Y)


def test_the_classes_are_known_before_a_search_is_possible():
    model = BayesProjection(1).partial_fit(X[Y == 0], Y[Y == 0], classes=range(4))
    assert list(model.classes_) == [0, 1, 2, 3]


def test_batches_with_missing_values_say_that_the_model_rests_on_a_sample():
    X, y = draw(random_classes(0), 25_000)
    X[::9, 0] = np.nan
    model = BayesProjection(1, pooling=0, ridge=0, refinement=0).partial_fit(X, y)
    with pytest.warns(UserWarning, match="read only once"):
        model.predict(X[:5])
    assert not any("read only once" in note for note in model.fit(X, y).model_.record.notes)
