"""Groups whose label is in doubt, because they resemble another class when held out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bayesproj.statistics.labels import encode
from bayesproj.validation.evaluation import Evaluation


class Doubtful(NamedTuple):
    """The rows that one group has of one class, and the class that they resemble.

    Attributes
    ----------
    id : the group; without groups, the row's number
    label, resembles : the class that it has, and the one that it looks like
    probability : of the class that it resembles, averaged over its held-out rows
    n_rows : of it that were scored
    """

    id: Any
    label: Any
    resembles: Any
    probability: float
    n_rows: int


def doubtful_groups(evaluation: Evaluation, names: Mapping[Any, Any]) -> tuple[Doubtful, ...]:
    """The groups that are more likely than not of one other class, by name and the worst first."""
    rows, m = evaluation.rows, len(evaluation.summary.labels)
    alone = evaluation.summary.row_numbers[evaluation.tested], np.arange(len(rows))
    ids, members = alone if rows.groups is None else encode(rows.groups, "groups")
    keys, cells = encode(members * m + rows.codes)
    groups, own = np.divmod(keys, m)
    sizes, means = np.bincount(cells), np.zeros((len(keys), m))
    np.add.at(means, cells, evaluation.probabilities / sizes[cells, None])
    rivals, chances = means.argmax(axis=1), means.max(axis=1)
    # Single rows often cross a boundary, so one is doubted only at odds of (rows − 1) to 1.
    least = np.where(sizes > 1, 0.5, 1 - 1 / len(rows))
    doubted = np.flatnonzero((rivals != own) & (chances > least))
    worst = doubted[np.lexsort((-sizes[doubted], -chances[doubted]))]
    columns = ids[groups], rows.labels[own], rows.labels[rivals], chances, sizes
    found = zip(*(column[worst].tolist() for column in columns), strict=True)
    return tuple(Doubtful(names.get(group, group), *rest) for group, *rest in found)
