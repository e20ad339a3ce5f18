"""Rows that are in doubt: those with an outlier, those unlike every class, and those too empty."""

from typing import TYPE_CHECKING

import numpy as np

from bayesproj.gaussians.scoring import softmax
from bayesproj.model.columns.limits import Screened, mostly_outliers
from bayesproj.model.gaussian_member import Projected
from bayesproj.runtime.arrays import Floats, Indices

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel

#: Probabilities this small are too rough to weigh one reading of a row against another.
_ROUGH = 1e-3
#: Two readings that give different labels leave a row undecided if the less likely one has at
#: least this weight, times the probability by which they differ.
_MATERIAL = 0.02


def read_both_ways(model: "FittedModel", screened: Screened) -> tuple[Indices, Floats, Indices]:
    """Score the rows that have outliers, which may be either true extremes or mistakes.

    One reading has the outliers at the edge of the range, and the other has those cells missing.
    They are averaged by how well each fits the row's other cells. Returns the rows, their
    probabilities (m, rows), and those of them on whose label the readings still disagree.
    """
    if screened.outliers is None:
        return (none := np.empty(0, np.intp)), np.empty((len(model.priors_), 0)), none
    rows, limits = np.flatnonzero(screened.outliers.any(axis=1)), model.columns.limits
    cells, outliers = screened.cells[rows], screened.outliers[rows]
    evidence = limits.evidence(cells, outliers)
    extreme, mistaken = (
        softmax(model.decision.under_priors(model.ensemble.scores(reading)) + evidence)
        for reading in (cells, np.where(limits.doubtful(outliers), np.nan, cells))
    )
    # The readings start at even odds. By Bayes' rule, the ratio of their probabilities says how
    # likely the extreme is in each class, and the other cells tell which class that should be.
    weights = 1 / (1 + model.priors_ @ ((extreme + _ROUGH) / (mistaken + _ROUGH)))
    conflict = np.minimum(weights, 1 - weights) * np.abs(extreme - mistaken).max(axis=0)
    undecided = (extreme.argmax(axis=0) != mistaken.argmax(axis=0)) & (conflict > _MATERIAL)
    return rows, weights * extreme + (1 - weights) * mistaken, rows[undecided]


def gross_rows(model: "FittedModel", screened: Screened, rows: Projected, best: Floats) -> Indices:
    """The rows that are grossly unlike every class, leaving aside a few outlying cells.

    For speed, only those are measured whose `best` score on the axes is low, or that may be far in
    the directions that the axes leave out.
    """
    member, scorer = model.ensemble.first, model.novelty_scorer
    k, d = member.components.shape
    suspect = ~(best >= member.least_usual_score)
    if k < d or member.warp:
        suspect |= scorer.may_be_far(rows.features)
    cells, _, outliers = screened
    gross = np.zeros(len(cells), bool) if outliers is None else mostly_outliers(outliers, 2)
    if len(measured := np.flatnonzero(suspect & ~gross)):
        cells = cells[measured]
        cells = cells if outliers is None else np.where(outliers[measured], np.nan, cells)
        gross[measured] = scorer.gross(cells, scorer.distances(cells))
    return np.flatnonzero(gross)
