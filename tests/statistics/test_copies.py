"""Copies count once, and rows that repeat by chance count each."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayesproj.statistics.copies import merged, repeated_rows
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary


def summarised(X, y, weights=None):
    return Summary.of(Rows.checked(X, y, weights))


def measurements(seed, n_rows=40):
    return np.random.default_rng(seed).normal(size=(n_rows, 3)), np.arange(n_rows) % 2


def test_rows_entered_twice_or_weighted_alike_are_the_rows():
    X, y = measurements(0)
    twice = summarised(np.r_[X, X], np.r_[y, y])
    assert repeated_rows(twice) == 40
    for summary in (twice, summarised(X, y, np.full(40, 1000))):
        sample = merged(summary).sample
        assert_array_equal(sample.X, X)
        assert sample.weights is None


@given(st.integers(0, 2**31))
def test_weights_are_copies_in_any_order_and_merging_again_changes_nothing(seed):
    X, y = measurements(seed)
    rng = np.random.default_rng(seed)
    weights, order = rng.integers(4, size=40), rng.permutation(40)
    weighted = merged(summarised(X[order], y[order], weights[order]))
    for other in (summarised(X.repeat(weights, axis=0), y.repeat(weights)), weighted):
        assert_array_equal(merged(other).sample.X, weighted.sample.X)
        assert_array_equal(merged(other).sample.weights, weighted.sample.weights)
    kish = [weights[y == c].sum() ** 2 / (weights[y == c] ** 2).sum() for c in (0, 1)]
    assert_allclose(weighted.sizes, kish)


def test_coarse_rows_repeat_by_chance_and_a_table_of_counts_stands_for_them():
    rng = np.random.default_rng(1)
    y = np.arange(1_000) % 2
    X = rng.integers(3, size=(1_000, 2))
    assert_array_equal(merged(summarised(X, y)).sizes, [500, 500])
    table, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    assert_array_equal(merged(summarised(table[:, :2], table[:, 2], counts)).sizes, [500, 500])


def test_the_statistics_of_a_large_input_lose_the_unit_of_the_weights_too():
    X, y = measurements(2, 30_000)
    heavy = merged(summarised(X, y, np.full(30_000, 1000)))
    assert heavy.sizes == pytest.approx([15_000, 15_000])
    assert_allclose(heavy.statistics.covariances[0], np.cov(X[y == 0].T))


def test_a_point_mass_counts_in_full_and_an_oversampled_class_does_not():
    X, y = measurements(3, 200)
    X[:100] = 0
    assert_array_equal(merged(summarised(X, y)).sizes, [100, 100])
    assert_allclose(merged(summarised(X[100:], y[100:], 1 + 19 * y[100:])).sizes, [50, 50])
