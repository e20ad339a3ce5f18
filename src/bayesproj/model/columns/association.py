"""Whether something about a row, such as its level or a missing cell, depends on its class."""

import numpy as np

from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import chi_square_bound

#: Minus the log of a chance of one in a hundred.
SURPRISING = 4.6


def depends_on_class(marked: Mask, rows: Rows, surprise: float) -> Mask:
    """The columns of `marked` (rows, n) that are true more often in some classes than in others."""
    members = 1.0 * (rows.codes == np.unique(rows.codes)[:, None])
    counts = members @ marked
    return associated(np.stack([counts, members.sum(axis=1)[:, None] - counts]), rows, surprise)


def associated(counts: Floats, rows: Rows, surprise: float) -> Mask:
    """For each table of counts (values, classes, tables), whether the value depends on the class.

    This is a G-test, which errs with a chance of at most exp(−surprise). A group counts as one
    row, since its rows tend to share their values, as a field's pixels share a cloud.
    """
    n_values, n_classes, _ = counts.shape
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / counts.sum(axis=(0, 1))
    ratios = np.divide(counts, expected, out=np.ones(counts.shape), where=counts > 0)
    statistics = 2 * (counts * np.log(ratios)).sum(axis=(0, 1))
    if rows.groups is not None and counts.size:
        statistics *= len(set(rows.groups.tolist())) / len(rows)
    return np.asarray(statistics > chi_square_bound((n_values - 1) * (n_classes - 1), surprise))
