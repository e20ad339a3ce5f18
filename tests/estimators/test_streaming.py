from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import draw, random_classes

from bayesproj import BayesProjection, ClassStatistics
from bayesproj.estimators import projection

X, Y = draw(random_classes(0, 4, 6), 600)


@settings(max_examples=5)
@given(st.lists(st.integers(1, 599), max_size=6, unique=True), st.sampled_from([1, 2, "auto"]))
def test_partial_fit_equals_the_fit_from_statistics(cuts, k):
    order = np.argsort(Y, kind="stable")  # so that batches lack classes
    model = BayesProjection(k)
    for a, b in pairwise([0, *sorted(cuts), 600]):
        model.partial_fit(X[order[a:b]], Y[order[a:b]])
    expected = BayesProjection(k).fit_statistics(ClassStatistics.from_data(X, Y))
    assert_allclose(model.transform(X), expected.transform(X), atol=1e-5)
    assert_array_equal(model.predict(X), expected.predict(X))


def test_it_searches_once_and_says_that_it_had_no_rows(monkeypatch):
    calls, fit = [], projection.fit_statistics
    monkeypatch.setattr(projection, "fit_statistics", lambda *a: calls.append(a) or fit(*a))
    model = BayesProjection(1)
    for start in range(0, 600, 100):
        model.partial_fit(X[start : start + 100], Y[start : start + 100])
    model.predict(X), model.transform(X)
    assert len(calls) == 1
    assert model.held_out_error_ is None
    assert "no refinement" in model.model_.record.notes[-1]


def test_a_declared_class_without_rows_is_listed_but_never_predicted():
    model = BayesProjection(1).partial_fit(X, Y, classes=range(5))
    assert list(model.classes_) == [0, 1, 2, 3, 4]
    assert not model.predict_proba(X)[:, 4].any()
    with pytest.raises(ValueError, match="label 3"):
        model.partial_fit(X, Y, classes=range(3))


def test_partial_fit_adds_to_a_fit():
    model = BayesProjection(1).fit(X[:200], Y[:200]).partial_fit(X[200:], Y[200:])
    assert_array_equal(model.statistics_.counts, np.bincount(Y))


def test_options_that_need_rows_are_refused():
    with pytest.raises(ValueError, match="n_subclasses=2 needs rows"):
        BayesProjection(n_subclasses=2).partial_fit(X, Y)


def test_the_classes_are_known_before_a_search_is_possible():
    model = BayesProjection(1).partial_fit(X[Y == 0], Y[Y == 0], classes=range(4))
    assert list(model.classes_) == [0, 1, 2, 3]
