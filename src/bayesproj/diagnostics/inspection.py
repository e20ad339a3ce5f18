"""Checks on labelled rows, made before anything is fitted to them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesproj.diagnostics.redundancy import MOST_COMBINED, large_classes, redundant_columns
from bayesproj.model.columns.fit import fit_columns
from bayesproj.runtime.wording import counted, listing
from bayesproj.statistics.copies import repeated_rows
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.labels import encode, show

#: With fewer rows, a class's accuracy is uncertain by more than about 15 points. With fewer
#: groups, training or testing rests on a single one.
_FEWEST_ROWS, _FEWEST_GROUPS = 30, 3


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
