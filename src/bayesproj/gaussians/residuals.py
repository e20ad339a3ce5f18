"""Class means and variances of rows in memory, with no matrix of features by features."""

from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.statistics.rows import Rows, unbiasing
from bayesproj.statistics.sampling import class_spans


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
    counts, sizes, m = rows.class_counts(), rows.class_sizes(), len(rows.labels)
    order = np.argsort(rows.codes, kind="stable")
    residuals, codes = rows.X[order].astype(np.float64, copy=False), rows.codes[order]
    shares = rows.frequencies[order] / counts[codes]
    spans = class_spans(codes, m)
    means, variances = np.zeros((2, m, residuals.shape[1]))
    roots = np.sqrt(shares * unbiasing(sizes)[codes])[:, None]
    for code in np.flatnonzero(counts).tolist():
        span = spans[code]
        block, origin = residuals[span], residuals[span.start].copy()
        block -= origin  # first by a row of its own, so that no digits are lost
        offset = shares[span] @ block
        block -= offset
        block *= roots[span]
        means[code], variances[code] = origin + offset, np.einsum("ij,ij->j", block, block)
    return ClassResiduals(means, variances, sizes, residuals, spans)
