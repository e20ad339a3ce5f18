"""Groups whose label is in doubt, because they resemble another class when held out."""

from typing import Any, NamedTuple

import numpy as np

from bayesproj.statistics.labels import encode
from bayesproj.validation.evaluation import Evaluation

#: Single rows cross a boundary all the time, so one is doubted only at this probability.
_LONE_ROW = 0.99


class Doubtful(NamedTuple):
    """The rows that one group has of one class, and the class that they resemble.

    Attributes
    ----------
    id : the group; without groups, the row's position in the input, from 0
    label, resembles : the class that it has, and the one that it looks like
    probability : of the class that it resembles, averaged over its held-out rows
    n_rows : of it that were scored
    """

    id: Any
    label: Any
    resembles: Any
    probability: float
    n_rows: int


def doubtful_groups(evaluation: Evaluation) -> list[Doubtful]:
    """The groups that are more likely than not of one other class, the worst first."""
    rows, m = evaluation.rows, len(evaluation.summary.labels)
    ids = evaluation.summary.positions[evaluation.tested] if rows.groups is None else rows.groups
    ids, members = encode(ids, "groups")
    keys, cells = encode(members * m + rows.codes)
    groups, own = np.divmod(keys, m)
    sizes, means = np.bincount(cells), np.zeros((len(keys), m))
    np.add.at(means, cells, evaluation.probabilities / sizes[cells, None])
    rivals, chances = means.argmax(axis=1), means.max(axis=1)
    doubted = np.flatnonzero((rivals != own) & (chances > np.where(sizes > 1, 0.5, _LONE_ROW)))
    worst = doubted[np.lexsort((-sizes[doubted], -chances[doubted]))]
    columns = ids[groups], rows.labels[own], rows.labels[rivals], chances, sizes
    return list(map(Doubtful, *(column[worst].tolist() for column in columns)))
