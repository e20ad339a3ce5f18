import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import draw, random_classes
from threadpoolctl import threadpool_limits

from bayesproj import ClassStatistics

seeds = st.integers(0, 2**31)


def assert_same(ours, theirs, rtol=1e-10):
    assert_array_equal(ours.labels, theirs.labels)
    for name in ("counts", "means", "covariances", "minimum", "maximum"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=rtol, atol=1e-12)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("n_rows", "n_features"), [(60, 3), (40_000, 30), (300_000, 4)])
def test_moments_are_numpys(n_rows, n_features, order):
    X, y = draw(random_classes(0, 3, n_features), n_rows)
    X = np.asarray(X, order=order)
    before = X.copy()
    statistics = ClassStatistics.from_data(X, y)
    for c in range(3):
        assert_allclose(statistics.means[c], X[y == c].mean(axis=0), atol=1e-12)
        assert_allclose(statistics.covariances[c], np.cov(X[y == c].T), atol=1e-11)
    assert_array_equal(statistics.minimum, X.min(axis=0))
    assert_array_equal(statistics.maximum, X.max(axis=0))
    assert_array_equal(X, before)


@given(seeds, st.lists(st.integers(1, 99), max_size=5, unique=True))
def test_merged_batches_equal_one_pass(seed, cuts):
    X, y = draw(random_classes(seed, 4, 3), 100, seed)
    order = np.argsort(y, kind="stable")  # so that batches lack classes
    X, y = X[order], np.array(list("dbca"))[y[order]]
    bounds = pairwise([0, *sorted(cuts), 100])
    merged = sum(ClassStatistics.from_data(X[a:b], y[a:b]) for a, b in bounds)
    assert_same(merged, ClassStatistics.from_data(X, y))


@given(seeds)
def test_weights_are_frequencies(seed):
    X, y = draw(random_classes(seed, 2, 3), 80, seed)
    weights = np.random.default_rng(seed).integers(0, 4, 80)
    X[weights == 0] = 1e6
    repeated = ClassStatistics.from_data(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same(ClassStatistics.from_data(X, y, weights), repeated)


def test_weights_that_sum_to_one_count_as_the_rows_do():
    X, y = draw(random_classes(1), 90)
    scaled = ClassStatistics.from_data(X, y, np.full(90, 1 / 90))
    assert_allclose(scaled.sizes, np.bincount(y))
    assert_allclose(scaled.covariances, ClassStatistics.from_data(X, y).covariances)


def test_removing_rows_undoes_adding_them():
    X, y = draw(random_classes(2), 300)
    rest = ClassStatistics.from_data(X, y).without(ClassStatistics.from_data(X[:70], y[:70]))
    assert_allclose(rest.covariances, ClassStatistics.from_data(X[70:], y[70:]).covariances)


def test_a_large_offset_costs_no_digits():
    X, y = draw(random_classes(3), 5_000)
    X = np.round(X * 1024) / 1024  # exact beside 2³⁰
    shifted = ClassStatistics.from_data(X + 2.0**30, y)
    assert_allclose(shifted.covariances, ClassStatistics.from_data(X, y).covariances, rtol=1e-11)


def test_the_number_of_threads_changes_no_bit():
    X, y = draw(random_classes(4, 3, 20), 90_000)
    with threadpool_limits(1):
        alone = ClassStatistics.from_data(X, y)
    assert_array_equal(alone.scatters, ClassStatistics.from_data(X, y).scatters)


def test_saved_statistics_reload_exactly_and_hold_no_rows(tmp_path):
    X, y = draw(random_classes(5), 500)
    statistics = ClassStatistics.from_data(pd.DataFrame(X, columns=list("abcde")), y.astype(str))
    statistics.save(tmp_path / "site.json")
    loaded = ClassStatistics.load(tmp_path / "site.json")
    assert_same(loaded, statistics, rtol=0)
    assert loaded.feature_names == tuple("abcde")
    saved = json.loads((tmp_path / "site.json").read_text())
    assert max(np.size(value) for value in saved.values()) == 3 * 5 * 5


def test_unlike_statistics_do_not_merge():
    X, y = draw(random_classes(6, 2, 2), 20)
    ours = ClassStatistics.from_data(pd.DataFrame(X, columns=["a", "b"]), y)
    with pytest.raises(ValueError, match="'a' where the other has 'b'"):
        ours + ClassStatistics.from_data(pd.DataFrame(X, columns=["b", "a"]), y)
    with pytest.raises(ValueError, match="2 and of 1 features"):
        ours + ClassStatistics.from_data(X[:, :1], y)
    with pytest.raises(ValueError, match="one part has text"):
        ours + ClassStatistics.from_data(X, y.astype(str))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros((2001, 1)), np.arange(2001), "limit is 2,000 classes"),
        (np.broadcast_to(0.0, (2, 200_001)), [0, 1], "limit is 200,000"),
        (np.broadcast_to(0.0, (2, 20_000)), [0, 1], "limit is 2 GiB"),
        (np.zeros((3, 1)), ["a", None, "b"], "missing values"),
        (np.zeros((3, 1)), [0, 1], r"shape \(3,\)"),
        ([[0.0], [1e200], [0.0]], [0, 0, 1], "too large"),
    ],
)
def test_refusals_name_their_cause(X, y, message):
    with pytest.raises(ValueError, match=message):
        ClassStatistics.from_data(X, y)
