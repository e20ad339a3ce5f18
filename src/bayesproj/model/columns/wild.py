"""Wild values: codes for "missing", and cells and rows far beyond all others.

A value is wild if an empty stretch, several times the span of the other values, lies between it and
them. The heavier their tail and the fewer they are, the longer that stretch must be. Values that
set a class apart are never wild.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from bayesproj.model.columns.codes import (
    EXPECTED_CODES,
    LARGEST,
    SMALL_CODES,
    conventional_codes,
    is_code,
    looks_like_code,
)
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.statistics.levels import LEAST_ROWS

_REACH = (4, 1000)  # in spans, for the lightest tails and for the heaviest
_MOST_WILD = 0.05  # of a column's cells, at either end
_ROWS_TO_KNOW_A_TAIL = 100
_LOG_DOUBT = 0.5  # logarithms have light tails
_NORMAL_TAIL = 2.44  # the range of the middle 90%, in interquartile ranges
_MIDDLE = np.array([0.25, 0.75])
_MOST_CODES = 3  # at one end of a column, as in 97, 98 and 99
_MANY_VALUES = 10  # enough to show a column's span
_SCREENED_ROWS = 1024
_SCREENED_COLUMNS = 64


class Survey(NamedTuple):
    """What is wild in training rows, and the limits of what will count as sound from then on."""

    cells: Mask | None  # (rows, n); None if none is wild
    rows: Indices  # wild as a whole
    minimum: Floats  # (n,) of the sound cells
    maximum: Floats
    low: Floats  # (n,) the fences
    high: Floats


def survey(X: Floats, classes: Indices) -> Survey:
    """Find the wild among rows X, in which NaN is a gap."""
    sound = _without_codes(X, classes)
    minimum, maximum = _extremes(sound)
    first, lower, median, upper, last = _quantiles(_screened(sound).T)
    rows = _wild_rows(sound, median, upper - lower, classes)
    suspects = np.flatnonzero(maximum - minimum > _REACH[0] * (last - first))
    doubt = (1 + _ROWS_TO_KNOW_A_TAIL / len(X)) * _heaviness(last - first, upper - lower)
    far = _far(sound[:, suspects].T, classes, doubt) | _far(-sound[:, suspects].T, classes, doubt)
    cells = None
    if sound is not X or len(rows) or far.any():
        sound = sound.copy() if sound is X else sound
        sound[:, suspects] = np.where(far.T, np.nan, sound[:, suspects])
        cells = np.isnan(sound) & ~np.isnan(X)
        sound[rows] = np.nan
        minimum, maximum = _extremes(sound)
    minimum, maximum = minimum.astype(np.float64), maximum.astype(np.float64)
    below, above = doubt * _reach(
        maximum - minimum, upper - lower, 2 * np.array([median - minimum, maximum - median])
    )
    low = -_fence(-maximum, -minimum, below, -EXPECTED_CODES, floor=0)
    high = _fence(minimum, maximum, above, EXPECTED_CODES)
    if cells is not None:  # what is wild now must stay so
        at, values = np.nonzero(cells)[1], X[cells].astype(np.float64)
        np.maximum.at(
            low, at, np.where(values < minimum[at], np.nextafter(values, np.inf), -np.inf)
        )
        np.minimum.at(
            high, at, np.where(values > maximum[at], np.nextafter(values, -np.inf), np.inf)
        )
        cells[rows] = ~np.isnan(X[rows])
    return Survey(cells, rows, minimum, maximum, low, high)


def take_on_trust(X: Floats) -> Survey:
    """As `survey`, but nothing is wild unless it is too large to compute with."""
    cells, fence = np.abs(X, dtype=np.float64) > LARGEST, np.full(X.shape[1], LARGEST)
    minimum, maximum = _extremes(np.where(cells, np.nan, X))
    return Survey(
        cells if cells.any() else None, np.empty(0, np.intp), minimum, maximum, -fence, fence
    )


def _extremes(X: Floats) -> Floats:
    """Each column's least and greatest value; 0 for an empty one."""
    extremes = np.array([np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)])
    return np.where(np.isnan(extremes), 0, extremes)


