"""How columns go with the labels and with each other, which gives bookkeeping away."""

import re
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.levels import least_rows
from bayesproj.statistics.rows import Rows

_ENOUGH_EVIDENCE = 6  # rows that would break a pattern, if it held by chance alone
_SLIPS = 0.01  # the share of those that may, among typed words
_FEWEST_GROUPS = 5
_FEWEST_NUMBERED = 8
_WITNESSES = 32  # columns in which groups are sought
_CLUSTERED = 4  # times as far apart as chance would put the means of neighbouring groups


class Association(NamedTuple):
    """What the labelled rows show of one column.

    Attributes
    ----------
    follows_label : each class has one value, so it is the label's name, code or parent class
    identifies : its values mark sets of related rows, such as a polygon's pixels
    describes_sets : it has one value to each such set, such as its area, and may be a measurement
    seldom_repeats : it is text, mostly of levels too rare to learn from
    n_groups : how many values it has, if they could group the rows; otherwise 0
    pure : each value has one class
    """

    follows_label: bool
    identifies: bool
    describes_sets: bool
    seldom_repeats: bool
    n_groups: int
    pure: bool


@np.errstate(invalid="ignore", over="ignore")
def associations(rows: Rows) -> dict[int, Association]:
    """For each column, by number, that holds text or numbers which could be bookkeeping."""
    distinct = _count_distinct(rows.X)
    by_class = [_count_distinct(rows.X[rows.codes == code]) for code in np.unique(rows.codes)]
    present = np.count_nonzero(~np.isnan(rows.X), axis=0)
    pure = np.sum(by_class, axis=0) == distinct
    changes = np.count_nonzero(np.abs(np.diff(rows.X, axis=0)) > 0, axis=0)
    whole = ~(np.floor(rows.X) < rows.X).any(axis=0)
    numbering = whole & (distinct < present) & (pure | (changes < distinct))
    numbering |= pure & (2 * distinct <= distinct.max())
    texts = np.isin(np.arange(len(distinct)), list(rows.levels))
    columns = np.flatnonzero((texts | numbering | (np.max(by_class, axis=0) == 1)) & (distinct > 1))
    return {column: _association(rows, column) for column in columns.tolist()}


def _count_distinct(X: Floats) -> Indices:
    """The distinct values of each column, gaps aside."""
    ordered = np.array(X.T, order="C")
    ordered.sort(axis=1)
    return np.asarray((ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + ~np.isnan(ordered[:, 0]))


def _association(rows: Rows, column: int) -> Association:
    filled = np.flatnonzero(~np.isnan(rows.X[:, column]))
    values, groups, counts = np.unique(
        rows.X[filled, column], return_inverse=True, return_counts=True
    )
    classes, levels = rows.codes[filled], rows.levels.get(column)
    texts = levels is not None and not all(map(str.isdecimal, levels.values()))
    pairs = np.unique(groups * len(rows.labels) + classes)
    groups_by_class = np.bincount(pairs % len(rows.labels))
    groups_by_class = groups_by_class[groups_by_class > 0]

    def determined(by: Indices, other: Indices) -> bool:
        n_values = int(np.count_nonzero(np.bincount(by)))
        shares = np.bincount(other) / len(other)
        by_chance = (len(by) - n_values) * (1 - shares @ shares)
        slips = len(pairs) - n_values
        if 0 < slips <= texts * _SLIPS * by_chance:  # then it is worth counting their rows
            table = np.zeros((by.max() + 1, other.max() + 1), np.int32)
            np.add.at(table, (by, other), 1)
            slips = len(by) - int(table.max(axis=1).sum())
        return bool(by_chance >= _ENOUGH_EVIDENCE and slips <= texts * _SLIPS * by_chance)

    pure, steps = determined(groups, classes), np.diff(groups)
    in_runs = np.count_nonzero(steps) == len(values) - 1 and 2 * len(values) <= len(groups)
    if texts:
        numbered = all(re.search(r"\d", level) for level in (levels or {}).values())
    else:
        numbered = not (values % 1).any() and (np.ptp(values) < 2 * len(values) or steps.min() >= 0)
    eligible = len(values) >= _FEWEST_NUMBERED and (numbered or (pure and not _rounded(values)))
    signs = int(pure) + int(in_runs) if eligible else 0
    marks_sets = signs == 2 or (signs == 1 and _clustered(rows, column, filled, groups))
    # Whole groups can be held out only if that leaves most classes some rows to learn from.
    divisible = len(groups) > len(values) >= _FEWEST_GROUPS and np.median(groups_by_class) > 1
    rare = counts[counts < least_rows(len(rows))].sum()
    return Association(
        determined(classes, groups)
        or (texts and pure and not divisible and len(values) < len(groups) / 2),
        (texts and pure) or (marks_sets and bool(numbered)),
        marks_sets,
        texts and bool(2 * rare > len(groups)),
        len(values) * bool(divisible),
        pure,
    )


def _rounded(values: Floats) -> bool:
    """Whether rising values mostly, but not always, take the least step, as rounding makes them."""
    steps = np.diff(values)
    least = np.isclose(steps, steps.min())
    return bool(0.5 <= least.mean() < 1)


def _clustered(rows: Rows, column: int, filled: Indices, groups: Indices) -> bool:
    """Whether other columns cluster by these groups, in no order.

    They cluster by a related measurement too, but then the groups' means change smoothly with it,
    and von Neumann's ratio is near 0 rather than 1.
    """
    others = [at for at in range(rows.X.shape[1]) if at != column and at not in rows.levels]
    X = rows.X[:, others[:: len(others) // _WITNESSES + 1]][filled]
    X = X[:, np.isfinite(X).all(axis=0)]
    classes, counts = np.unique(rows.codes[filled], return_inverse=True)[1], np.bincount(groups)
    X = X - _means(X, classes)[classes]
    means = _means(X, groups)
    within = ((X - means[groups]) ** 2).sum(axis=0) / (len(X) - len(means))
    steps = (np.diff(means, axis=0) ** 2).mean(axis=0)
    by_chance = 2 * within * np.mean(1 / counts)
    clustered = (steps > _CLUSTERED * by_chance) & (steps > means.var(axis=0))
    return bool(2 * clustered.sum() > len(clustered))


def _means(X: Floats, groups: Indices) -> Floats:
    sums = np.zeros((groups.max() + 1, X.shape[1]))
    np.add.at(sums, groups, X)
    return sums / np.bincount(groups)[:, None]
