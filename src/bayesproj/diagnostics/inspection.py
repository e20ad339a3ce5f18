"""Checks on labelled rows, made before anything is fitted to them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesproj.diagnostics.redundancy import (
    MOST_COMBINED,
    Redundant,
    large_classes,
    redundant_columns,
    seeks_combinations,
)
from bayesproj.model.columns.fit import fit_columns
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.wording import counted
from bayesproj.statistics.copies import repeated_rows
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.labels import encode, show

#: With fewer rows, a class's accuracy is uncertain by more than about 15 points.
FEWEST_ROWS = 30
#: With fewer groups, training or testing rests on a single one.
FEWEST_GROUPS = 3


@dataclass(frozen=True)
class ClassCheck:
    """One class: its rows, its groups if there are any, and why it can't be trusted, if so."""

    label: Any
    rows: int
    groups: int | None
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class Inspection:
    """What was found. The `notes` describe repeated rows and flat classes in sentences.

    Attributes
    ----------
    repeated_rows : rows of the sample that equal an earlier one of their class
    flat_classes : by label, those that don't vary in some direction, each with the columns that
        are constant in it, if any
    """

    classes: tuple[ClassCheck, ...]
    redundant: tuple[Redundant, ...]
    repeated_rows: int
    flat_classes: dict[Any, tuple[int, ...]]
    notes: tuple[str, ...]


def inspect_dataset(dataset: Dataset) -> Inspection:
    """Missing values and outliers are treated as in a fit. No category is called redundant."""
    given, unit = dataset.summary, dataset.unit
    columns, summary, *_, notes = fit_columns(given)
    numeric = np.setdiff1d(np.arange(given.n_features), list(given.sample.levels))
    if summary.n_features != len(numeric):
        features = np.unique(columns.sources, return_index=True)[1][numeric]
        narrow = replace(summary.sample, X=summary.sample.X[:, features], names=None)
        summary = summary.with_sample(narrow)
    found = redundant_columns(summary) if len(numeric) else []
    codes, _, _, is_flat, constant = large_classes(summary, found)
    flat = {
        given.labels.item(codes[at]): tuple(numeric[constant[at]].tolist())
        for at in np.flatnonzero(is_flat)
    }
    redundant = tuple(
        Redundant(int(numeric[column]), kind, tuple(numeric[list(sources)].tolist()))
        for column, kind, sources in found
    )
    n_varying = len(numeric) - sum(each.kind == "constant" for each in found)
    n_useful = given.n_features - len(found)
    groups = _group_counts(dataset)
    checks = {
        label: ClassCheck(
            label, rows, groups.get(label), _doubts(dataset, rows, groups.get(label), n_useful)
        )
        for label, rows in zip(summary.labels.tolist(), summary.class_rows.tolist(), strict=True)
    }
    # A class that lost every row is the one that the user most needs to hear of.
    for loss in dataset.losses:
        if loss.label is not None and loss.label not in checks:
            checks[loss.label] = ClassCheck(loss.label, 0, None, _doubts(dataset, 0, None, 0))
    if np.count_nonzero(summary.class_rows) < 2:
        notes += ("There is 1 class, and a fit needs at least 2.",)
    if repeated := repeated_rows(given):
        notes += (
            f"Repeats of an earlier {unit} of a class: {repeated:,} of {len(given.sample):,} "
            "checked. A fit counts copies as one, unless they could be alike by chance.",
        )
    names = given.sample.names or range(given.n_features)
    for label, own in flat.items():
        where = (
            f"in {listing([names[at] for at in own])}" if own else "along a combination of features"
        )
        notes += (f"Class {show(label)} is flat: it does not vary {where}.",)
    if not seeks_combinations(summary.class_rows.sum(), n_varying):
        notes += (
            f"Combinations of features were not looked for: that needs more {unit}s than "
            f"features, and at most {MOST_COMBINED:,} features.",
        )
    return Inspection(tuple(checks.values()), redundant, repeated, flat, notes)


def _group_counts(dataset: Dataset) -> dict[Any, int]:
    sample = dataset.summary.sample
    if dataset.group_counts or sample.groups is None:
        return dataset.group_counts
    m = len(sample.labels)
    cells = np.unique(encode(sample.groups, "groups")[1] * m + sample.codes)
    counts = np.bincount(cells % m, minlength=m)
    return dict(zip(sample.labels.tolist(), counts.tolist(), strict=True))


def _doubts(dataset: Dataset, rows: int, groups: int | None, n_features: int) -> tuple[str, ...]:
    unit = dataset.unit
    if rows == 0:
        return (f"no {unit}s are left",)
    if rows == 1:
        return (f"1 {unit}: it borrows the pooled covariance, and can't be tested",)
    doubts = []
    if rows < FEWEST_ROWS:
        doubts.append(f"under {FEWEST_ROWS} {unit}s: its accuracy is a rough guess")
    if rows <= n_features:
        doubts.append(f"too few {unit}s for a covariance of {counted(n_features, 'feature')}")
    if groups is not None and groups < FEWEST_GROUPS:
        fate = "it can't be tested" if groups == 1 else "each test rests on a single one"
        doubts.append(f"{counted(groups, group_noun(dataset))}: {fate}")
    return tuple(doubts)


def group_noun(dataset: Dataset) -> str:
    """What to count groups as. A table's `grouping` is a column's name, which has no plural."""
    return dataset.grouping if dataset.unit == "pixel" and dataset.grouping else "group"
