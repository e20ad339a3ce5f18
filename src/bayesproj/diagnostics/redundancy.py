"""Columns that add nothing: constants, copies, and combinations of earlier columns."""

from typing import Literal, NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary

#: A column is explained once less than this share of its variance is left.
UNEXPLAINED = 1e-10
#: Among more columns than this, only copies are looked for.
MOST_COMBINED = 2_000
#: In standard deviations, a coefficient below this is rounding.
_NEGLIGIBLE = 1e-3
#: With fewer rows than this, columns are alike by chance.
_FEWEST_ROWS = 3


class Redundant(NamedTuple):
    """A column, and the earlier ones that give it. A copy may have another scale and offset."""

    column: int
    kind: Literal["constant", "copy", "combination"]
    sources: tuple[int, ...] = ()


def redundant_columns(source: Summary | ClassStatistics) -> list[Redundant]:
    """Those that could be left out without loss, in order."""
    if isinstance(source, Summary) and source.totals is not None:
        source = source.totals
    low, high = (
        source.feature_range if isinstance(source, Summary) else (source.minimum, source.maximum)
    )
    varying = np.flatnonzero(high > low)
    if isinstance(source, Summary):
        units = np.subtract(source.sample.X[:, varying], low[varying], dtype=np.float64)
        units /= (high - low)[varying]
        units -= units.mean(axis=0)
        units /= np.sqrt(np.einsum("ij,ij->j", units, units))
        n_rows = float(len(units))
    else:
        n_rows = source.sizes.sum()
    combine = seeks_combinations(n_rows, len(varying))
    if isinstance(source, ClassStatistics):
        correlations = _total_correlations(source, varying)
        found = (
            _combinations(correlations) if combine else _copies(correlations / _norms(correlations))
        )
    else:
        found = _combinations(units.T @ units) if combine else _copies(units)
    constants = [Redundant(column, "constant") for column in np.flatnonzero(high == low).tolist()]
    return sorted(
        constants
        + [
            Redundant(
                int(varying[column]),
                "copy" if len(sources) == 1 else "combination",
                tuple(varying[sources].tolist()),
            )
            for column, sources in found
            if n_rows >= _FEWEST_ROWS
        ]
    )


def seeks_combinations(n_rows: float, n_varying: int) -> bool:
    """With no more rows than columns, any column is a combination of others by chance."""
    return n_varying < n_rows and n_varying <= MOST_COMBINED


def _total_correlations(statistics: ClassStatistics, columns: Indices) -> Floats:
    counts = statistics.counts
    gaps = statistics.means - counts @ statistics.means / counts.sum()
    total = (statistics.scatters.sum(axis=0) + (gaps.T * counts) @ gaps)[np.ix_(columns, columns)]
    deviations = np.sqrt(total.diagonal())
    return np.asarray(total / np.outer(deviations, deviations))


def _norms(columns: Floats) -> Floats:
    return np.asarray(np.linalg.norm(columns, axis=0))


def _combinations(correlations: Floats) -> list[tuple[int, Indices]]:
    """A Cholesky factorisation that passes over each column with nothing left to explain."""
    factor = np.zeros_like(correlations)  # row r belongs to the r-th column that is kept
    kept: list[int] = []
    for column in range(len(correlations)):
        done = factor[: len(kept), column:]
        rest = correlations[column, column:] - done[:, 0] @ done
        if rest[0] > UNEXPLAINED:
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


def _copies(units: Floats) -> list[tuple[int, Indices]]:
    """Unit columns that are equal up to sign, found by sorting on a random projection."""
    marks = np.abs(np.random.default_rng(0).normal(size=len(units)) @ units)
    order = np.argsort(marks)
    close = np.diff(marks[order]) <= 5 * UNEXPLAINED**0.5
    edges = np.flatnonzero(np.diff(close, prepend=False, append=False))
    found: list[tuple[int, Indices]] = []
    for start, last in edges.reshape(-1, 2).tolist():
        run = np.sort(order[start : last + 1])
        while len(run) > 1:
            first, run = run[:1], run[1:]
            same = 1 - (units[:, first[0]] @ units[:, run]) ** 2 <= UNEXPLAINED
            found += [(column, first) for column in run[same].tolist()]
            run = run[~same]
    return found
