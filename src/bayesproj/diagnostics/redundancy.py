"""Constant and linearly dependent columns, and classes whose covariance is singular."""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary

Kind: TypeAlias = Literal["constant", "copy", "combination"]

#: A column is explained once less than this share of its variance is left.
_UNEXPLAINED = 1e-10
#: Among more columns than this, only copies are looked for.
MOST_COMBINED = 2_000
#: In standard deviations, a coefficient below this is rounding.
_NEGLIGIBLE = 1e-3
#: A class's spread in a feature is rounding error below this share of the feature's magnitude.
_ROUNDING = 1e-14


class Redundant(NamedTuple):
    """A column, and the earlier ones that give it. A copy may have another scale and offset."""

    column: int
    kind: Kind
    sources: tuple[int, ...] = ()


class LargeClasses(NamedTuple):
    """The g classes that have more rows than there are useful columns, on those k columns."""

    codes: Indices  # (g,)
    means: Floats  # (g, k)
    covariances: Floats  # (g, k, k)
    singular: Mask  # (g,)
    constant: list[Indices]  # the columns, among all n, in which each class does not vary


def redundant_columns(source: Summary | ClassStatistics) -> list[Redundant]:
    """The columns that could be left out without loss, in order."""
    source = (source.totals or source) if isinstance(source, Summary) else source
    if isinstance(source, Summary):
        (low, high), n_rows = source.feature_range, float(len(source.sample))
        varying = np.flatnonzero(high > low)
        centred = np.subtract(source.sample.X[:, varying], low[varying], dtype=np.float64)
        centred /= (high - low)[varying]
        centred -= centred.mean(axis=0)
        total = centred.T @ centred if seeks_combinations(n_rows, len(varying)) else centred
    else:
        low, high, n_rows = source.minimum, source.maximum, source.sizes.sum()
        varying = np.flatnonzero(high > low)
        between = np.cov(source.means.T, aweights=source.counts, ddof=0) * source.counts.sum()
        total = _correlations((source.scatters.sum(axis=0) + between)[np.ix_(varying, varying)])
    found = [Redundant(column, "constant") for column in np.flatnonzero(high == low).tolist()]
    if n_rows > 2:  # any two columns of two rows are copies
        search = _combinations if seeks_combinations(n_rows, len(varying)) else _copies
        for column, sources in search(total):
            kind: Kind = "copy" if len(sources) == 1 else "combination"
            found.append(Redundant(int(varying[column]), kind, tuple(varying[sources].tolist())))
    return sorted(found)


def large_classes(source: Summary | ClassStatistics, redundant: list[Redundant]) -> LargeClasses:
    """Classes with too few rows are left out before their k × k matrices are formed."""
    columns = np.delete(np.arange(source.n_features), [found.column for found in redundant])
    source, k = (source.totals or source) if isinstance(source, Summary) else source, len(columns)
    sizes = source.class_rows if isinstance(source, Summary) else source.sizes
    if not k or not len(codes := np.flatnonzero(sizes > k)):
        return LargeClasses(columns[:0], np.empty(0), np.empty(0), np.empty(0, bool), [])
    if isinstance(source, Summary):
        rows = source.sample.take(np.flatnonzero(np.isin(source.sample.codes, codes)))
        rows = replace(rows, labels=codes, codes=np.searchsorted(codes, rows.codes), names=None)
        statistics = ClassStatistics.from_rows(replace(rows, X=rows.X[:, columns]))
        means, covariances = statistics.means, statistics.covariances
    else:
        means = source.means[np.ix_(codes, columns)]
        covariances = source.covariances[np.ix_(codes, columns, columns)]
    constant = covariances.diagonal(axis1=1, axis2=2) <= (_ROUNDING * means) ** 2
    singular = [
        any(own) or _is_singular(each) for own, each in zip(constant, covariances, strict=True)
    ]
    return LargeClasses(
        codes, means, covariances, np.array(singular), [columns[c] for c in constant]
    )


def seeks_combinations(n_rows: float, n_varying: int) -> bool:
    """Whether to look for them. With no more rows than columns, every column is one by chance."""
    return n_varying < n_rows and n_varying <= MOST_COMBINED


def _correlations(covariance: Floats) -> Floats:
    deviations = np.sqrt(covariance.diagonal())
    return np.asarray(covariance / np.outer(deviations, deviations))


def _is_singular(covariance: Floats) -> bool:
    try:
        factor = np.linalg.cholesky(_correlations(covariance))
    except np.linalg.LinAlgError:
        return True
    return bool(factor.diagonal().min() ** 2 <= _UNEXPLAINED)


def _combinations(covariance: Floats) -> list[tuple[int, Indices]]:
    """A Cholesky factorisation that passes over each column with nothing left to explain."""
    correlations = _correlations(covariance)
    factor = np.zeros_like(correlations)  # row r belongs to the r-th column that is kept
    kept: list[int] = []
    for column in range(len(correlations)):
        done = factor[: len(kept), column:]
        rest = correlations[column, column:] - done[:, 0] @ done
        if rest[0] > _UNEXPLAINED:
            factor[len(kept), column:] = rest / np.sqrt(rest[0])
            kept.append(column)
    dropped = np.delete(np.arange(len(correlations)), kept)
    if not len(dropped):
        return []
    sizes = np.abs(np.linalg.solve(factor[: len(kept), kept], factor[: len(kept), dropped]))
    return [
        (column, np.array(kept)[size > _NEGLIGIBLE])
        for column, size in zip(dropped.tolist(), sizes.T, strict=True)
    ]


def _copies(columns: Floats) -> list[tuple[int, Indices]]:
    """Columns that are multiples of each other, found by sorting on a random projection."""
    units = columns / np.linalg.norm(columns, axis=0)
    keys = np.abs(np.random.default_rng(0).normal(size=len(units)) @ units)
    order = np.argsort(keys)
    close = np.diff(keys[order]) <= 5 * _UNEXPLAINED**0.5
    edges = np.flatnonzero(np.diff(close, prepend=False, append=False))
    found: list[tuple[int, Indices]] = []
    for start, last in edges.reshape(-1, 2).tolist():
        run = np.sort(order[start : last + 1])
        while len(run) > 1:
            first, run = run[:1], run[1:]
            same = 1 - (units[:, first[0]] @ units[:, run]) ** 2 <= _UNEXPLAINED
            found += [(column, first) for column in run[same].tolist()]
            run = run[~same]
    return found
