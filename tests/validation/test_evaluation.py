"""Held-out figures and their intervals, against scikit-learn's and SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm, t
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from support import cross_validate, draw, random_classes

from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.evaluation import Evaluation, Tally, confusion_of, doubtful_groups
from bayesproj.validation.splits import neighbour_blocks
from bayesproj.workflow.fitting import fit_baseline


def summary_of(X, y, groups=None):
    return Summary.of(Rows.checked(X, y, None, groups))


def scored(truth, decisions, weights=None, groups=None, **judging):
    tally = Tally(np.arange(2))
    tally.add(Rows.checked(np.zeros((len(truth), 1)), truth, weights, groups), decisions)
    return tally.confusion(**judging)


@given(st.integers(1, 300), st.floats(0, 1), st.sampled_from([1, 1000]))
def test_independent_rows_get_wilsons_interval_whatever_their_common_weight(n, share, weight):
    n_wrong = round(share * n)
    found = scored(np.zeros(n, int), 1 * (np.arange(n) < n_wrong), np.full(n, weight))
    assert found.interval == pytest.approx(
        binomtest(n - n_wrong, n).proportion_ci(method="wilson"), abs=1e-6
    )


@pytest.mark.parametrize("n_wrong", [0, 1, 5])
def test_replicates_count_as_their_groups_even_with_no_mistakes(n_wrong):
    groups = np.arange(420) // 30
    found = scored(groups % 2, (groups % 2) ^ (groups < n_wrong), groups=groups)
    assert found.n_groups == 14
    level = 2 * norm.cdf(t.ppf(0.975, 13)) - 1
    expected = binomtest(14 - n_wrong, 14).proportion_ci(level, "wilson")
    assert found.interval == pytest.approx(expected, abs=1e-6)


def test_one_wrong_row_does_not_narrow_the_interval_of_a_few_groups():
    groups = np.arange(1200) // 100
    assert (
        scored(groups % 2, (groups % 2) ^ (np.arange(1200) == 0), None, groups).interval[0] < 0.76
    )


def test_priors_and_costs_decide_the_risk():
    truth = np.repeat([0, 1], [900, 100])
    decisions = np.repeat([0, 1, 0, 1], [810, 90, 40, 60])
    equal, costs = np.array([0.5, 0.5]), np.array([[0, 1], [5, 0]])
    plain, balanced = scored(truth, decisions), scored(truth, decisions, priors=equal)
    assert plain.risk.value == balanced.error == pytest.approx(0.13)
    assert balanced.risk.value == pytest.approx(1 - balanced_accuracy_score(truth, decisions))
    assert (plain.sensitivity, plain.specificity) == pytest.approx((0.6, 0.9))
    assert scored(truth, decisions, priors=equal, costs=costs).risk.value == pytest.approx(1.05)
    cost = scored(truth, decisions, costs=costs).risk
    margin = 1.96 * costs[truth, decisions].std() / 1000**0.5
    assert cost.value == pytest.approx(0.29)
    assert cost.high - cost.low == pytest.approx(2 * margin, rel=0.05)


def test_the_area_under_the_roc_curve_is_scikit_learns_in_any_batches():
    X, y = draw(random_classes(0, 2, 4, gap=0.5), 900)
    model, weights = fit_baseline(summary_of(X, y)), np.random.default_rng(0).random(900)
    batches = [Rows.checked(X[part], y[part], weights[part]) for part in (y == 1, y == 0)]
    expected = roc_auc_score(y, model.decision_function(X), sample_weight=weights)
    assert confusion_of(model, batches).roc.area == pytest.approx(expected, abs=1e-4)


def test_held_out_probabilities_are_those_of_the_folds_and_the_interval_is_widened():
    X, y = draw(random_classes(1, 3, 4, gap=0.5), 300)
    found = cross_validate(summary_of(X, y), fit_baseline)
    lda = LinearDiscriminantAnalysis()
    expected = cross_val_predict(lda, X, y, cv=found.splits, method="predict_proba")
    assert np.exp(found.log_probabilities) == pytest.approx(expected[found.tested], abs=0.01)
    low, high = found.confusion().interval
    naive = binomtest(int((found.given == found.rows.codes).sum()), 300).proportion_ci(
        0.95, "wilson"
    )
    assert 1.2 < (high - low) / (naive.high - naive.low) < 1.5


def test_wrongly_labelled_groups_and_rows_are_named():
    rng = np.random.default_rng(2)
    groups = np.arange(600) // 20
    y = np.array(["bare", "forest", "water"])[groups % 3]
    X = rng.normal(size=(600, 3)) + 8 * np.eye(3)[groups % 3]
    assert not doubtful_groups(cross_validate(summary_of(X, y, groups), fit_baseline), {})
    (group,) = doubtful_groups(
        cross_validate(summary_of(X, np.where(groups == 7, "water", y), groups), fit_baseline), {}
    )
    assert (group.id, group.label, group.resembles, group.n_rows) == (7, "water", "forest", 20)
    y[45] = "bare"
    (row,) = doubtful_groups(cross_validate(summary_of(X, y), fit_baseline), {})
    assert row[:3] == (45, "bare", "water")


@pytest.mark.parametrize("n_replicates", [2, 10])
def test_unmarked_replicates_are_found_and_held_out_in_blocks(n_replicates):
    rng = np.random.default_rng(3)
    specimens = np.arange(160 * n_replicates) // n_replicates
    X = rng.normal(size=(160, 150))[specimens] + 0.1 * rng.normal(size=(len(specimens), 150))
    summary = summary_of(X, specimens % 2)
    grouped, splits = neighbour_blocks(summary)
    models = [fit_baseline(grouped.subset(train)) for train, _ in splits]
    blocked = Evaluation.of(grouped, splits, models).confusion()
    assert blocked.interval[0] < 0.5 < blocked.interval[1]
    assert blocked.error > cross_validate(summary, fit_baseline).confusion().risk.high
    assert neighbour_blocks(summary_of(X, specimens % 2, specimens)) is None


@given(st.integers(0, 50), st.integers(4, 400), st.booleans())
def test_independent_rows_sorted_by_class_are_not_taken_for_a_series(seed, n_rows, coarse):
    y = np.sort(np.arange(n_rows) % 3)
    X = np.random.default_rng(seed).normal(size=(n_rows, 3)) + y[:, None]
    assert neighbour_blocks(summary_of(X.round() if coarse else X, y)) is None
