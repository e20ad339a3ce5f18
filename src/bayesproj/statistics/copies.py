"""Duplicate rows and sample weights, and how many independent observations they amount to.

A copy of a row adds no information, and testing on it understates the error. But where features are
coarse, or a class has a point mass, rows repeat by chance, and each is an observation of its own. A
row of weight w is treated as w copies.
"""

from dataclasses import replace

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows, random_keys
from bayesproj.statistics.summary import SAMPLE_ROWS, Summary

#: A repeat is put down to chance if this many of it are expected among the rows of its class.
_PLAUSIBLE = 0.01
#: So is one that recurs this many times as often as the usual row.
_POINT_MASS = 10


def repeated_rows(summary: Summary) -> int:
    """How many rows of the sample equal an earlier one of their class."""
    return len(summary.sample) - len(_distinct(summary.sample)[0])


def merged(summary: Summary) -> Summary:
    """The summary with each set of copies as one weighted row, at the position of the first.

    Weights are scaled to at most 1, so that a class is worth Kish's effective size whatever
    their unit. Rows may change their order. Merging twice changes nothing more.
    """
    rows = summary.sample
    first, pattern = _distinct(rows)
    if rows.weights is None and len(first) == len(rows):
        return summary
    numbers, counts = np.arange(len(rows)), _observations(rows.frequencies)
    times, distinct = np.bincount(pattern, counts), rows.take(first)
    by_chance = (_by_chance(distinct, times > 1) | _point_masses(distinct.codes, times))[pattern]
    pieces = np.where(by_chance, counts, first[pattern] == numbers)
    weights = np.where(by_chance, rows.frequencies, np.bincount(pattern, rows.weights)[pattern])
    origins = np.repeat(numbers, pieces)
    weights = weights[origins] / pieces[origins]
    scale, uniform = 1 / weights.max(), weights.min() == weights.max()
    if not uniform:
        order = np.argsort(_content_keys(rows.X[origins]), kind="stable")
        origins, weights = origins[order], weights[order]
    sample = replace(rows.take(origins), weights=None if uniform else weights * scale)
    rest = summary.remainder
    if rest and scale != 1:
        rest = rest.mapped(lambda batch: replace(batch, weights=batch.frequencies * scale))
    return replace(
        summary,
        sample=sample,
        positions=summary.positions[origins],
        totals=summary.totals and _rescaled(summary.totals, scale, rows, sample),
        counts=summary.counts * scale,
        remainder=rest,
    )


def _distinct(rows: Rows) -> tuple[Indices, Indices]:
    """The first row of each pattern of features and class, and each row's pattern."""
    bits = np.add(rows.X, 0.0, dtype=np.float64, order="C").view(np.uint64)  # −0 becomes 0
    bits ^= bits >> np.uint64(32)  # whole numbers differ only in their high bits
    keys = bits @ (random_keys(np.arange(bits.shape[1]), 0) | np.uint64(1))
    keys ^= random_keys(rows.codes, 1)
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    return first, pattern


def _observations(weights: Floats) -> Indices:
    """How many rows each stands for, if the weights are counts, within the bound on a sample."""
    if (weights % 1).any() or weights.max() > 2**53:
        return np.ones(len(weights), np.intp)
    counts = weights.astype(np.int64)
    counts //= np.gcd.reduce(counts)
    return np.ceil(counts * min(SAMPLE_ROWS / counts.sum(dtype=float), 1)).astype(np.intp)


def _by_chance(rows: Rows, repeated: Mask) -> Mask:
    """Which of the `repeated` among distinct rows would recur, were their features independent."""
    X = np.nan_to_num(rows.X.astype(np.float64), posinf=0, neginf=0)
    log_expected = np.log(np.bincount(rows.codes)[rows.codes])
    alive = np.flatnonzero(repeated)
    for column in X.T:
        if not len(alive):
            break
        values, levels = np.unique(column, return_inverse=True)
        cells = np.unique(rows.codes * len(values) + levels, return_inverse=True)[1]
        others = np.maximum(np.bincount(rows.codes)[rows.codes[alive]] - 1, 1)
        shared = (np.bincount(cells)[cells[alive]] - 1) / others
        # On a coarse grid a value can recur though no other distinct row has it.
        step = np.diff(values).min() / np.ptp(values) if len(values) > 1 else 1.0
        log_expected[alive] += np.log(np.maximum(shared, step))
        alive = alive[log_expected[alive] > np.log(_PLAUSIBLE)]
    return np.isin(np.arange(len(rows)), alive)


def _point_masses(codes: Indices, times: Indices | Floats) -> Mask:
    """Rows that recur far more often than the others of their class, as one of zeros may."""
    usual = np.full(codes.max() + 1, np.median(times))
    for code in np.flatnonzero(np.bincount(codes) > 2):
        usual[code] = np.median(times[codes == code])
    return np.asarray(times >= _POINT_MASS * usual[codes])


def _content_keys(X: Floats) -> Floats:
    """An order for rows that depends neither on their own order, nor on units or column order."""
    X = np.nan_to_num(X.astype(np.float64), posinf=0, neginf=0)
    low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
    offsets = (X - (low + high)) / np.where(high > low, high - low, 1)
    return np.asarray(np.einsum("ij,ij->i", offsets, offsets).round(5))


def _rescaled(totals: ClassStatistics, scale: float, old: Rows, new: Rows) -> ClassStatistics:
    """The totals with every weight times `scale`, and the sample's copies as single rows."""
    squares = (totals.squared_weights - old.class_squares()).clip(0) * scale**2
    return replace(
        totals,
        counts=totals.counts * scale,
        squared_weights=squares + new.class_squares(),
        scatters=totals.scatters * scale,
    )
