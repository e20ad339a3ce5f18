"""The report's advice follows from its figures."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm
from support import model_of

from bayesproj import GaussianClasses
from bayesproj.model.step import ColumnChoice
from bayesproj.report.comparison import advice, bars, beside_lda
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.confusion import Confusion, score_interval
from bayesproj.workflow.result import Result

LABELS = np.array(["a", "b"])


def confusion(error, n_rows=4000, counts=None):
    if counts is None:
        counts = n_rows / 2 * np.array([[1 - error, error], [error, 1 - error]])
    counts = np.array(counts, float)
    return Confusion(LABELS, counts, n_rows, estimate(1 - np.trace(counts) / counts.sum(), n_rows))


def estimate(error, n_rows=4000):
    return score_interval(error, error * (1 - error) / n_rows, n_rows)


def result(scored, expected=0.1, priors=(0.5, 0.5), n_rows=400, **others):
    """The result of a model whose Bayes error, under equal priors, is `expected`."""
    gap = norm.isf(expected)
    gaussians = GaussianClasses([[-gap], [gap]], np.ones((2, 1, 1)), priors)
    model = model_of(LABELS, np.eye(1, 4), gaussians)
    rows = Rows.checked(np.zeros((n_rows, 4)), LABELS[np.arange(n_rows) % 2])
    dataset = Dataset(Summary.of(rows), grouping=others.pop("grouping", None))
    return Result(model, dataset, confusion=scored, **others)


def test_the_scores_are_the_models_ldas_the_majoritys_and_its_own():
    found = result(confusion(0, counts=[[2700, 300], [100, 900]]), 0.2, lda=confusion(0.3))
    assert [bar.risk for bar in bars(found)] == pytest.approx([0.1, 0.3, 0.25, 0.2])


@pytest.mark.parametrize(
    ("lda_error", "words"),
    [(0.2, "50% less"), (0.105, "too close"), (0.1, "too close"), (0.05, "does better")],
)
def test_a_win_is_claimed_only_beyond_the_intervals(lda_error, words):
    assert words in beside_lda(confusion(0.1), confusion(lda_error))


def test_figures_that_agree_need_no_advice():
    assert not list(advice(result(confusion(0.11), lda=confusion(0.105))))


CASES = {
    "--pooling": lambda: result(confusion(0.1), lda=confusion(0.05)),
    "not clearly better": lambda: result(confusion(0.495), 0.45),
    "--priors balanced": lambda: result(
        confusion(0, counts=[[3500, 100], [250, 150]]), 0.2, priors=(0.9, 0.1)
    ),
    "more rows to narrow": lambda: result(confusion(0.1, 30)),
    "Nothing could be held out": lambda: result(None),
}


@pytest.mark.parametrize("words", CASES)
def test_each_disagreement_gets_its_advice(words):
    assert any(words in " ".join(item) for item in advice(CASES[words]()))


def test_a_selection_is_not_given_the_options_of_a_projection():
    found = result(confusion(0.25), lda=confusion(0.05))
    items = advice(replace(found, model=replace(found.model, steps=(ColumnChoice((0,)),))))
    assert [item.option for item in items] == ["bayesproj fit"]


def test_under_chosen_priors_lda_does_not_win_by_plain_accuracy():
    ours = replace(confusion(0, counts=[[3240, 360], [40, 360]]), prior_error=estimate(0.1))
    lda = replace(confusion(0, counts=[[3590, 10], [200, 200]]), prior_error=estimate(0.25))
    found = result(ours, lda=lda)
    assert lda.accuracy > ours.accuracy and not list(advice(found))
    assert "error under the priors is 10.0%: 60% less" in beside_lda(ours, lda)
    assert [bar.risk for bar in bars(found)] == pytest.approx([0.1, 0.25, 0.5, 0.1])


def test_under_costs_the_constant_label_is_the_cheapest_one():
    scored = replace(confusion(0, counts=[[3240, 360], [40, 360]]), mean_cost=estimate(0.29))
    found = result(scored)
    found = replace(found, model=found.model.with_costs([[0, 1], [20, 0]]))
    assert [(bar.meaning, bar.risk) for bar in bars(found)][1:] == [("always “b”", 0.9)]
