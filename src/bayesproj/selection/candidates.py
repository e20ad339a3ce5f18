"""What the searches choose among, in an order that does not depend on the order of the input.

A candidate belongs to a run of `width` neighbouring columns, and is the run's mean, slope or
curvature. Choosing it chooses the whole run. With a width of 1, the candidates are the columns.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.residuals import class_residuals
from bayesproj.gaussians.shrinkage import Shrinkage, pooled_covariance, ridge_variances
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.runs import Runs
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import random_keys
from bayesproj.validation.splits import Split

#: Keeps a small class's chance variance from passing for a difference.
_MERIT_SHRINKAGE = Shrinkage(pooling=4.0, ridge=1e-4)


class Candidates(NamedTuple):
    """The required candidates first, and then those that separate best alone.

    Attributes
    ----------
    starts, width : the first column of each one's run, and the length of every run
    rows : their values, each centred and divided by its range
    ridge_shape : what a ridge of 1 adds to their variances on that scale
    shortlists : (s, c), the numbers of those that each search may choose
    """

    starts: Indices
    width: int
    rows: Rows
    ridge_shape: Floats
    shortlists: Indices


def candidates(
    rows: Rows, runs: Runs, splits: list[Split], priors: Floats, room: int
) -> Candidates:
    """About `room` candidates at most, for the training rows of each split and for all the rows."""
    starts, width = runs.starts, runs.width
    shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, width), min(width - 1, 2))
    X = sum(shape[:, None] * rows.X[:, None, starts + at] for at, shape in enumerate(shapes))
    X, starts = np.reshape(X, (len(rows), -1)), np.tile(starts, shapes.shape[1])
    constant = np.ptp(X, axis=0) == 0
    spans = np.where(constant, 1, np.ptp(X, axis=0))
    scaled = replace(rows, X=(X - X.mean(axis=0)) / spans, names=None)
    _, variances, sizes, _, _ = class_residuals(scaled)
    with np.errstate(over="ignore"):  # ranges too large to square are refused there
        within = pooled_covariance(variances, sizes) * spans**2
        ridge = ridge_variances(within, spans * (~constant | constant.all())) / spans**2
    ridge[constant] = ridge.max()
    # Equal merits are ordered by the candidates' values, and copies by their names.
    keys = random_keys(np.arange(len(rows)), 0) / 2.0**64 @ scaled.X
    ties = np.take(rows.names, starts) if rows.names else starts, keys.round(6)
    # Each choice rules out the candidates that overlap it, so this many are enough for any search.
    needed = runs.sizes[-1] * shapes.shape[1] * (2 * width - 1)
    count, room = max(np.count_nonzero(~constant) + runs.n_required, needed), max(room, 2 * needed)

    def ranking(part: Rows) -> Indices:
        merit = np.where(constant, -1, _merits(part, priors, ridge))
        merit[: runs.n_required] = np.inf
        return np.lexsort((*ties, -merit.round(9)))[:count]

    order = ranking(scaled)
    shortlists = [order] * (len(splits) + 1)
    if len(order) > room:
        # In a spectrum the best alone are all neighbours, so a third are spread over the rest.
        spread = np.linspace(room - room // 3, len(order), room // 3, endpoint=False)
        kept = np.append(np.arange(room - room // 3), spread.astype(np.intp))
        shortlists = [*(ranking(scaled.take(train))[kept] for train, _ in splits), order[kept]]
    used = order[np.isin(order, shortlists)]
    places = np.array([np.flatnonzero(np.isin(used, own)) for own in shortlists])
    return Candidates(
        starts[used], width, replace(scaled, X=scaled.X[:, used]), ridge[used], places
    )


def _merits(rows: Rows, priors: Floats, ridge_shape: Floats) -> Floats:
    """log(total variance) − mean log(class variance) of each column.

    It bounds twice the information that the column has about the class, in its means and its
    variances alike. Half of the weight is shared equally, so that rare classes count.
    """
    means, variances, sizes, _, _ = class_residuals(rows)
    variances = _MERIT_SHRINKAGE.pool(variances, sizes) + _MERIT_SHRINKAGE.ridge * ridge_shape
    shares = (priors + np.sign(priors) / np.count_nonzero(priors)) / 2
    total = shares @ (variances + (means - shares @ means) ** 2)
    return np.asarray(np.log(total) - shares @ np.log(variances))
