"""What the workflow says must be true of the model that it returns."""

from dataclasses import replace

import numpy as np
import pytest

from bayesproj.projection.settings import ClassifierSettings, Settings
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.workflow import fitting
from bayesproj.workflow.training import doubtful_labels, scoring_splits, train

PLAIN = Settings(2, criterion="bhattacharyya", pooling=0, ridge=1e-3, refinement=0)


def dataset(X, y, groups=None, **facts):
    return Dataset(Summary.of(Rows.checked(X, y, None, groups)), **facts)


def around(means, y, seed=0):
    means = np.array(means, float)
    return means[y] + np.random.default_rng(seed).normal(size=(len(y), means.shape[1]))


def drifting():
    """Runs of near-copies, whose labels say nothing of a new run."""
    rng, runs = np.random.default_rng(0), np.arange(600) // 30
    return rng.normal(size=(20, 12))[runs] + 0.05 * rng.normal(size=(600, 12)), runs % 2


def test_blocks_are_held_out_where_neighbours_flatter_the_folds():
    X, y = drifting()
    result = train(dataset(X, y), PLAIN)
    assert result.confusion.error < 0.05 and result.blocked.error > 0.25
    shuffled = np.random.default_rng(0).permutation(len(y))
    assert train(dataset(X[shuffled], y[shuffled]), PLAIN).blocked is None


def test_a_wrongly_labelled_group_is_named_by_its_own_id():
    groups = np.arange(360) // 20
    truth = groups % 3
    X, y = around([[0, 0], [6, 0], [0, 6]], truth), np.where(groups == 4, 2, truth)
    rows = dataset(X, y, groups, grouping="plot", group_ids={4: "north"})
    for found in (train(rows, PLAIN).doubtful, doubtful_labels(rows)):
        assert [each[:3] for each in found] == [("north", 2, 1)]


def test_without_scores_only_one_model_is_fitted(monkeypatch):
    y, fit, calls = np.arange(60) % 3, fitting.fit_with_choices, []
    monkeypatch.setattr(
        fitting, "fit_with_choices", lambda *a, **k: calls.append(1) or fit(*a, **k)
    )
    result = train(dataset(around(3 * np.eye(3), y), y), PLAIN, score=False)
    assert len(calls) == 1 and result.confusion is None and result.notes == ()


def test_only_priors_that_were_chosen_change_what_is_judged():
    y = np.random.default_rng(0).permutation(np.repeat([0, 1], [360, 40]))
    rows = dataset(around([[0, 0], [1.5, 0]], y), y)
    assert train(rows, PLAIN).confusion.prior_error is None
    result = train(rows, replace(PLAIN, priors="balanced"))
    for scores in (result.confusion, result.lda):
        assert scores.risk.value == pytest.approx(1 - scores.recall.mean())


def test_a_tiny_class_of_a_large_table_is_tested_whole():
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [3000, 3000, 4]))
    summary = dataset(around(3 * np.eye(3), y), y).summary
    tested = np.concatenate([split.test for split in scoring_splits(summary, PLAIN)])
    assert np.count_nonzero(y[tested] == 2) == 4
    assert len(scoring_splits(dataset(summary.sample.X, y % 2).summary, ClassifierSettings())) == 1


def test_rows_entered_twice_are_not_tested_on_their_copies():
    y = np.random.default_rng(0).integers(2, size=40)
    X = around(np.zeros((2, 30)), y)
    scores = train(dataset(np.r_[X, X], np.r_[y, y]), PLAIN).confusion
    assert scores.error > 0.3 and scores.n_rows == 80 and scores.counts.sum() == pytest.approx(80)


def test_of_single_rows_only_one_that_chance_cannot_explain_is_doubted():
    y = np.random.default_rng(0).integers(2, size=2000)
    X = around([[0, 0], [2, 0]], y)
    X[5], y[5] = [-3.6, 0], 1
    assert [each[:3] for each in train(dataset(X, y), PLAIN).doubtful] == [(5, 1, 0)]


def test_a_wild_row_does_not_make_the_priors_look_chosen():
    y = np.random.default_rng(0).integers(2, size=200)
    X = around(3 * np.eye(2, 6), y)
    X[0] *= 1e6
    assert train(dataset(X, y), PLAIN).confusion.prior_error is None
