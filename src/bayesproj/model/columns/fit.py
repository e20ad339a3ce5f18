"""The columns stage, learnt from training rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.model.columns.categories import Category, informative_gaps
from bayesproj.model.columns.codes import LARGEST, is_code
from bayesproj.model.columns.imputation import Imputer
from bayesproj.model.columns.stage import Columns
from bayesproj.model.columns.wild import Survey, survey, take_on_trust
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.wording import counted
from bayesproj.statistics.labels import show
from bayesproj.statistics.levels import LEAST_ROWS
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.sampling import thinned
from bayesproj.statistics.summary import Summary

_IMPUTER_ROWS = (48, 4096)
_SPARE_CELLS = 2**18
_NEGLIGIBLE = 1e-12
_MOST_NAMED = 5


class Prepared(NamedTuple):
    """The stage, and what it made of the training rows.

    Attributes
    ----------
    columns : the stage
    summary : the same rows in the same order, as finite features. A row with nothing left has a
        negligible weight.
    gaps : (rows, d) which cells of its sample are fills; None for complete rows
    minimum, maximum : (n,) of each column's sound values; 0 and 1 for a category
    notes : what the user should know, each a sentence
    """

    columns: Columns
    summary: Summary
    gaps: Mask | None
    minimum: Floats
    maximum: Floats
    notes: tuple[str, ...]


def fit_columns(summary: Summary, expand: bool = True) -> Prepared:
    """Learn what is wild, how to encode categories and how to fill gaps.

    Without `expand`, each column gives one feature: a category that needs more becomes a constant.
    """
    rows, n = summary.sample, summary.n_features
    cells = rows.X if rows.X.dtype.kind == "f" and rows.X.itemsize > 2 else rows.X.astype(float)
    categories = [Category.fit(rows, column) for column in sorted(rows.levels)]
    numeric = ~np.isin(np.arange(n), list(rows.levels))
    numbers = np.where(numeric, cells, np.nan) if categories else cells
    found = take_on_trust(numbers) if rows.nodata is None else survey(numbers, rows.codes)
    notes = list(_wild_notes(found, cells, summary))
    codes = _repeated(cells, found)
    if found.cells is not None:
        cells = np.where(found.cells, np.nan, cells)
    gaps = np.isnan(cells)
    left = n - gaps.sum(axis=1)
    empty = (left == 0) | np.isin(np.arange(len(rows)), found.rows)
    if empty.all():
        raise ValueError("every cell of X is missing, or too large to square.")
    flagged = informative_gaps(gaps & numeric, rows).tolist() if expand and left.min() < n else []
    if flagged:
        notes.append(
            f"Some classes lack {_columns(flagged, summary)} more often than others, "
            "so being missing there is a feature too."
        )
    if not expand and (wide := [one.column for one in categories if len(one.other) > 1]):
        categories = [
            Category(one.column, (), np.zeros(1)) if one.column in wide else one
            for one in categories
        ]
        notes.append(
            f"Not considered: {_columns(wide, summary)}. A category of several levels "
            "is no single feature; give each level a column of its own."
        )
    columns = Columns(
        np.where(numeric, found.low, -LARGEST),
        np.where(numeric, found.high, LARGEST),
        tuple(categories),
        tuple(flagged),
        rows.nodata or (),
        float(np.quantile(left[left > 0], 0.25)) / n,
        codes=codes,
    )
    features = columns.encode(cells)
    encoded = _affordable(replace(rows, X=features), needed=left.min() < n)
    imputer = Imputer.fit(encoded.X, encoded.codes, summary.priors)
    minimum, maximum = found.minimum, np.where(numeric, found.maximum, 1)
    ends = np.array(summary.feature_range if summary.totals else (minimum, maximum))
    if not (sound := columns.encloses(ends)) and found.cells is None:
        notes.append(_unsampled_note(ends, columns, summary))
    for label in rows.labels[np.setdiff1d(rows.codes[empty], rows.codes[~empty])]:
        notes.append(f"No row of class {show(label)} has a value, so nothing is known of it.")
    if categories or left.min() < n or not sound:
        rows = _filled(rows, features, encoded.X, empty)
        if expand and rows.names:
            rows = replace(rows, names=columns.feature_names(rows.names))
        summary = summary.with_sample(rows)
        if summary.whole_counts is not None:
            notes.append(
                f"With gaps, categories or wild values, the fit is to a sample: {len(rows):,} of "
                f"the {summary.class_rows.sum():,} rows."
            )
    else:
        minimum, maximum = ends
    fills = np.isnan(features) if left.min() < n else None
    columns = replace(columns, imputer=imputer)
    return Prepared(columns, summary, fills, minimum, maximum, tuple(notes))


def _repeated(cells: Floats, found: Survey) -> tuple[float, ...]:
    """The wild values that repeat, and so are the table's own codes for "missing"."""
    if found.cells is None:
        return ()
    values, counts = np.unique(cells[found.cells], return_counts=True)
    return tuple(values[(counts >= LEAST_ROWS) & ~is_code(values)].tolist())


