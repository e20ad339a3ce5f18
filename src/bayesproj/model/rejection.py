"""Rows that are in doubt: those with an outlier, those unlike every class, and those too empty."""

from collections.abc import Callable

import numpy as np

from bayesproj.gaussians.scoring import softmax
from bayesproj.model.columns.limits import Limits, Screened, mostly_outliers
from bayesproj.model.gaussian_member import GaussianMember, Projected
from bayesproj.model.novelty.record import ATYPICAL, GROSS
from bayesproj.model.novelty.scorer import NoveltyScorer
from bayesproj.model.novelty.survival import SurvivalFunction
from bayesproj.runtime.arrays import Floats, Indices

#: Probabilities this small are too rough to weigh one reading of a row against another.
_ROUGH = 1e-3
#: Two readings that give different labels leave a row undecided if the less likely one has at
#: least this weight, times the probability by which they differ.
_MATERIAL = 0.02


def read_both_ways(
    scores: Floats,
    screened: Screened,
    limits: Limits,
    score: Callable[[Floats], Floats],
    priors: Floats,
) -> Indices:
    """Mend the `scores` (m, rows) of rows whose outliers may be either extremes or mistakes.

    They were scored with the outliers at the edge of the range, and `score` is asked for them with
    those cells missing. The two readings are averaged, by how well each fits the row's other cells.
    Returns the rows on whose label the readings still disagree.
    """
    if screened.outliers is None:
        return np.empty(0, np.intp)
    doubtful = limits.doubtful(screened.outliers)
    if not len(rows := np.flatnonzero(doubtful.any(axis=1))):
        return rows
    extreme = softmax(scores[:, rows])
    mistaken = softmax(score(np.where(doubtful[rows], np.nan, screened.cells[rows])))
    # The readings start at even odds. By Bayes' rule, the ratio of their probabilities says how
    # likely the extreme is in each class, and the other cells tell which class that should be.
    weights = 1 / (1 + priors @ ((extreme + _ROUGH) / (mistaken + _ROUGH)))
    average = weights * extreme + (1 - weights) * mistaken
    scores[:, rows] = np.log(np.maximum(average, np.finfo(scores.dtype).tiny))
    conflict = np.minimum(weights, 1 - weights) * np.abs(extreme - mistaken).max(axis=0)
    differ = extreme.argmax(axis=0) != mistaken.argmax(axis=0)
    return rows.compress(differ & (conflict > _MATERIAL))


def gross_rows(
    scorer: NoveltyScorer, member: GaussianMember, screened: Screened, rows: Projected, best: Floats
) -> Indices:
    """The rows that are grossly unlike every class, leaving aside a few outlying cells.

    For speed, only those are measured whose `best` score on the axes is low, or that leave the
    envelope. A row that scores more lies, on the axes, less than two thirds as far as a gross one.
    """
    k, d = member.components.shape
    limit = SurvivalFunction.chi_square(k).distance_at(ATYPICAL)
    suspect = ~(best >= member.usual_peak - (GROSS - 1) ** 2 * limit / 2)
    if k < d or member.warp:
        suspect |= scorer.novelty.envelope.excludes(rows.features)
    cells, _, outliers = screened
    gross = np.zeros(len(cells), bool) if outliers is None else mostly_outliers(outliers, 2)
    if len(measured := np.flatnonzero(suspect & ~gross)):
        cells = cells[measured]
        cells = cells if outliers is None else np.where(outliers[measured], np.nan, cells)
        gross[measured] = scorer.gross(cells, scorer.distances(cells))
    return np.flatnonzero(gross)
