"""Costs as users give them, as one number for each true class and each label given."""

from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.runtime.quoting import listing
from bayesproj.statistics.labels import show


def costs_for(labels: Labels, costs: Any) -> Floats | None:
    """The (m, m) cost of giving each label (column) to each true class (row); None for None.

    `costs` is such a matrix in the order of `labels`, a data frame with the labels as its index
    and columns, or a mapping `{(true, given): cost}`, in which a mistake left out costs 1.
    """
    if costs is None:
        return None
    if hasattr(costs, "stack") and hasattr(costs, "columns"):
        costs = costs.stack()
    if hasattr(costs, "keys"):
        costs = _from_pairs(labels, dict(costs))
    try:
        matrix = np.array(costs, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"costs must be a matrix of numbers or a mapping {{(true, given): cost}}: {costs!r}."
        ) from None
    if matrix.shape != (len(labels),) * 2:
        raise ValueError(f"there are {len(labels)} classes, but costs has shape {matrix.shape}.")
    if not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise ValueError("costs must be finite and not negative.")
    regrets = regrets_of(matrix)
    if (regrets < 0).any():
        true, given = labels[np.argwhere(regrets < 0)[0]]
        raise ValueError(
            f"costs make it cheaper to call a {show(true)} a {show(given)} than to get it right. "
            "Give costs, not gains, with a row for each true class."
        )
    if not regrets.any():
        raise ValueError("under these costs no mistake costs anything, so any label would do.")
    return matrix


def costs_or_plain(costs: Floats | None, n_classes: int) -> Floats:
    """The costs or, without any, 1 for every mistake."""
    return np.asarray(1 - np.eye(n_classes)) if costs is None else costs


def regrets_of(costs: Floats) -> Floats:
    """What each label costs beyond the right one, with a row for each true class."""
    return np.asarray(costs - costs.diagonal()[:, None])


def _from_pairs(labels: Labels, costs: dict[Any, Any]) -> list[list[Any]]:
    names = labels.tolist()
    for pair in costs:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ValueError(f"each key of costs must be a pair (true, given), not {show(pair)}.")
        if unknown := [label for label in pair if label not in names]:
            raise ValueError(
                f"costs name {show(unknown[0])}, but the classes are {listing(names)}."
            )
    return [[costs.get((true, given), true != given) for given in names] for true in names]