def _affordable(rows: Rows, needed: bool) -> Rows:
    """An imputer that only new rows may need learns from fewer, so as not to slow a clean fit."""
    least, most = _IMPUTER_ROWS
    budget = most if needed else int(np.clip(_SPARE_CELLS // rows.X.shape[1], least, most))
    rows = rows.take(thinned(rows.codes, budget))
    return replace(rows, X=rows.X.astype(np.float64, copy=False))


def _filled(rows: Rows, features: Floats, examples: Floats, empty: Mask) -> Rows:
    """Training rows are filled as if of one class, since their labels would flatter validation."""
    X = np.array(features, np.float64, order="C")
    gaps = np.isnan(X)
    if (incomplete := gaps.any(axis=1)).any():
        blind = Imputer.fit(examples, np.zeros(len(examples), np.intp), np.ones(1))
        X[gaps] = blind.fills(X[incomplete]).means
    weights = rows.frequencies * np.where(empty, _NEGLIGIBLE, 1) if empty.any() else rows.weights
    return replace(rows, X=X, weights=weights, levels={})


def _wild_notes(found: Survey, X: Floats, summary: Summary) -> Iterator[str]:
    if found.cells is None:
        return
    cells = found.cells.copy()
    if len(found.rows):
        cells[found.rows] = False
        example = X[found.rows[0]][found.cells[found.rows[0]]]
        yield (
            f"Left out as wild, perhaps blank or in another unit: {_rows(found.rows, summary)}, "
            f"with values such as {example[np.abs(example).argmax()]:.7g}."
        )
    if cells.any():
        commonest = Counter(X[cells].tolist()).most_common()
        values = _some([f"{value:.7g}" for value, _ in commonest])
        columns = _columns(np.flatnonzero(cells.any(axis=0)).tolist(), summary)
        yield (
            f"Taken as gaps: {counted(cells.sum(), 'wild value')} ({values}) in {columns}, in "
            f"{_rows(np.flatnonzero(cells.any(axis=1)), summary)}."
        )


def _unsampled_note(ends: Floats, columns: Columns, summary: Summary) -> str:
    wild = columns.outside(ends)
    values = _some([f"{value:.7g}" for value in np.unique(ends[wild])])
    where = _columns(np.flatnonzero(wild.any(axis=0)).tolist(), summary)
    return f"Left out as wild: a few rows with values such as {values} in {where}."


def _columns(columns: list[int], summary: Summary) -> str:
    if names := summary.sample.names:
        return listing([names[at] for at in columns])
    return "column" + "s" * (len(columns) > 1) + " " + _some(list(map(str, columns)))


def _rows(rows: Indices, summary: Summary) -> str:
    return "row" + "s" * (len(rows) > 1) + " " + _some(list(map(str, summary.row_numbers[rows])))


def _some(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
