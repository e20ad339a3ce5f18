"""Which columns a search considers, in an order that does not depend on the input's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.residuals import class_residuals
from bayesproj.gaussians.shrinkage import Shrinkage, pooled_covariance, ridge_variances
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import random_keys
from bayesproj.statistics.summary import Summary

#: Keeps a small class's chance variance from passing for a difference.
FIRST_SHRINKAGE = Shrinkage(pooling=4.0, ridge=1e-4)
MOST_CANDIDATES = 2_500


class Candidates(NamedTuple):
    """Columns of a summary, the required ones first, and then the best alone.

    Attributes
    ----------
    columns : their numbers in the summary
    rows : the sample on them, centred and divided by their `spans`
    ridge_shape : what a ridge of 1 adds to their variances on that scale
    """

    columns: Indices
    rows: Rows
    spans: Floats
    ridge_shape: Floats


def candidates(
    summary: Summary, priors: Floats, settings: SelectionSettings, needed: int, room: int
) -> Candidates:
    """At most `room` columns. Constant ones serve only to make up the `needed`.

    A column's merit is log(total variance) − mean log(class variance), which bounds twice the
    information that it has about the class, in its means and its variances alike.
    """
    sample, (low, high) = summary.sample, summary.feature_range
    varying = (high > low) | (high == low).all()  # in a training fold, none may vary
    spans = np.where(high > low, summary.feature_spans, 1)
    X = np.subtract(sample.X, low, dtype=np.float64, order="C")
    X /= spans
    X -= X.mean(axis=0)
    means, variances, sizes, _, _ = class_residuals(replace(sample, X=X))
    with np.errstate(over="ignore"):  # spans too large to square are refused there
        within = pooled_covariance(variances, sizes) * spans**2
        ridge = ridge_variances(within, spans * varying) / spans**2
    ridge[~varying] = ridge.max()

    variances = FIRST_SHRINKAGE.pool(variances, sizes) + FIRST_SHRINKAGE.ridge * ridge
    shares = (priors + np.sign(priors) / np.count_nonzero(priors)) / 2  # so that rare ones show
    total = shares @ (variances + (means - shares @ means) ** 2)
    merit = np.where(high > low, np.log(total) - shares @ np.log(variances), -1)
    merit[list(settings.exclude)], merit[list(settings.include)] = -np.inf, np.inf
    # Equal merits go by the columns' values, and copies by their names.
    marks = random_keys(np.arange(len(X)), 0) / 2.0**64 @ X
    names = np.array(sample.names or range(len(merit)))
    order = np.lexsort((names, marks.round(6), -merit.round(9)))
    columns = _shortlist(order[: max(np.count_nonzero(merit > -1), needed)], needed, room)
    rows = replace(sample, X=X.take(columns, axis=1), names=None)
    return Candidates(columns, rows, spans[columns], ridge[columns])


def _shortlist(order: Indices, needed: int, room: int) -> Indices:
    """Where there are too many, a third of the room goes to columns spread over the rest.

    In a spectrum, the best alone are all neighbours, and say the same thing.
    """
    if len(order) <= max(room, needed):
        return order
    n_best = max(room - room // 3, needed)
    spread = np.linspace(n_best, len(order), max(room - n_best, 0), endpoint=False)
    return np.concatenate([order[:n_best], order[spread.astype(np.intp)]])
