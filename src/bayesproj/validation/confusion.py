"""Who was taken for whom, and the figures that follow, each with its interval."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Labels
from bayesproj.validation.intervals import Estimate


class Roc(NamedTuple):
    """The receiver operating characteristic of two classes, of which the second is positive."""

    false_positive_rate: Floats
    true_positive_rate: Floats

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true_positive_rate, self.false_positive_rate))


@dataclass(frozen=True, eq=False)
class Confusion:
    """The scores of a classifier on labelled rows.

    Attributes
    ----------
    labels : (m,)
    counts : (m, m), the weight of rows of each true class (row) given each label (column)
    n_rows : rows that were scored
    plain_error : the share of `counts` that is wrong
    n_groups : groups that were scored, if the rows have any
    prior_error : the error were the classes as common as the priors say, if any were given
    mean_cost : the mean cost of a decision, under those priors, if costs were given
    roc : for two classes, if both have rows
    """

    labels: Labels
    counts: Floats
    n_rows: int
    plain_error: Estimate
    n_groups: int | None = None
    prior_error: Estimate | None = None
    mean_cost: Estimate | None = None
    roc: Roc | None = None

    @property
    def risk(self) -> Estimate:
        """What the model was fitted to minimise, and so what to judge it by."""
        return self.mean_cost or self.prior_error or self.plain_error

    @property
    def error(self) -> float:
        return self.plain_error.value

    @property
    def accuracy(self) -> float:
        return 1 - self.error

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval for the accuracy."""
        return 1 - self.plain_error.high, 1 - self.plain_error.low

    @property
    def recall(self) -> Floats:
        """Producer's accuracy of each class; NaN for one with no scored rows."""
        return self._share_of(self.counts.sum(axis=1))

    @property
    def precision(self) -> Floats:
        """User's accuracy of each class; NaN for one that was never predicted."""
        return self._share_of(self.counts.sum(axis=0))

    @property
    def sensitivity(self) -> float:
        """Of two classes, the recall of the second."""
        return float(self.recall[1])

    @property
    def specificity(self) -> float:
        """Of two classes, the recall of the first."""
        return float(self.recall[0])

    @property
    def mean_class_accuracy(self) -> float:
        return float(np.nanmean(self.recall))

    def _share_of(self, totals: Floats) -> Floats:
        return np.asarray(self.counts.diagonal() / np.where(totals > 0, totals, np.nan))
