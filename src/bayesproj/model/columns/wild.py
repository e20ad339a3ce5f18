"""Wild values: codes for "missing", and cells and rows far beyond all others.

A value is wild if an empty stretch, several times the span of the other values, lies between it and
them. The heavier their tail and the fewer they are, the longer that stretch must be. Values that
set a class apart are never wild.
"""

from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.statistics.levels import LEAST_ROWS

_NINES = [10.0**digits - 1 for digits in range(3, 10)]
_TYPE_LIMITS = [-(2.0**31), -32768, -32767, 32767, 65535, 2.0**31 - 1, 2.0**32 - 1]
#: What people and programs write for a missing number.
_FILL_CODES = np.sort([-99, *_NINES, *np.negative(_NINES), *_TYPE_LIMITS])
#: Past this, squares overflow.
LARGEST = 1e150
_FLOAT32_LIMIT = (3.4e38, 3.403e38)
#: Values as small as -99 may be true in new rows, as reflectances over water are.
_FENCED_CODES = np.append(_FILL_CODES[_FILL_CODES != -99], [-_FLOAT32_LIMIT[0], _FLOAT32_LIMIT[0]])
_REACH = (4, 1000)  # in spans, for the lightest tails and for the heaviest
_MOST_WILD = 0.05  # of a column's cells, at either end
_ROWS_TO_KNOW_A_TAIL = 100
_LOG_DOUBT = 0.5  # logarithms have light tails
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


def is_fill(values: Floats) -> Mask:
    """Which values are conventional codes, infinity, or the limit of a floating-point type."""
    values = values.astype(np.float64)
    sizes = np.abs(values)
    at_limit = (sizes >= _FLOAT32_LIMIT[0]) & (sizes <= _FLOAT32_LIMIT[1])
    listed = np.isin(values, _FILL_CODES)
    return np.asarray(listed | at_limit | (sizes > LARGEST))


def survey(X: Floats, classes: Indices) -> Survey:
    """Find the wild among rows X, in which NaN is a gap."""
    sound = X
    minimum, maximum = _extremes(X)
    for column in np.flatnonzero(is_fill(minimum) | is_fill(maximum)):
        if (fills := _fills(X[:, column])).any():
            sound = sound.copy() if sound is X else sound
            sound[fills, column] = np.nan
    if sound is not X:
        minimum, maximum = _extremes(sound)
    first, lower, median, upper, last = _quantiles(sound[:: -(-len(X) // _SCREENED_ROWS)].T)
    rows = _wild_rows(sound, median, upper - lower, classes)
    suspects = np.flatnonzero(maximum - minimum > _REACH[0] * (last - first))
    doubt = 1 + _ROWS_TO_KNOW_A_TAIL / len(X)
    far = _far(sound[:, suspects].T, classes, doubt) | _far(-sound[:, suspects].T, classes, doubt)
    cells = None
    if sound is not X or len(rows) or far.any():
        sound = sound.copy() if sound is X else sound
        sound[:, suspects] = np.where(far.T, np.nan, sound[:, suspects])
        cells = np.isnan(sound) & ~np.isnan(X)
        sound[rows] = np.nan
        minimum, maximum = _extremes(sound)
    minimum, maximum = minimum.astype(np.float64), maximum.astype(np.float64)
    reach = doubt * _reach(maximum - minimum, upper - lower)
    low = -_fence(-maximum, -minimum, reach, -_FENCED_CODES, floor=0)
    high = _fence(minimum, maximum, reach, _FENCED_CODES)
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


def _reach(spans: Floats, quartile_ranges: Floats) -> Floats:
    """How far beyond values of this span another may lie. Constants say nothing of that."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(spans > 0, spans * np.clip(spans / quartile_ranges, *_REACH), np.inf)


def _fence(
    minimum: Floats, maximum: Floats, reach: Floats, codes: Floats, floor: float = -np.inf
) -> Floats:
    """The upper fence. It stops short of codes a span beyond, or above a `floor` never passed."""
    codes = codes[:, None]
    known = (codes - maximum > maximum - minimum) | ((codes > floor) & (maximum <= floor))
    nearest = np.where(known, np.nextafter(codes, -np.inf), LARGEST).min(axis=0)
    return np.asarray(np.minimum(maximum + reach, nearest))


def _fills(values: Floats) -> Mask:
    """The codes that lie a span beyond the other values, or below 0 when they never do."""
    values, codes = values.astype(np.float64), is_fill(values)
    rest = values[~codes & ~np.isnan(values)]
    if not len(rest):
        return codes
    low, high = rest.min(), rest.max()
    beyond = (values < 2 * low - high) | (values > 2 * high - low) | ((values < 0) & (low >= 0))
    return np.asarray(codes & beyond)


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
    sizes = np.bincount(classes)
    for at, cut in zip(*np.nonzero(cuts), strict=True):
        beyond = columns[at] > rest[at, cut]
        counts = np.bincount(classes[beyond], minlength=len(sizes))
        typical = np.minimum(sizes / 2, np.maximum(2 * _MOST_WILD * sizes, 2 * LEAST_ROWS))
        if not (counts >= typical)[sizes > 0].any():
            far[at] = beyond
    return far


def _wild_rows(X: Floats, medians: Floats, quartile_ranges: Floats, classes: Indices) -> Indices:
    """The rows that are far out in most features at once, or all too large or small by a factor."""
    columns = np.flatnonzero(quartile_ranges > 0)
    if len(columns) < 3:
        return np.empty(0, np.intp)
    columns = columns[:: -(-len(columns) // _SCREENED_COLUMNS)]
    X, medians = X.take(columns, axis=1), medians[columns]
    sizes = np.fmax(np.abs(X - medians), 0) / quartile_ranges[columns]
    wild = _far(_quantiles(sizes)[None, 2], classes)[0]
    # A unit shows as a factor only in features that lie away from 0.
    if (away := np.abs(medians) > quartile_ranges[columns] / 2).sum() >= 3:
        ratios = X.compress(away, axis=1) / medians[away]
        ratios[ratios <= 0] = np.nan
        factors = _quantiles(ratios)[2]
        logs = np.log(np.where(factors > 0, factors, 1))
        wild |= _far(np.array([logs, -logs]), classes, _LOG_DOUBT).any(axis=0)
    return np.flatnonzero(wild)
