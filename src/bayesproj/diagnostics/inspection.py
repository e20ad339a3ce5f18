"""Checks on labelled rows, made before anything is fitted to them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesproj.model.columns.fit import fit_columns
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.wording import counted, listing
from bayesproj.statistics.copies import repeated_rows
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.labels import encode, show
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.summary import Summary

#: With fewer rows, a class's accuracy is uncertain by more than about 15 points. With fewer
#: groups, training or testing rests on a single one.
_FEWEST_ROWS, _FEWEST_GROUPS = 30, 3
#: A column is explained once less than this share of its variance is left.
_UNEXPLAINED = 1e-10
#: Among more columns than this, only copies are looked for.
MOST_COMBINED = 2_000
#: In standard deviations, a coefficient below this is rounding.
_NEGLIGIBLE = 1e-3
#: A class's spread in a feature is rounding error below this share of the feature's magnitude.
_ROUNDING = 1e-14


class Inspection(NamedTuple):
    """What the checks found. Classes go by their labels, and features by their names.

    Attributes
    ----------
    group_counts : the groups of each class, if there are any
    small_classes : those too small to trust, each with the reasons
    constant, redundant : features with one value, and those that earlier ones give, with those
    repeated_rows : rows of the sample that equal an earlier one of their class
    flat_classes : those that don't vary in some direction, with the features constant in each
    """

    group_counts: dict[Any, int]
    small_classes: dict[Any, list[str]]
    constant: list[str]
    redundant: dict[str, list[str]]
    repeated_rows: int
    flat_classes: dict[Any, list[str]]
    notes: list[str]


def inspect_dataset(dataset: Dataset, names: tuple[str, ...]) -> Inspection:
    """Missing values and outliers are treated as in a fit. No category is called redundant."""
    given, unit, labels = dataset.summary, dataset.unit, dataset.summary.labels.tolist()
    prepared = fit_columns(given)
    summary, notes = prepared.summary, [*dataset.notes, *prepared.notes]
    numeric = np.setdiff1d(np.arange(given.n_features), list(given.sample.levels))
    if summary.n_features != len(numeric):
        features = np.unique(prepared.columns.sources, return_index=True)[1][numeric]
        narrow = replace(summary.sample, X=summary.sample.X[:, features], names=None)
        summary = summary.with_sample(narrow)
    found, named = redundant_columns(summary) if len(numeric) else {}, np.take(names, numeric)
    sources = {str(named[column]): named[own].tolist() for column, own in found.items()}
    large = large_classes(summary, list(found))
    flat = {
        labels[large.codes[at]]: named[large.constant[at]].tolist()
        for at in np.flatnonzero(large.singular)
    }

    groups = dataset.group_counts
    if not groups and given.sample.groups is not None:
        cells = np.unique(
            encode(given.sample.groups, "groups")[1] * len(labels) + given.sample.codes
        )
        groups = dict(zip(labels, np.bincount(cells % len(labels)).tolist(), strict=False))
    # A class that lost every row is the one that the user most needs to hear of.
    small = {
        each.label: [f"no {unit}s are left"] for each in dataset.skipped if each.label is not None
    }
    for label, rows in zip(labels, summary.class_rows.tolist(), strict=True):
        small[label] = _reasons_to_doubt(rows, groups.get(label), len(names) - len(found), unit)

    if np.count_nonzero(summary.class_rows) < 2:
        notes.append("There is 1 class, and a fit needs at least 2.")
    if repeated := repeated_rows(given):
        notes.append(
            f"Repeats of an earlier {unit} of a class: {repeated:,} of {len(given.sample):,} "
            "checked. A fit counts copies as one, unless they could be alike by chance."
        )
    for label, own in flat.items():
        where = f"in {listing(own)}" if own else "along a combination of features"
        notes.append(f"Class {show(label)} is flat: it does not vary {where}.")
    constant = [name for name, own in sources.items() if not own]
    if len(numeric) - len(constant) > min(summary.class_rows.sum() - 1, MOST_COMBINED):
        notes.append(
            f"Combinations of features were not looked for: that needs more {unit}s than "
            f"features, and at most {MOST_COMBINED:,} features."
        )
    small, sources = ({key: own for key, own in each.items() if own} for each in (small, sources))
    return Inspection(groups, small, constant, sources, repeated, flat, notes)


def _reasons_to_doubt(rows: int, groups: int | None, n_features: int, unit: str) -> list[str]:
    if rows == 1:
        return [f"1 {unit}: it borrows the pooled covariance, and can't be tested"]
    reasons = []
    if rows < _FEWEST_ROWS:
        reasons.append(f"under {_FEWEST_ROWS} {unit}s: its accuracy is a rough guess")
    if rows <= n_features:
        reasons.append(f"too few {unit}s for a covariance of {counted(n_features, 'feature')}")
    if groups is not None and groups < _FEWEST_GROUPS:
        fate = "it can't be tested" if groups == 1 else "each test rests on a single one"
        reasons.append(f"{counted(groups, 'group')}: {fate}")
    return reasons


class LargeClasses(NamedTuple):
    """The g classes that have more rows than there are useful columns, on those k columns."""

    codes: Indices  # (g,)
    means: Floats  # (g, k)
    covariances: Floats  # (g, k, k)
    singular: Mask  # (g,)
    constant: list[Indices]  # the columns, among all n, in which each class does not vary


def redundant_columns(source: Summary | ClassStatistics) -> dict[int, Indices]:
    """The columns that add nothing, in order, each with the earlier ones that give it.

    A constant has none. With no more rows than columns, every column is a combination of others
    by chance, so only copies are found, which may have another scale and offset.
    """
    source = (source.totals or source) if isinstance(source, Summary) else source
    if isinstance(source, Summary):
        (low, high), n_rows = source.feature_range, float(len(source.sample))
        varying = np.flatnonzero(high > low)
        centred = np.subtract(source.sample.X[:, varying], low[varying], dtype=np.float64)
        centred /= (high - low)[varying]
        centred -= centred.mean(axis=0)
    else:
        low, high, n_rows = source.minimum, source.maximum, source.sizes.sum()
        varying = np.flatnonzero(high > low)
        between = np.cov(source.means.T, aweights=source.counts, ddof=0) * source.counts.sum()
        centred = _correlations((source.scatters.sum(axis=0) + between)[np.ix_(varying, varying)])
    found = dict.fromkeys(np.flatnonzero(high == low).tolist(), varying[:0])
    if len(varying) < n_rows and len(varying) <= MOST_COMBINED:
        dependent = _combinations(centred.T @ centred if isinstance(source, Summary) else centred)
    else:  # any two columns of two rows are copies
        dependent = _copies(centred) if n_rows > 2 else []
    found |= {int(varying[column]): varying[sources] for column, sources in dependent}
    return dict(sorted(found.items()))


def large_classes(source: Summary | ClassStatistics, redundant: list[int]) -> LargeClasses:
    """Classes with too few rows are left out before their k × k matrices are formed."""
    columns = np.delete(np.arange(source.n_features), redundant)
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
        any(own) or bool(_combinations(each))
        for own, each in zip(constant, covariances, strict=True)
    ]
    return LargeClasses(
        codes, means, covariances, np.array(singular), [columns[c] for c in constant]
    )


def _correlations(covariance: Floats) -> Floats:
    deviations = np.sqrt(covariance.diagonal())
    return np.asarray(covariance / np.outer(deviations, deviations))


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
    """Columns that are multiples of earlier ones: at unit length, their projections agree."""
    units = columns / np.linalg.norm(columns, axis=0)
    keys = np.abs(np.random.default_rng(0).normal(size=(6, len(units))) @ units)
    order = np.argsort(keys[0])
    apart = np.abs(np.diff(keys[:, order])).max(axis=0) > 5 * _UNEXPLAINED**0.5
    runs = map(np.sort, np.split(order, np.flatnonzero(apart) + 1))
    return [(column, run[:1]) for run in runs if len(run) > 1 for column in run[1:].tolist()]