def _quantiles(columns: Floats) -> Floats:
    """Each row's quartiles, between the ends of what can't be wild: (5, columns)."""
    ordered = np.array(columns, order="C")
    ordered.sort(axis=1)
    last = np.maximum(np.count_nonzero(ordered == ordered, axis=1) - 1, 0)
    trimmed = np.minimum(np.ceil(_MOST_WILD * last).astype(np.intp), last // 2)
    places = np.array([trimmed, last // 4, last // 2, last - last // 4, last - trimmed])
    return np.asarray(np.nan_to_num(ordered[np.arange(len(ordered)), places]), np.float64)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _reach(spans: Floats, quartile_ranges: Floats, tails: Floats | None = None) -> Floats:
    """How far beyond values of this span another may lie. Constants say nothing of that.

    `tails` is the span that they would have if both ends were like the one in question.
    """
    ratios = (spans if tails is None else tails) / quartile_ranges
    return np.where(spans > 0, spans * np.minimum(np.fmax(ratios, _REACH[0]), _REACH[1]), np.inf)


def _heaviness(ranges: Floats, quartile_ranges: Floats) -> float:
    """How much farther than a Gaussian's the table's tails reach, which one column can't show."""
    varied = quartile_ranges > 0
    if not varied.any():
        return 1
    ratio = np.median(ranges[varied] / quartile_ranges[varied]) / _NORMAL_TAIL
    return float(min(np.clip(ratio, 1, 2) ** 4, _REACH[0]))


def _screened(X: Floats) -> Floats:
    return X[:: -(-len(X) // _SCREENED_ROWS)]


def _without_codes(X: Floats, classes: Indices) -> Floats:
    """X with NaN for its codes, uncopied if it has none."""
    ends, sample = _extremes(X), _screened(X)
    # A column's own code is one of its extremes, repeats, and lies apart from the next value.
    at_ends = sample == ends[:, None]
    repeated = np.flatnonzero((at_ends.sum(axis=1) * (ends != 0) > 1).any(axis=0))
    ordered = np.sort(sample[:, repeated], axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        widest = np.fmax.reduce(np.diff(ordered, axis=0), axis=0, initial=0)
        apart = widest > np.ptp(ends[:, repeated], axis=0) / _MOST_CODES
    suspects = is_code(ends[0]) | is_code(ends[1])
    suspects[repeated] |= apart | np.isin(ends[0, repeated], SMALL_CODES)
    sound = X
    for column in np.flatnonzero(suspects):
        codes = conventional_codes(X[:, column])
        codes |= _own_codes(np.where(codes, np.nan, X[:, column]), classes)
        if codes.any():
            sound = X.copy() if sound is X else sound
            sound[codes, column] = np.nan
    return sound


def _fence(
    minimum: Floats, maximum: Floats, reach: Floats, codes: Floats, floor: float = -np.inf
) -> Floats:
    """The upper fence. It stops short of codes a span beyond, or above a `floor` never passed."""
    codes = codes[:, None]
    known = (codes - maximum > maximum - minimum) | ((codes > floor) & (maximum <= floor))
    nearest = np.where(known, np.nextafter(codes, -np.inf), LARGEST).min(axis=0)
    return np.asarray(np.minimum(maximum + reach, nearest))


def _own_codes(values: Floats, classes: Indices) -> Mask:
    """Values that a column repeats far beyond its others, such as 88 and 99 on a scale of 1 to 5.

    These may fill any share of it, unless they set a class apart. A common 0 is a measurement.
    """
    distinct, counts = np.unique(values[~np.isnan(values)].astype(np.float64), return_counts=True)
    codes, sizes = np.zeros(len(values), bool), np.bincount(classes)
    for sign, n_codes in product((1, -1), range(1, min(_MOST_CODES + 1, len(distinct) - 1))):
        ordered, repeats = sign * distinct[::sign], counts[::sign]
        rest, ends = ordered[:-n_codes], ordered[-n_codes:]
        if repeats[-n_codes:].sum() < LEAST_ROWS * n_codes or 0 in ends:
            continue
        middle = rest[repeats[:-n_codes].cumsum().searchsorted(repeats[:-n_codes].sum() * _MIDDLE)]
        reach = _reach(rest[-1] - rest[0], middle[1] - middle[0])
        apart = ends[0] - rest[-1] > reach
        if len(rest) < _MANY_VALUES:  # doses of 5, 10, 20 and 500 lie as far apart
            apart &= all(map(looks_like_code, sign * ends))
        elif sign < 0 and rest[-1] < 0:
            apart |= np.isin(-ends, SMALL_CODES).all()
        if apart:
            found = np.isin(values, sign * ends)
            shares = np.bincount(classes, found)[sizes > 0] / sizes[sizes > 0]
            codes |= found & (shares.max() < max(0.5, 2 * shares.min()))
    return codes


def _far(columns: Floats, classes: Indices, doubt: float = 1) -> Mask:
    """Which cells of each of these columns, (columns, rows), are wildly high."""
    far = np.zeros(columns.shape, bool)
    if not len(columns):
        return far
    first, lower, _, upper, last = _quantiles(columns)[..., None]
    descending = -np.sort(-columns.astype(np.float64, order="C"), axis=1)
    top = descending[:, : int(_MOST_WILD * len(classes)) + 2]
    rest = top[:, 1:]
    cuts = (top[:, :-1] - rest > doubt * _reach(rest - first, upper - lower)) & (rest >= last)
    cuts &= (columns == columns).sum(axis=1)[:, None] > 2 * LEAST_ROWS
    for at, cut in zip(*np.nonzero(cuts), strict=True):
        beyond = columns[at] > rest[at, cut]
        if not _mark_a_class(beyond, classes):
            far[at] = beyond
    return far


def _mark_a_class(rows: Mask, classes: Indices) -> bool:
    """Whether these rows are too large a part of some class to be accidents."""
    sizes = np.bincount(classes)
    typical = np.minimum(sizes / 2, np.maximum(2 * _MOST_WILD * sizes, 2 * LEAST_ROWS))
    return bool((np.bincount(classes, rows) >= typical)[sizes > 0].any())


def _blank_rows(X: Floats, classes: Indices) -> Mask:
    """Rows of one value throughout, as a failed reading gives, that most columns never reach."""
    blank = X[:, 0] == X[:, -1]
    blank[blank] = (X[blank] == X[blank, :1]).all(axis=1)
    if blank.any() and not blank.all():
        values, (low, high) = X[blank, :1], _extremes(X[~blank])
        beyond = np.count_nonzero((values < low) | (values > high), axis=1)
        blank[blank] = beyond > max(X.shape[1] / 2, 3)
    return np.asarray(blank & (blank.any() and not _mark_a_class(blank, classes)))


def _wild_rows(X: Floats, medians: Floats, quartile_ranges: Floats, classes: Indices) -> Indices:
    """The rows that are blank, far out in most features at once, or all off by a factor."""
    columns = np.flatnonzero(quartile_ranges > 0)
    if len(columns) < 3:
        return np.empty(0, np.intp)
    columns = columns[:: -(-len(columns) // _SCREENED_COLUMNS)]
    X, medians = X.take(columns, axis=1), medians[columns]
    sizes = np.fmax(np.abs(X - medians), 0) / quartile_ranges[columns]
    wild = _far(_quantiles(sizes)[None, 2], classes)[0] | _blank_rows(X, classes)
    # A unit shows as a factor only in features that lie away from 0.
    if (away := np.abs(medians) > quartile_ranges[columns] / 2).sum() >= 3:
        ratios = X.compress(away, axis=1) / medians[away]
        ratios[ratios <= 0] = np.nan
        factors = _quantiles(ratios)[2]
        logs = np.log(np.where(factors > 0, factors, 1))
        wild |= _far(np.array([logs, -logs]), classes, _LOG_DOUBT).any(axis=0)
    return np.flatnonzero(wild)
