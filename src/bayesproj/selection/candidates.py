"""Which columns the searches consider, in an order that does not depend on the input's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.gaussians.residuals import class_residuals
from bayesproj.gaussians.shrinkage import Shrinkage, pooled_covariance, ridge_variances
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.selection.settings import SelectionSettings
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import random_keys
from bayesproj.validation.splits import Split

#: Keeps a small class's chance variance from passing for a difference.
_MERIT_SHRINKAGE = Shrinkage(pooling=4.0, ridge=1e-4)


class Candidates(NamedTuple):
    """Columns of a table: the required ones first, and then those that separate best alone.

    Attributes
    ----------
    columns : their numbers in the table
    rows : the table on them, each centred and divided by its range
    ridge_shape : what a ridge of 1 adds to their variances on that scale
    shortlists : (s, c), the places among `columns` of those that each search may choose
    """

    columns: Indices
    rows: Rows
    ridge_shape: Floats
    shortlists: Indices


def candidates(
    rows: Rows,
    splits: list[Split],
    priors: Floats,
    settings: SelectionSettings,
    sizes: range,
    room: int,
) -> Candidates:
    """At most `room` columns for the training rows of each split, and for all the rows.

    Constant columns serve only to make up the largest of the `sizes`.
    """
    low, high = rows.X.min(axis=0).astype(np.float64), rows.X.max(axis=0)
    spans, constant = np.where(high > low, high - low, 1), high == low
    X = np.subtract(rows.X, low, dtype=np.float64, order="C")
    X /= spans
    X -= X.mean(axis=0)
    scaled = replace(rows, X=X, names=None)
    _, variances, class_sizes, _, _ = class_residuals(scaled)
    with np.errstate(over="ignore"):  # ranges too large to square are refused there
        within = pooled_covariance(variances, class_sizes) * spans**2
        ridge = ridge_variances(within, spans * (~constant | constant.all())) / spans**2
    ridge[constant] = ridge.max()
    # Equal merits go by the columns' values, and copies by their names.
    ties = (
        np.array(rows.names or range(len(spans))),
        (random_keys(np.arange(len(X)), 0) / 2.0**64 @ X).round(6),
    )

    def ranking(part: Rows) -> Indices:
        merit = np.where(constant, -1, _merits(part, priors, ridge))
        merit[list(settings.exclude)], merit[list(settings.include)] = -np.inf, np.inf
        return np.lexsort((*ties, -merit.round(9)))[: max(np.count_nonzero(merit > -1), sizes[-1])]

    order, room = ranking(scaled), max(room, 2 * sizes[-1])
    shortlists = [order] * (len(splits) + 1)
    if len(order) > room:
        # In a spectrum the best alone are all neighbours, so a third are spread over the rest.
        spread = np.linspace(room - room // 3, len(order), room // 3, endpoint=False)
        kept = np.append(np.arange(room - room // 3), spread.astype(np.intp))
        shortlists = [*(ranking(scaled.take(train))[kept] for train, _ in splits), order[kept]]
    columns = order[np.isin(order, shortlists)]
    places = np.array([np.flatnonzero(np.isin(columns, own)) for own in shortlists])
    return Candidates(columns, replace(scaled, X=X.take(columns, axis=1)), ridge[columns], places)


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
