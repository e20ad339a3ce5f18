"""What labelled rows show of a column: that it repeats the label, or names the rows' sources.

A source is a polygon, a patient or a specimen. Its rows are alike, so they are held out together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.levels import least_rows
from bayesproj.statistics.rows import Rows, chi_square_bound
from bayesproj.tables.bookkeeping import EMPTY, IDENTIFIER, NEARLY_ALL, Suspicion, names_source

#: A pattern is no accident if chance alone would have made this many rows break it.
_ENOUGH_EVIDENCE = 6
_MANY_SOURCES = 10
_TESTED_FEATURES = 32
#: Features cluster by a column if it explains this share of their variance within the classes.
_LEAST_INTRACLASS_CORRELATION = 0.1


def examine(
    rows: Rows, suspicions: Sequence[Suspicion], judge_features: bool
) -> tuple[dict[int, str], int | None]:
    """The reasons to leave features out, by their numbers, and the column that groups the rows.

    The last columns of `rows`, one for each suspicion, are no features. Of several columns that
    name sources, one with one class to a source is preferred, and then the coarsest.
    """
    n_features = rows.X.shape[1] - len(suspicions)
    suspects, reasons = dict(enumerate(suspicions, n_features)), {}
    if judge_features:
        suspects |= dict.fromkeys(_suspect_features(rows, n_features), "repeats")
        reasons = dict.fromkeys(np.flatnonzero(np.isnan(rows.X).all(axis=0)).tolist(), EMPTY)
    reasons |= {at: "the label in another form" for at in suspects if _repeats_label(rows, at)}
    features = [at for at in range(n_features) if at not in reasons]
    unjudged = suspects.keys() - reasons.keys()
    sources = {at: one for at in unjudged if (one := _as_source(rows, at, suspects[at], features))}
    # Features also cluster by a patient's age, but then a finer column names the patients.
    finest = max((one.n_sources for one in sources.values() if one.is_text_or_named), default=0)
    groupings = []
    for at, source in sources.items():
        if not source.is_text_or_named and source.n_sources < finest:
            continue
        # A measurement of each source, such as a polygon's area, stays a feature.
        if source.is_text_or_named or source.is_numbered:
            reasons[at] = IDENTIFIER
        if source.can_be_held_out:
            groupings.append((at not in reasons, not source.is_pure, source.n_sources, at))
    reasons = {at: reasons[at] for at in sorted(reasons) if at < n_features}
    return reasons, min(groupings)[-1] if groupings else None


@np.errstate(invalid="ignore")
def _suspect_features(rows: Rows, n_features: int) -> list[int]:
    """Categories, columns named as sources, and numbers that go with the classes exactly."""
    X = rows.X[:, :n_features]
    distinct = _count_distinct(X)
    by_class = np.array([_count_distinct(X[rows.codes == code]) for code in np.unique(rows.codes)])
    exact = (by_class.sum(axis=0) == distinct) | (by_class.max(axis=0) == 1)
    exact &= 2 * distinct <= len(X)
    named = [names_source(name) for name in (rows.names or ())[:n_features]]
    return [at for at in range(n_features) if exact[at] or named[at] or at in rows.levels]


def _count_distinct(X: Floats) -> Indices:
    """How many distinct values each column has, missing ones aside."""
    ordered = np.array(X.T, order="C")
    ordered.sort(axis=1)
    return np.asarray((ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + ~np.isnan(ordered[:, 0]))


def _repeats_label(rows: Rows, column: int) -> bool:
    """Whether each class has one value. Levels too rare to learn, such as typos, don't count."""
    _, levels, counts = np.unique(rows.X[:, column], return_inverse=True, return_counts=True)
    counted = ~np.isnan(rows.X[:, column])
    common = counted & (counts[levels] >= least_rows(len(rows)))
    if column in rows.levels and common.sum() > NEARLY_ALL * counted.sum():
        counted = common
    return bool(counted.any()) and _determines(rows.codes[counted], levels[counted])


