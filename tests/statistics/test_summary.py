from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import SAMPLE_ROWS, Summary

N_ROWS = 70_000


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    y = np.sort(rng.choice(3, N_ROWS, p=[0.7, 0.299, 0.001]))
    return rng.normal(size=(N_ROWS, 2)), y


@settings(max_examples=8)
@given(st.lists(st.integers(1, N_ROWS - 1), max_size=6, unique=True))
def test_the_sample_does_not_depend_on_batching(data, cuts):
    X, y = data
    bounds = pairwise([0, *sorted(cuts), N_ROWS])
    streamed = Summary.of_batches(Rows.checked(X[a:b], y[a:b]) for a, b in bounds)
    whole = Summary.of(Rows.checked(X, y))
    assert_array_equal(streamed.positions, whole.positions)
    assert_array_equal(streamed.sample.X, X[whole.positions])
    assert_allclose(streamed.statistics.covariances, whole.statistics.covariances, atol=1e-12)


def test_the_sample_is_bounded_and_keeps_small_classes_whole(data):
    X, y = data
    summary = Summary.of(Rows.checked(X, y))
    assert SAMPLE_ROWS - 3 <= len(summary.sample) <= SAMPLE_ROWS
    assert (summary.sample.codes == 2).sum() == (y == 2).sum()
    assert_allclose(summary.priors, np.bincount(y) / N_ROWS)


def test_a_training_fold_keeps_the_inputs_priors_and_none_of_the_rows_left_out(data):
    X, y = data
    summary = Summary.of(Rows.checked(X, y))
    held = np.arange(len(summary.sample)) % 5 == 0
    fold = summary.subset(np.flatnonzero(~held))
    kept = np.delete(np.arange(N_ROWS), summary.positions[held])
    assert_allclose(fold.priors, summary.priors, atol=1e-3)
    assert_allclose(fold.statistics.means[1], X[kept][y[kept] == 1].mean(axis=0), atol=1e-12)


def test_with_groups_a_fold_uses_no_row_outside_it(data):
    X, y = data
    summary = Summary.of(Rows.checked(X, y, groups=np.arange(N_ROWS) % 10))
    train = np.flatnonzero(summary.sample.groups > 1)
    assert summary.subset(train).statistics.counts.sum() == len(train)


def test_reading_again_gives_every_row_once_and_the_moments_of_all():
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(3, size=30_000))  # so that batches lack classes
    X = np.c_[np.arange(len(y)), rng.normal(size=len(y)) + y]

    def read():
        return (
            Rows.checked(X[at : at + 7_000], y[at : at + 7_000]) for at in range(0, 30_000, 7_000)
        )

    summary = Summary.of_batches(read()).rereading(read)
    batches = list(summary.batches())
    numbers = np.concatenate([rows.X[:, 0] for rows in batches]).astype(int)
    assert sorted(numbers) == list(range(summary.n_rows)) == list(range(len(y)))
    assert (np.concatenate([rows.codes for rows in batches]) == y[numbers]).all()

    squared = summary.mapped(lambda rows: replace(rows, X=rows.X[:, 1:] ** 2)).with_totals()
    assert np.allclose(squared.totals.means[:, 0], [np.mean(X[y == c, 1] ** 2) for c in range(3)])
    assert summary.subset(np.arange(100, len(summary.sample))).n_rows == len(y) - 100
