"""Priors, costs and verdicts, against Bayes' rule worked by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import at_temperature, draw, random_classes

from bayesproj import BayesProjection, load
from bayesproj.model.decision import Decisions, Verdicts, costs_for

X, Y = draw(random_classes(0), 600)
LABELS = np.array(["ash", "elm", "oak"])
PLAIN = {"pooling": 0, "ridge": 0, "refinement": 0}
MODEL = BayesProjection(2, **PLAIN).fit(X, LABELS[Y]).model_
priors = st.lists(st.floats(1e-4, 1), min_size=3, max_size=3).map(lambda p: np.divide(p, sum(p)))


def by_bayes_rule(probabilities, old, new):
    odds = probabilities * new / old
    return odds / odds.sum(axis=1, keepdims=True)


@given(priors, priors, st.sampled_from([0.25, 1.0, 3.0, 32.0]))
def test_new_priors_follow_bayes_rule_at_any_temperature(first, second, temperature):
    model = at_temperature(MODEL, temperature)
    expected = by_bayes_rule(model.predict_proba(X), model.priors_, second)
    changed = model.with_priors(first).model.with_priors(second).model
    assert_allclose(changed.predict_proba(X), expected, atol=1e-9)
    assert_array_equal(changed.predict_codes(X), expected.argmax(axis=1))


def test_a_version_1_file_takes_new_priors_by_the_same_rule_and_saves_them(tmp_path):
    model, rows = load(Path(__file__).parent / "fixtures" / "model-v1.json"), [[6.1, 2.8, 4.9, 1.6]]
    assert model.record.temperature != 1
    model.with_priors([0.2, 0.79, 0.01]).model.save(tmp_path / "model.json")
    expected = by_bayes_rule(model.predict_proba(rows), model.priors_, [0.2, 0.79, 0.01])
    assert_allclose(load(tmp_path / "model.json").predict_proba(rows), expected)


def test_balanced_priors_are_equal():
    assert_allclose(BayesProjection(1, priors="balanced", **PLAIN).fit(X, Y).priors_, 1 / 3)


@given(st.lists(st.floats(0.1, 50), min_size=9, max_size=9))
def test_labels_have_the_least_expected_cost(entries):
    costs = np.reshape(entries, (3, 3)) * (1 - np.eye(3))
    model = at_temperature(MODEL, 2.0).with_costs(costs)
    probabilities = model.predict_proba(X)
    expected = (probabilities @ costs).argmin(axis=1)
    assert_array_equal(model.predict(X), LABELS[expected])
    assert_array_equal(model.decision_function(X).argmax(axis=1), expected)
    decisions = model.decide(X, reject=None, confidence=True)
    assert_array_equal(decisions.codes, expected)
    assert_allclose(decisions.confidence, probabilities[np.arange(len(X)), expected])


def test_costs_of_two_classes_move_the_threshold_and_are_saved(tmp_path):
    model = BayesProjection(1, costs={(True, False): 4}, **PLAIN).fit(X, Y == 0)
    model.save(tmp_path / "model.json")
    risks = model.predict_proba(X)[:, 1]
    assert_array_equal(load(tmp_path / "model.json").predict(X), risks > 1 / 5)
    assert_array_equal(model.decision_function(X) > 0, risks > 1 / 5)
    assert_array_equal(model.set_costs(None).predict(X), risks > 1 / 2)


def test_costs_in_a_mapping_or_a_frame_go_by_label():
    expected = [[0, 1, 1], [1, 0, 1], [7, 1, 0]]
    assert_array_equal(costs_for(LABELS, {("oak", "ash"): 7}), expected)
    frame = pd.DataFrame(expected, LABELS, LABELS).iloc[::-1, [1, 2, 0]]
    assert_array_equal(costs_for(LABELS, frame), expected)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({("oak", "fir"): 2}, "'fir'"),
        ({"oak": 2}, "pair"),
        (np.ones((2, 2)), "3 classes"),
        (np.eye(3), "not gains"),
        (np.eye(3) - 1, "not negative"),
        (np.zeros((3, 3)), "no mistake"),
        ("dear", "matrix of numbers"),
    ],
)
def test_unsound_costs_are_refused(costs, message):
    with pytest.raises(ValueError, match=message):
        MODEL.with_costs(costs)


def test_a_group_is_judged_by_its_mean_probabilities_however_it_is_batched():
    groups = np.array([f"field {number}" for number in np.arange(600) % 7])
    verdicts = Verdicts(MODEL.decision)
    for batch in np.split(np.arange(600), [3, 250]):
        verdicts.add(groups[batch], MODEL.decide(X[batch], probabilities=True))
    names, found = verdicts.result()
    expected = pd.DataFrame(MODEL.predict_proba(X)).groupby(groups).mean().loc[names].to_numpy()
    assert_allclose(found.probabilities, expected)
    assert_array_equal(found.codes, expected.argmax(axis=1))


def test_unlabelled_rows_do_not_vote_but_a_majority_rejects_their_group():
    codes = np.array([0, 0, 3, 1, 3, 3, 4])
    verdicts = Verdicts(MODEL.decision)
    verdicts.add(list("aaabbbc"), Decisions(codes, None, np.eye(3)[[0, 0, 2, 1, 2, 2, 2]]))
    _, found = verdicts.result()
    assert found.codes.tolist() == [0, 3, 4]
    assert found.confidence[0] == 1
