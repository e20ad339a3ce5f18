"""One verdict for each specimen or field, from all of its rows."""

from typing import Any

import numpy as np

from bayesproj.model.decision import Decisions
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Labels
from bayesproj.statistics.labels import as_labels, encode


class Verdicts:
    """Gathers rows' decisions, in batches that may share groups.

    A group's probabilities are the mean of its labelled rows'. Replicates are not independent
    evidence, so a product would be far too sure, and one odd row could overrule the rest. A
    group is rejected if more of its rows are rejected than labelled.
    """

    def __init__(self, model: FittedModel) -> None:
        self._model, self._n_classes = model, len(model.classes_)
        self._numbers: dict[Any, int] = {}
        self._sums = np.zeros((0, self._n_classes + 1))  # of probabilities, then of rejected rows

    def add(self, groups: Any, decisions: Decisions) -> None:
        """Count a batch. Its decisions must have their probabilities."""
        names, members = encode(as_labels(groups), "groups")
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in names.tolist()]
        if len(self._numbers) > len(self._sums):
            self._sums = np.pad(self._sums, ((0, len(self._numbers)), (0, 0)))
        m, codes = self._n_classes, decisions.codes
        columns = [*np.where(codes < m, decisions.probabilities.T, 0), codes == m]
        self._sums[numbers] += np.transpose([np.bincount(members, values) for values in columns])

    def result(self) -> tuple[Labels, Decisions]:
        """The groups, and a decision for each. Without a labelled row its probabilities are NaN."""
        m, sums = self._n_classes, self._sums[: len(self._numbers)]
        labelled, rejected = sums[:, :m].sum(axis=1), sums[:, m]
        with np.errstate(invalid="ignore"):
            shares = sums[:, :m] / labelled[:, None]
        codes = self._model.decision.choose(np.nan_to_num(shares).T)
        confidence = shares[np.arange(len(codes)), codes]
        codes[labelled == 0] = m + 1
        codes[rejected > labelled.round()] = m
        return np.array(list(self._numbers), dtype=object), Decisions(codes, confidence, shares)
