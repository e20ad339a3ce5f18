"""What is wild in training rows: codes for "missing", far cells and whole rows."""

from typing import NamedTuple

import numpy as np

from bayesproj.model.columns.codes import EXPECTED_CODES, LARGEST, without_codes
from bayesproj.model.columns.tails import (
    LEAST_REACH,
    ends_of,
    far_cells,
    heaviness,
    mark_a_class,
    quantiles_of,
    reach_of,
    screened,
)
from bayesproj.runtime.arrays import Floats, Indices, Mask

_ROWS_TO_KNOW_A_TAIL = 100
_LOG_DOUBT = 0.5  # logarithms have light tails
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
    sound = without_codes(X, ends := ends_of(X), classes)
    minimum, maximum = ends if sound is X else ends_of(sound)
    first, lower, median, upper, last = quantiles_of(screened(sound).T)
    rows = _wild_rows(sound, median, upper - lower, classes)
    suspects = np.flatnonzero(maximum - minimum > LEAST_REACH * (last - first))
    doubt = (1 + _ROWS_TO_KNOW_A_TAIL / len(X)) * heaviness(last - first, upper - lower)
    far = far_cells(sound[:, suspects].T, classes, doubt) | far_cells(
        -sound[:, suspects].T, classes, doubt
    )
    cells = None
    if sound is not X or len(rows) or far.any():
        sound = sound.copy() if sound is X else sound
        sound[:, suspects] = np.where(far.T, np.nan, sound[:, suspects])
        cells = np.isnan(sound) & ~np.isnan(X)
        sound[rows] = np.nan
        minimum, maximum = ends_of(sound)
    minimum, maximum = minimum.astype(np.float64), maximum.astype(np.float64)
    below, above = doubt * reach_of(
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
    minimum, maximum = ends_of(np.where(cells, np.nan, X))
    return Survey(
        cells if cells.any() else None, np.empty(0, np.intp), minimum, maximum, -fence, fence
    )


def _fence(
    minimum: Floats, maximum: Floats, reach: Floats, codes: Floats, floor: float = -np.inf
) -> Floats:
    """The upper fence. It stops short of codes a span beyond, or above a `floor` never passed."""
    codes = codes[:, None]
    known = (codes - maximum > maximum - minimum) | ((codes > floor) & (maximum <= floor))
    nearest = np.where(known, np.nextafter(codes, -np.inf), LARGEST).min(axis=0)
    return np.asarray(np.minimum(maximum + reach, nearest))


def _wild_rows(X: Floats, medians: Floats, quartile_ranges: Floats, classes: Indices) -> Indices:
    """The rows that are blank, far out in most features at once, or all off by a factor."""
    columns = np.flatnonzero(quartile_ranges > 0)
    if len(columns) < 3:
        return np.empty(0, np.intp)
    columns = columns[:: -(-len(columns) // _SCREENED_COLUMNS)]
    X, medians = X.take(columns, axis=1), medians[columns]
    sizes = np.fmax(np.abs(X - medians), 0) / quartile_ranges[columns]
    wild = far_cells(quantiles_of(sizes)[None, 2], classes)[0] | _blank_rows(X, classes)
    # A unit shows as a factor only in features that lie away from 0.
    if (away := np.abs(medians) > quartile_ranges[columns] / 2).sum() >= 3:
        ratios = X.compress(away, axis=1) / medians[away]
        ratios[ratios <= 0] = np.nan
        factors = quantiles_of(ratios)[2]
        logs = np.log(np.where(factors > 0, factors, 1))
        wild |= far_cells(np.array([logs, -logs]), classes, _LOG_DOUBT).any(axis=0)
    return np.flatnonzero(wild)


def _blank_rows(X: Floats, classes: Indices) -> Mask:
    """Rows of one value throughout, as a failed reading gives, that most columns never reach."""
    blank = X[:, 0] == X[:, -1]
    blank[blank] = (X[blank] == X[blank, :1]).all(axis=1)
    if blank.any() and not blank.all():
        values, (low, high) = X[blank, :1], ends_of(X[~blank])
        beyond = np.count_nonzero((values < low) | (values > high), axis=1)
        blank[blank] = beyond > max(X.shape[1] / 2, 3)
    return np.asarray(blank & (blank.any() and not mark_a_class(blank, classes)))
