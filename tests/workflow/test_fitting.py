"""The one fit: steps learn from training rows alone, and moments from every row."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import draw, random_classes

from bayesproj import BayesProjection
from bayesproj.projection.choices import choose_projection
from bayesproj.projection.fit import fit_member
from bayesproj.projection.problem import Problem
from bayesproj.projection.settings import Settings
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary

UNTUNED = {"pooling": 0, "ridge": 0, "refinement": 0}


def problem_of(X, y):
    rows = Rows.checked(X, y)
    return Problem.of(Summary.of(rows).rereading(lambda: [rows]), None, None)


def class_means(points, y):
    return np.array([points[y == label].mean(axis=0) for label in np.unique(y)])


def test_a_fold_learns_nothing_from_the_rows_that_it_holds_out():
    X, y = draw(random_classes(0), 300)
    X[::7, 1] = np.nan
    first = problem_of(X, y).folds[0]
    X[first.split.test] *= 1.5
    changed = problem_of(X, y).folds[0]
    assert_allclose(changed.training.features.sample.X, first.training.features.sample.X)


def test_out_of_fold_probabilities_give_the_held_out_error():
    X, y = draw(random_classes(1), 600)
    problem = problem_of(X, y)
    chosen = choose_projection(problem, Settings(2))
    tested = np.concatenate([fold.split.test for fold in problem.folds])
    assert_allclose(np.exp(chosen.log_probabilities).sum(axis=0), 1)
    error = np.mean(chosen.log_probabilities.argmax(axis=0) != y[tested])
    assert error - 1e-12 <= chosen.held_out_error < error + 0.02


@pytest.mark.parametrize("form", ["missing", "unsampled", "dask", "category"])
def test_the_gaussians_have_the_means_of_every_row(form):
    """The means of the sample alone would be off by a hundredth or so."""
    X, y = draw(random_classes(2, n_features=3), 50_000)
    sampled = Summary.of(Rows.checked(X, y)).positions
    X[np.setdiff1d(range(99), sampled)[0] if form == "unsampled" else sampled[0], 2] = np.nan
    if form == "category":
        X = pd.DataFrame(X, columns=list("abc")).assign(d=np.where(X[:, 0] > 0, "up", "down"))
    given = da.from_array(X, chunks=(17_000, 3)) if form == "dask" else X
    model = BayesProjection(2, **UNTUNED).fit(given, y).model_
    assert_allclose(model.gaussians.means, class_means(model.transform(X), y), atol=3e-4)


def test_warped_gaussians_have_the_means_of_every_row():
    X, y = draw(random_classes(3, n_features=3), 50_000)
    problem = problem_of(X := np.exp(X / 2), y)
    parameters = BayesProjection(2, **UNTUNED).fit(X[:500], y[:500]).model_.record.parameters
    member = fit_member(problem.whole, parameters._replace(warp=True), problem.priors, None)
    points = (member.warp(X) - member.centre) @ member.components.T
    assert_allclose(member.gaussians.means, class_means(points, y), atol=3e-4)