def _determines(given: Indices, other: Indices) -> bool:
    """Whether each value of `given` goes with one value of `other`, and not by chance."""
    n_values, shares = len(np.unique(given)), np.bincount(other) / len(other)
    exceptions_by_chance = (len(given) - n_values) * (1 - shares @ shares)
    n_pairs = len(np.unique(given.astype(np.int64) * len(shares) + other))
    return bool(n_pairs == n_values and exceptions_by_chance >= _ENOUGH_EVIDENCE)


class _SourceColumn(NamedTuple):
    n_sources: int
    is_pure: bool  # each source has one class
    is_text_or_named: bool
    is_numbered: bool  # by whole numbers that are nearly consecutive
    can_be_held_out: bool  # most classes have several sources


def _as_source(
    rows: Rows, column: int, suspicion: Suspicion, features: list[int]
) -> _SourceColumn | None:
    """A column names sources if it has few blanks and shows three of four signs.

    The signs are a name such as `plot`, many values, one class to a value, and features that
    cluster by it. A stem has no name to go by, so its clustering counts twice.
    """
    filled = np.flatnonzero(~np.isnan(rows.X[:, column]))
    values, sources = np.unique(rows.X[filled, column], return_inverse=True)
    if len(filled) < NEARLY_ALL * len(rows) or not 2 < len(values) < len(filled):
        return None
    classes, whole = rows.codes[filled], not (values % 1).any()
    name = rows.names[column] if rows.names and suspicion == "repeats" else ""
    named = whole and names_source(name)
    pure = _determines(sources, classes)
    divisible = np.mean([np.ptp(sources[classes == code]) > 0 for code in set(classes)]) > 0.5
    signs = named + pure + (len(values) >= _MANY_SOURCES) + (suspicion == "stem")
    others = [at for at in features[:: len(features) // _TESTED_FEATURES + 1] if at != column]
    certain = suspicion == "identifier" or (named and signs == 3)
    possible = signs >= 2 and (named or divisible)
    if not (certain or (possible and _clusters(rows.X[:, others][filled], sources, classes))):
        return None
    numbered = whole and np.ptp(values) < 2 * len(values)
    named |= column in rows.levels
    return _SourceColumn(len(values), pure, named, bool(numbered), bool(divisible))


def _clusters(X: Floats, sources: Indices, classes: Indices) -> bool:
    """Whether half of the columns of X, and two if it has two, cluster within the classes.

    This is an analysis of variance on ranks. The variance between sources is measured from the
    steps between neighbours in the order of `sources`. A column that merely rises or falls with a
    measurement takes even steps, so it does not count.
    """
    span = sources.max() + 1
    keys, cells, sizes = np.unique(
        classes.astype(np.int64) * span + sources, return_inverse=True, return_counts=True
    )
    cell_classes = np.unique(keys // span, return_inverse=True)[1]
    neighbours = np.diff(cell_classes) == 0
    freedom_between, freedom_within = int(neighbours.sum()) - 1, len(X) - len(keys)
    if not X.size or min(freedom_between, freedom_within) < 1:
        return False
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in X.T])
    means = _means(ranks, cells)
    within = ((ranks - means[cells]) ** 2).sum(axis=0) / freedom_within
    between = np.diff(means, axis=0)[neighbours].var(axis=0, ddof=1) / 2
    noise = within * np.mean(1 / sizes)
    freedom = 1 / (1 / freedom_between + 1 / freedom_within)
    significant = between > noise * chi_square_bound(freedom, surprise=3) / freedom
    strong = between - noise > _LEAST_INTRACLASS_CORRELATION * (between - noise + within)
    spread = (means - _means(means, cell_classes)[cell_classes]).var(axis=0)
    clustered = (significant & strong & (2 * between > spread))[within + between > 0]
    enough = max(len(clustered) / 2, min(len(clustered), 2))
    return bool(clustered.sum() >= enough and within.any())  # exact copies of rows are no sources


def _means(X: Floats | Indices, groups: Indices) -> Floats:
    return np.column_stack([np.bincount(groups, column) / np.bincount(groups) for column in X.T])
