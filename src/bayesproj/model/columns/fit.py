"""Fitting the step that turns columns into features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.model.columns.imputation import MOST_DIRECTIONS, Imputer
from bayesproj.model.columns.limits import Limits, mostly_outliers
from bayesproj.model.columns.outliers import depends_on_class, fit_limits
from bayesproj.model.columns.step import Category, Columns
from bayesproj.runtime.arrays import BLOCK_VALUES, Floats, Mask
from bayesproj.runtime.wording import counted, listing
from bayesproj.statistics.labels import show
from bayesproj.statistics.rows import Rows, thinned
from bayesproj.statistics.summary import Summary

_MOST_IMPUTER_ROWS = 4096
_NEGLIGIBLE_WEIGHT = 1e-12


class Prepared(NamedTuple):
    """The step, and what it made of the training rows.

    Attributes
    ----------
    columns : the step
    summary : the same rows in the same order, as finite features. A row with no value has a
        negligible weight.
    imputed : (rows, d) which cells of its sample were missing; None if none was
    notes : what the user should know, each a sentence
    """

    columns: Columns
    summary: Summary
    imputed: Mask | None
    notes: tuple[str, ...]


def fit_columns(summary: Summary, expand: bool = True) -> Prepared:
    """Learn which values are outliers, how to encode categories and how to impute.

    Without `expand`, each column gives one feature: a category that needs more becomes a constant.
    """
    rows, n = summary.sample, summary.n_features
    X = rows.X if rows.X.dtype.kind == "f" and rows.X.itemsize > 2 else rows.X.astype(float)
    numeric = ~np.isin(np.arange(n), list(rows.levels))
    limits = fit_limits(np.where(numeric, X, np.nan) if rows.levels else X, rows)
    limits = replace(limits, maximum=np.where(numeric, limits.maximum, 1))
    flagged = _informative_blanks(np.isnan(limits(X)) & numeric, rows) if expand else ()
    # An outlier that was read as missing would raise the flag that stands for a blank.
    limits = replace(limits, trusted=tuple(sorted({*limits.trusted, *flagged})))
    categories, notes = _categories(summary, expand)
    notes += _outlier_notes(X, limits, summary)
    if flagged:
        notes.append(
            f"Some classes lack {_columns(flagged, summary)} more often than others, "
            "so being missing there is a feature too."
        )
    cells = limits.for_training(X)
    known = np.count_nonzero(cells == cells, axis=1)
    if not known.any():
        raise ValueError("every cell of X is missing, or too large to square.")
    for label in rows.labels[np.setdiff1d(rows.codes[known == 0], rows.codes[known > 0])]:
        notes.append(f"No row of class {show(label)} has a value, so nothing is known of it.")
    columns = Columns(limits, categories, flagged, float(np.quantile(known[known > 0], 0.25)) / n)
    features = replace(rows, X=columns.encode(cells), levels={})
    imputed = np.isnan(features.X) if known.min() < n else None
    examples = _affordable(features, imputed is not None)
    columns = replace(columns, imputer=Imputer.fit(examples, summary.priors))
    if features.X is X and imputed is None:
        if summary.totals is None:
            return Prepared(columns, summary, None, tuple(notes))
        minimum, maximum = ends = np.array(summary.feature_range)
        if limits.encloses(ends):
            limits = replace(limits, minimum=minimum, maximum=maximum)
            return Prepared(replace(columns, limits=limits), summary, None, tuple(notes))
    if imputed is not None:
        features = _imputed_without_labels(features, examples, known == 0)
    if expand and rows.names:
        features = replace(features, names=columns.feature_names(rows.names))
    return Prepared(columns, summary.with_sample(features), imputed, tuple(notes))


def _informative_blanks(blanks: Mask, rows: Rows) -> tuple[int, ...]:
    """The columns that are missing more often in some classes than chance explains."""
    columns = np.flatnonzero(blanks.any(axis=0))
    chance = 0.01 / max(len(columns), 1)  # shared among the columns
    return tuple(columns[depends_on_class(blanks[:, columns], rows, chance)].tolist())


def _categories(summary: Summary, expand: bool) -> tuple[tuple[Category, ...], list[str]]:
    found = [Category.fit(summary.sample, column) for column in sorted(summary.sample.levels)]
    if expand or not (wide := tuple(one.column for one in found if len(one.other) > 1)):
        return tuple(found), []
    kept = (Category(x.column, (), np.zeros(1), 1) if x.column in wide else x for x in found)
    return tuple(kept), [
        f"Not considered: {_columns(wide, summary)}. A category of several levels "
        "is no single feature; give each level a column of its own."
    ]


def _affordable(rows: Rows, needed: bool) -> Rows:
    """An imputer that only new rows may need learns from fewer, so as not to slow a clean fit."""
    spare = max(2 * BLOCK_VALUES // rows.X.shape[1], MOST_DIRECTIONS)
    rows = rows.take(thinned(rows.codes, min(len(rows) if needed else spare, _MOST_IMPUTER_ROWS)))
    return replace(rows, X=rows.X.astype(np.float64, copy=False))


def _imputed_without_labels(rows: Rows, examples: Rows, empty: Mask) -> Rows:
    """The rows imputed as if of one class, since their labels would flatter any validation."""
    one_class = replace(examples, labels=examples.labels[:1], codes=0 * examples.codes)
    X = Imputer.fit(one_class, np.ones(1)).impute(rows.X)
    weights = rows.frequencies * np.where(empty, _NEGLIGIBLE_WEIGHT, 1)
    return replace(rows, X=X, weights=weights if empty.any() else rows.weights)


def _outlier_notes(X: Floats, limits: Limits, summary: Summary) -> Iterator[str]:
    cells, _, outliers = limits.screen(X)
    if cells is X:
        return
    outliers = np.zeros(X.shape, bool) if outliers is None else outliers
    lost, doubtful = mostly_outliers(outliers)[:, None], limits.doubtful(outliers)
    for which, fate in [
        (np.isnan(cells) & ~np.isnan(X), "Read as missing, being codes"),
        (outliers & lost, "Left out with their whole rows, being outliers in many columns at once"),
        (doubtful & ~lost, "Not learnt from, being outliers that are unrelated to the class"),
        (outliers & ~doubtful & ~lost, "Kept as outliers, with a bounded influence"),
    ]:
        if which.any():
            values = _some([f"{value:.7g}" for value in np.unique(X[which])])
            columns = _columns(np.flatnonzero(which.any(axis=0)).tolist(), summary)
            rows = _some(summary.row_numbers[which.any(axis=1)].tolist())
            yield f"{fate}: {counted(which.sum(), 'cell')} ({values}) in {columns}; rows: {rows}."


def _columns(columns: Sequence[int], summary: Summary) -> str:
    names = summary.sample.names
    return listing([names[at] if names else f"column {at}" for at in columns])


def _some(items: Sequence[object], most: int = 5) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
