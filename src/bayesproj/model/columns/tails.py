"""How far a column's values may reach, and which lie beyond that.

A value is far if an empty stretch, several times the span of the other values, lies between it and
them. The heavier their tail and the fewer they are, the longer that stretch must be. Values that
set a class apart are never far.
"""

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.statistics.levels import LEAST_ROWS

LEAST_REACH, _MOST_REACH = 4, 1000  # in spans, for the lightest tails and for the heaviest
_MOST_WILD = 0.05  # of a column's cells, at either end
_NORMAL_TAIL = 2.44  # the range of the middle 90%, in interquartile ranges
_SCREENED_ROWS = 1024


def screened(X: Floats) -> Floats:
    return X[:: -(-len(X) // _SCREENED_ROWS)]


def ends_of(X: Floats) -> Floats:
    """Each column's least and greatest value; 0 for an empty one."""
    extremes = np.array([np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)])
    return np.where(np.isnan(extremes), 0, extremes)


def quantiles_of(columns: Floats) -> Floats:
    """Each row's quartiles, between the ends of what can't be wild: (5, columns)."""
    ordered = np.array(columns, order="C")
    ordered.sort(axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    trimmed = np.minimum(np.ceil(_MOST_WILD * last).astype(np.intp), last // 2)
    places = np.array([trimmed, last // 4, last // 2, last - last // 4, last - trimmed])
    return np.asarray(np.nan_to_num(ordered[np.arange(len(ordered)), places]), np.float64)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def reach_of(spans: Floats, quartile_ranges: Floats, tails: Floats | None = None) -> Floats:
    """How far beyond values of this span another may lie. Constants say nothing of that.

    `tails` is the span that they would have if both ends were like the one in question.
    """
    ratios = (spans if tails is None else tails) / quartile_ranges
    return np.where(
        spans > 0, spans * np.minimum(np.fmax(ratios, LEAST_REACH), _MOST_REACH), np.inf
    )


def heaviness(ranges: Floats, quartile_ranges: Floats) -> float:
    """How much farther than a Gaussian's the table's tails reach, which one column can't show."""
    varied = quartile_ranges > 0
    if not varied.any():
        return 1
    ratio = np.median(ranges[varied] / quartile_ranges[varied]) / _NORMAL_TAIL
    return float(min(np.clip(ratio, 1, 2) ** 4, LEAST_REACH))


def far_cells(columns: Floats, classes: Indices, doubt: float = 1) -> Mask:
    """Which cells of each of these columns, (columns, rows), are wildly high."""
    far = np.zeros(columns.shape, bool)
    if not len(columns):
        return far
    first, lower, _, upper, last = quantiles_of(columns)[..., None]
    descending = -np.sort(-columns.astype(np.float64, order="C"), axis=1)
    top = descending[:, : int(_MOST_WILD * len(classes)) + 2]
    rest = top[:, 1:]
    cuts = (top[:, :-1] - rest > doubt * reach_of(rest - first, upper - lower)) & (rest >= last)
    cuts &= (columns == columns).sum(axis=1)[:, None] > 2 * LEAST_ROWS
    for at, cut in zip(*np.nonzero(cuts), strict=True):
        beyond = columns[at] > rest[at, cut]
        if not mark_a_class(beyond, classes):
            far[at] = beyond
    return far


def mark_a_class(rows: Mask, classes: Indices) -> bool:
    """Whether these rows are too large a part of some class to be accidents."""
    sizes = np.bincount(classes)
    typical = np.minimum(sizes / 2, np.maximum(2 * _MOST_WILD * sizes, 2 * LEAST_ROWS))
    return bool((np.bincount(classes, rows) >= typical)[sizes > 0].any())
