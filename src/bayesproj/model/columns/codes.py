"""Codes: numbers that people and programs write in place of a missing one."""

from itertools import product

import numpy as np

from bayesproj.model.columns.tails import LEAST_REACH, reach_of, screened
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.statistics.levels import LEAST_ROWS

#: Past this, squares overflow.
LARGEST = 1e150
_FLOAT32_LIMIT = (3.4e38, 3.403e38)
_NINES = [10.0**digits - 1 for digits in range(3, 10)]
_TYPE_LIMITS = [-(2.0**31), -32768, -32767, 32767, 65535, 2.0**31 - 1, 2.0**32 - 1]
_LARGE_CODES = [*_NINES, *np.negative(_NINES), *_TYPE_LIMITS]
#: Those that a model expects without having seen them. Values as small as -99 may be true in new
#: rows, as reflectances over water are.
EXPECTED_CODES = np.array([*_LARGE_CODES, -_FLOAT32_LIMIT[0], _FLOAT32_LIMIT[0]])
#: These are codes only where they repeat, and many other values are all above 0.
_SMALL_CODES = (-1, -9)
_MOST_CODES = 3  # at one end of a column, as in 97, 98 and 99
_MANY_VALUES = 10  # enough to show a column's span
_MIDDLE = np.array([0.25, 0.75])


def is_code(values: Floats) -> Mask:
    """Which values are conventional codes, infinity, or the limit of a floating-point type."""
    values = values.astype(np.float64)
    sizes = np.abs(values)
    at_limit = (sizes >= _FLOAT32_LIMIT[0]) & (sizes <= _FLOAT32_LIMIT[1])
    return np.asarray(np.isin(values, [-99, *_LARGE_CODES]) | at_limit | (sizes > LARGEST))


def without_codes(X: Floats, ends: Floats, classes: Indices) -> Floats:
    """X with NaN for its codes, uncopied if it has none. `ends` are its extremes, (2, n)."""
    sample = screened(X)
    # A column's own code is one of its extremes, repeats, and lies apart from the next value.
    at_ends = sample == ends[:, None]
    repeated = np.flatnonzero((at_ends.sum(axis=1) * (ends != 0) > 1).any(axis=0))
    ordered = np.sort(sample[:, repeated], axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(ordered, axis=0)
        widest = steps.max(axis=0, where=steps > 0, initial=0)
        apart = widest > np.ptp(ends[:, repeated], axis=0) / _MOST_CODES
        apart &= widest > LEAST_REACH * steps.min(axis=0, where=steps > 0, initial=np.inf)
    small = np.isin(ends[0, repeated], _SMALL_CODES) & ((steps > 0).sum(axis=0) >= _MANY_VALUES)
    suspects = is_code(ends[0]) | is_code(ends[1])
    suspects[repeated] |= apart | small
    sound = X
    for column in np.flatnonzero(suspects):
        codes = _conventional_codes(X[:, column])
        codes |= _own_codes(np.where(codes, np.nan, X[:, column]), classes)
        if codes.any():
            sound = X.copy() if sound is X else sound
            sound[codes, column] = np.nan
    return sound


def _looks_like_code(value: float) -> bool:
    """Whether a number is negative or, as in questionnaires, written in 7s, 8s and 9s."""
    return value < 0 or set(f"{value:g}") <= set("789.")


def _conventional_codes(values: Floats) -> Mask:
    """Those of a column that lie a span beyond its other values, or below 0 when they never do."""
    values, codes = values.astype(np.float64), is_code(values)
    rest = values[~codes & ~np.isnan(values)]
    if not len(rest):
        return codes
    low, high = rest.min(), rest.max()
    beyond = (values < 2 * low - high) | (values > 2 * high - low) | ((values < 0) & (low >= 0))
    return np.asarray(codes & beyond)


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
        reach = reach_of(rest[-1] - rest[0], middle[1] - middle[0])
        apart = ends[0] - rest[-1] > reach
        if len(rest) < _MANY_VALUES:  # doses of 5, 10, 20 and 500 lie as far apart
            apart &= all(map(_looks_like_code, sign * ends))
        elif sign < 0 and rest[-1] < 0:
            apart |= np.isin(-ends, _SMALL_CODES).all()
        if apart:
            found = np.isin(values, sign * ends)
            shares = np.bincount(classes, found)[sizes > 0] / sizes[sizes > 0]
            codes |= found & (shares.max() < max(0.5, 2 * shares.min()))
    return codes
