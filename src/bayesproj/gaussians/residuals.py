"""Class means and variances of rows in memory, with no matrix of features by features."""

from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.rows import Rows


class ClassResiduals(NamedTuple):
    """Rows less the mean of their class, sorted by class.

    Attributes
    ----------
    means, variances : (m, n); the variances are unbiased, and 0 for a class of under two rows
    sizes : (m,) how many observations each class is worth
    residuals : (rows, n), scaled so that a class's rows R give its covariance as RᵀR
    spans : each class's rows among the residuals
    """

    means: Floats
    variances: Floats
    sizes: Floats
    residuals: Floats
    spans: list[slice]


def class_residuals(rows: Rows) -> ClassResiduals:
    counts, sizes = rows.class_counts(), rows.class_sizes()
    order = np.argsort(rows.codes, kind="stable")
    residuals, weights = rows.X[order].astype(np.float64, copy=False), rows.frequencies[order]
    ends = np.bincount(rows.codes, minlength=len(counts)).cumsum().tolist()
    spans = list(map(slice, [0, *ends], ends))
    means, variances = np.zeros((2, len(counts), residuals.shape[1]))
    unbiasing = sizes / np.where(sizes > 1 + 1e-9, sizes - 1, np.inf)
    for code in np.flatnonzero(counts):
        block, shares = residuals[spans[code]], weights[spans[code]] / counts[code]
        means[code] = block[0]
        block -= means[code]  # first by a row of its own, so that no digits are lost
        offset = shares @ block
        block -= offset
        means[code] += offset
        block *= np.sqrt(shares * unbiasing[code])[:, None]
        variances[code] = np.einsum("ij,ij->j", block, block)
    return ClassResiduals(means, variances, sizes, residuals, spans)
