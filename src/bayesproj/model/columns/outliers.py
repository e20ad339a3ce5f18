"""Finding the outliers and the codes for "missing" among training rows.

A value is far if an empty stretch, several times the span of the column's other values, lies
between it and them. The heavier their tail, the longer that stretch must be. Far values that are
common, in the column or in one class, are ordinary values. The others are evidence if they tell
the class, and are otherwise of no use to learn from.
"""

import numpy as np

from bayesproj.model.columns.imputation import column_ranges
from bayesproj.model.columns.limits import CONVENTIONAL_CODES, LARGEST, Limits, always_missing
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.statistics.levels import LEAST_ROWS
from bayesproj.statistics.rows import Rows, chi_square_bound

#: The empty stretch is at least so many spans long.
_LEAST_REACH = 4
#: At most this share of a column's distinct values, and of its rows, are outliers at either end.
_OUTER_SHARE = 0.05
_SCREENED_ROWS = 256
#: The direction of each end of a column. Pairs of arrays below are for the lower end and the upper.
_OUTWARD = np.array([[-1], [1]])


def fit_limits(X: Floats, rows: Rows) -> Limits:
    """The limits of the numbers X (rows, n), which may hold NaN. `rows` has the classes."""
    if np.abs(ranges := column_ranges(X)).max() > LARGEST:
        ranges = column_ranges(X := np.where(np.abs(X) <= np.float64(LARGEST), X, np.nan))
    if rows.nodata is None:
        return Limits.unfenced(*ranges)
    # A few rows and the extremes show which columns may have far values.
    edges, fences = _ends(np.vstack([X[:: -(-len(X) // _SCREENED_ROWS)], ranges]))
    suspects = np.flatnonzero(((edges != ranges) | _is_conventional(ranges)).any(axis=0))
    values = X[:, suspects].astype(np.float64)
    found, fences[:, suspects], coded, kept = _classify(values, rows, X.shape[1] > len(X))
    edges[:, suspects] = found
    # New rows may hold -999 and the like, though training rows did not.
    negative = CONVENTIONAL_CODES[CONVENTIONAL_CODES <= -999, None]
    expected = _out_of_reach(negative, edges) & (negative < edges[0]) & (edges[0] < edges[1])
    fences[0] = np.fmax(fences[0], np.nextafter(np.where(expected, negative, -np.inf).max(0), 0))
    # Outliers that are kept have a place of their own, a span beyond the other values.
    edges[:, suspects] += _OUTWARD * kept * (found[1] - found[0])
    codes = tuple(np.unique(values[coded & ~always_missing(values)]).tolist())
    # Each class is credited with its share of one more outlier, so that no rate is 0.
    beyond = np.array([found[0] > values, found[1] < values]) & kept[:, None] & ~coded
    shares = _class_shares(beyond, rows) + 1 / len(X)
    rates = {int(suspects[at]): shares[..., at] for at in np.flatnonzero(kept.any(axis=0))}
    (low, high), (minimum, maximum) = fences.clip(-LARGEST, LARGEST), edges
    return Limits(low, high, minimum, maximum, rows.nodata, codes, tuple(rates), rates)


def _classify(X: Floats, rows: Rows, wide: bool) -> tuple[Floats, Floats, Mask, Mask]:
    """As `_ends`, then which cells are codes, and which ends have outliers to keep.

    A `wide` table has too few rows to show that any outlier says nothing of the class.
    """
    conventional = _is_conventional(X)
    others = np.where(conventional, np.nan, X)
    conventional &= _out_of_reach(X, column_ranges(others)) & (others == others).any(axis=0)
    edges, fences = _ends(np.where(conventional, np.nan, X))
    beyond = np.array([edges[0] > X, edges[1] < X]) & ~(conventional & always_missing(X))
    # Far values are evidence unless shown otherwise, so a weak association is enough.
    telling = np.array([depends_on_class(cells, rows, chance=0.1) for cells in beyond])
    likely_codes = conventional | _repeated(X, beyond.any(axis=0))
    coded = likely_codes & (always_missing(X) | (X < 0) | (beyond & ~telling[:, None]).any(axis=0))
    beyond &= ~coded
    common = beyond.sum(axis=1) > max(_OUTER_SHARE * len(X), LEAST_ROWS)
    common |= (_class_shares(beyond, rows) >= 0.5).any(axis=1)
    outlying = (beyond & ~common[:, None]).any(axis=0)
    edges = column_ranges(np.where(coded | outlying, np.nan, X))
    widened = edges + _OUTWARD * _LEAST_REACH * (edges[1] - edges[0])
    fences = np.where(common, widened, fences)
    # The fences must shut out every code, however near it lies.
    below = np.where(edges[0] > X, X, -np.inf).max(axis=0)
    above = np.where(edges[1] < X, X, np.inf).min(axis=0)
    fences = fences.clip(*np.nextafter([below, above], edges))
    return edges, fences, coded, (telling | wide) & beyond.any(axis=1) & ~common


@np.errstate(all="ignore")
def _ends(X: Floats) -> tuple[Floats, Floats]:
    """The last ordinary value at each end of each column, and the fence beyond it; both (2, n).

    Values that repeat count once.
    """
    ordered = np.sort(X.T.astype(np.float64, order="C"), axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = np.nan
    ordered.sort(axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1, keepdims=True) - 1, 0)

    def ranked(places: Indices) -> Floats:
        return np.asarray(np.nan_to_num(np.take_along_axis(ordered, places, 1)))

    n_outer = ((last + 1) * _OUTER_SHARE).round().astype(np.intp)
    depths = np.minimum(np.arange(n_outer.max(initial=0) + 1), n_outer)
    tails = np.array([ranked(depths), ranked(last - depths)])  # from the outside in
    spans = np.abs(tails - tails[::-1, :, -1:])
    quartile_range = ranked(last - last // 4) - ranked(last // 4)
    heaviness = 2 * np.abs(tails - ranked(last // 2)) / quartile_range
    reaches = np.where(spans > 0, spans * np.maximum(heaviness, _LEAST_REACH), np.inf)
    cuts = np.abs(np.diff(tails)) > reaches[..., 1:]
    depth = (cuts * depths[:, 1:]).max(axis=2, initial=0, keepdims=True)
    edges, reaches = (np.take_along_axis(part, depth, 2)[..., 0] for part in (tails, reaches))
    return edges, edges + _OUTWARD * reaches


def _is_conventional(values: Floats) -> Mask:
    return np.asarray(np.isin(values, CONVENTIONAL_CODES) | always_missing(values))


def _out_of_reach(codes: Floats, edges: Floats) -> Mask:
    """Which conventional codes can't belong with the values between these edges.

    One of three nines or more must lie a span beyond them, or below 0 where they never do. A
    smaller one is often a true value, so it must lie as far as any outlier, and be twice as large.
    """
    (low, high), large = edges, np.abs(codes) >= 999
    margins = np.where(large, high - low, np.fmax(_LEAST_REACH * (high - low), np.abs(codes) / 2))
    impossible = large & (codes < 0) & (low >= 0)
    return np.asarray((codes < low - margins) | (codes > high + margins) | impossible)


def _repeated(X: Floats, far: Mask) -> Mask:
    """The far cells whose value fills several rows of its column. A common 0 is a measurement."""
    pairs = np.column_stack([np.nonzero(far)[1], X[far]])
    _, which, counts = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    repeated = far.copy()
    repeated[far] = (counts[which] >= LEAST_ROWS) & (X[far] != 0)
    return repeated


def _class_shares(marked: Mask, rows: Rows) -> Floats:
    """The share of each class's rows that are marked, (..., m, n) for cells (..., rows, n)."""
    members = 1.0 * (rows.codes == np.arange(len(rows.labels))[:, None])
    return np.asarray(members @ marked / np.maximum(members.sum(axis=1, keepdims=True), 1))


def depends_on_class(marked: Mask, rows: Rows, chance: float, together: bool = False) -> Mask:
    """The columns of `marked` (rows, n) that are true more often in some classes than in others.

    This is a G-test of each column, or of all `together`, which errs with at most this chance. A
    group counts as one row, since its rows tend to share their values, as pixels share a cloud.
    """
    shares, sizes = _class_shares(marked, rows), np.bincount(rows.codes, minlength=len(rows.labels))
    found, overall = np.array([shares, 1 - shares]), sizes @ shares / len(rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = sizes[:, None] * found * np.log(found / np.array([[overall], [1 - overall]]))
    statistics, freedom = 2 * np.nansum(terms, axis=(0, 1)), np.count_nonzero(sizes) - 1
    if rows.groups is not None and marked.size:
        statistics *= len(set(rows.groups.tolist())) / len(rows)
    if together:
        statistics, freedom = statistics.sum(), freedom * len(statistics)
    return np.asarray(statistics > chi_square_bound(float(freedom), -np.log(chance)))
