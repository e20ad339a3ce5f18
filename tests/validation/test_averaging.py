"""The weights of two members, against mixtures whose true weights are known."""

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.datasets import make_moons

from bayesproj import BayesClassifier
from bayesproj.statistics.rows import Rows
from bayesproj.validation.held_out import HeldOut, best_average


def drawn(probabilities):
    """A judge whose rows have classes drawn with these probabilities (m, rows)."""
    n = probabilities.shape[1]
    y = (np.random.default_rng(1).random(n) > probabilities.cumsum(axis=0)).sum(axis=0)
    return HeldOut([Rows.checked(np.zeros((n, 1)), y)], np.bincount(y) / n)


@pytest.fixture
def members():
    return log_softmax(np.random.default_rng(0).normal(0, 3, (2, 3, 6000)), axis=1)


@pytest.mark.parametrize("share", [0, 0.3, 0.8, 1])
def test_the_true_weights_are_found_and_a_useless_member_is_dropped(members, share):
    held_out = drawn(np.tensordot([share, 1 - share], np.exp(members), 1))
    weights, temperature, _ = best_average(held_out, *members, prices=[0.005, 0.005])
    assert weights == pytest.approx((share, 1 - share), abs=0.03 * (0 < share < 1))
    assert temperature == pytest.approx(1, abs=0.1)


def test_of_two_members_that_agree_the_first_is_kept(members):
    held_out = drawn(np.exp(members[0]))
    assert best_average(held_out, members[0], members[0], prices=[0.005, 0.005]).weights == (1, 0)


@pytest.mark.parametrize("temperature", [0.6, 1.2, 9])
def test_the_true_temperature_is_found(members, temperature):
    held_out = drawn(softmax(members[0], axis=0))
    assert held_out.temperature(temperature * members[0]) == pytest.approx(temperature, rel=0.08)


def test_a_few_hundred_rows_never_rule_a_class_out():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(20 * y[:, None], size=(200, 3))
    model = BayesClassifier().fit(X, y)
    assert len(model.model_.ensemble.members) == 1
    assert model.predict_proba(X).min() == pytest.approx(1 / 1600)
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_with_few_groups_a_member_with_subclasses_gets_half_the_weight():
    X, y = make_moons(400, noise=0.25, random_state=0)
    ensemble = BayesClassifier().fit(X, y, groups=np.arange(400) // 40).model_.ensemble
    assert ensemble.weights == (0.5, 0.5)
    assert ensemble.members[1].parameters.n_subclasses == 8
