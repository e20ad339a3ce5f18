"""The verdict's words follow its figures."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from bayesproj import FittedModel, GaussianClasses
from bayesproj.model.record import CurvePoint, Features
from bayesproj.report.advice import advice
from bayesproj.report.findings import Findings
from bayesproj.report.verdict import beside_lda, scores
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary
from bayesproj.validation.evaluation import Confusion

LABELS = np.array(["a", "b"])


def confusion(error, n_rows=4000, counts=None):
    if counts is None:
        counts = n_rows / 2 * np.array([[1 - error, error], [error, 1 - error]])
    return Confusion(LABELS, np.array(counts, float), n_rows, n_rows)


def findings(scored, expected=0.1, priors=(0.5, 0.5), n_rows=400, **others):
    """Findings on a model whose Bayes error, under equal priors, is `expected`."""
    gap = norm.isf(expected)
    gaussians = GaussianClasses([[-gap], [gap]], np.ones((2, 1, 1)), priors)
    model = FittedModel(LABELS, np.eye(1, 4), np.zeros(4), gaussians, Features((0,) * 4, (1,) * 4))
    rows = Rows.checked(np.zeros((n_rows, 4)), LABELS[np.arange(n_rows) % 2])
    dataset = Dataset(Summary.of(rows), grouping=others.pop("grouping", None))
    return Findings("table", model, dataset, scored, **others)


def test_the_scores_are_the_models_ldas_the_majoritys_and_its_own():
    found = findings(confusion(0, counts=[[2700, 300], [100, 900]]), 0.2, lda=confusion(0.3))
    assert [score.accuracy for score in scores(found)] == pytest.approx([0.9, 0.7, 0.75, 0.8])


@pytest.mark.parametrize(
    ("lda_error", "words"),
    [(0.2, "50% fewer mistakes"), (0.105, "too close"), (0.1, "the same"), (0.05, "does better")],
)
def test_a_win_is_claimed_only_beyond_the_intervals(lda_error, words):
    assert words in beside_lda(confusion(0.1), confusion(lda_error))


def test_figures_that_agree_need_no_advice():
    curve = (CurvePoint(1, 0.1, 0.01), CurvePoint(2, 0.09, 0.01))
    assert advice(findings(confusion(0.11), lda=confusion(0.105), curve=curve)) == []


def test_the_own_estimate_is_compared_under_the_models_priors():
    # Overall 24% wrong, but 15% with the classes weighted equally, as the model weights them.
    scored = confusion(0, counts=[[4500, 1500], [10, 190]])
    assert not any("expects" in item.finding for item in advice(findings(scored, 0.15)))


CASES = {
    "--subclasses auto": lambda: findings(confusion(0.25)),
    "partly fits noise": lambda: findings(confusion(0.25), n_rows=20),
    "Each field differs": lambda: findings(confusion(0.25), grouping="field"),
    "differ from those that it was trained on": lambda: findings(confusion(0.25), trained=False),
    "wider than most": lambda: findings(confusion(0.02)),
    "--pooling": lambda: findings(confusion(0.1), lda=confusion(0.05)),
    "-k 3": lambda: findings(
        confusion(0.1), curve=(CurvePoint(1, 0.1, 0.01), CurvePoint(3, 0.02, 0.01))
    ),
    "not clearly better": lambda: findings(confusion(0.495), 0.45),
    "--priors equal": lambda: findings(
        confusion(0, counts=[[3500, 100], [250, 150]]), 0.2, priors=(0.9, 0.1)
    ),
    "more than 30 rows": lambda: findings(confusion(0.1, 30)),
    "leaves out “b”": lambda: findings(confusion(0, counts=[[3600, 400], [0, 0]])),
    "Nothing could be held out": lambda: findings(None),
}


@pytest.mark.parametrize("words", CASES)
def test_each_disagreement_gets_its_advice(words):
    assert any(words in " ".join(item) for item in advice(CASES[words]()))


def test_a_selection_is_not_given_the_options_of_a_projection():
    found = findings(confusion(0.25), lda=confusion(0.05))
    features = replace(found.model.features, selected=(0,))
    items = advice(replace(found, model=replace(found.model, features=features)))
    assert [item.option for item in items] == ["bayesproj fit", ""]
