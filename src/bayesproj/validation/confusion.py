"""The confusion matrix, and the scores that follow from it, each with its interval."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Labels

_Z_95 = 1.959964


class Estimate(NamedTuple):
    """A mean loss and its 95% interval."""

    value: float
    low: float
    high: float

    def beats(self, other: "Estimate") -> bool:
        """Whether this loss is the lower, and each lies outside the other's interval."""
        return self.value < other.low and self.high < other.value


def score_interval(
    mean: float,
    variance: float,
    n_units: float,
    worst: float = 1.0,
    inflation: float = 1.0,
    grouped: bool = False,
) -> Estimate:
    """Wilson's interval, extended to units whose loss may lie anywhere from 0 to `worst`.

    Each end is the mean of the most extreme population that the sample does not rule out: units
    like those seen, mixed with a share of unseen ones that are wholly right, or wholly wrong. So
    a few groups give a wide interval even if none of them holds a mistake. For units that are
    each right or wrong, this is Wilson's interval exactly.

    Parameters
    ----------
    mean, variance : the mean loss, and the variance of that mean
    n_units : how many independent rows or groups it rests on
    inflation : the factor by which the variance is known to be understated
    grouped : whether the units are groups. Their variance is then an estimate from few, and
        Student's t replaces the normal quantile, as in Korn and Graubard (1998).
    """
    critical = _Z_95**2
    if grouped:
        from scipy.special import stdtrit

        critical = float(stdtrit(max(n_units - 1, 1), 0.975)) ** 2

    def end(extreme: float) -> float:
        # The share s solves (s × gap)² = critical × (1 − s) × (variance + s × gap² / n_units).
        gap = extreme - mean
        seen, unseen = critical * variance * inflation, critical * gap**2 / n_units
        square, linear = gap**2 + unseen, unseen - seen
        share = (linear + (linear**2 + 4 * square * seen) ** 0.5) / (2 * square) if square else 0
        return float(min(max(mean + share * gap, 0.0), worst))

    return Estimate(mean, end(0.0), end(worst))


def fold_inflation(n_scored: float, n_trained: float) -> float:
    """How much cross-validation adds to a variance, from the rows scored and those in one fit.

    Folds train on each other's test rows, so their errors are correlated. The correction is that
    of Nadeau and Bengio (2003), "Inference for the generalization error".
    """
    return 1 + n_scored / n_trained


class Roc(NamedTuple):
    """The receiver operating characteristic of two classes."""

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
    roc_of_second : for two classes that both have rows, with the second as the positive one
    chosen_positive : the positive class's place in `labels`, if it is not to be the rarer here
    """

    labels: Labels
    counts: Floats
    n_rows: int
    plain_error: Estimate
    n_groups: int | None = None
    prior_error: Estimate | None = None
    mean_cost: Estimate | None = None
    roc_of_second: Roc | None = None
    chosen_positive: int | None = None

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
    def positive(self) -> int:
        """Of two classes, the positive one's place in `labels`: by default the rarer's."""
        if self.chosen_positive is None:
            return rarer_class(self.counts.sum(axis=1))
        return self.chosen_positive

    @property
    def roc(self) -> Roc | None:
        """The ROC curve of the positive class, if there are two classes and both have rows."""
        curve = self.roc_of_second
        if curve is None or self.positive == 1:
            return curve
        return Roc(1 - curve.true_positive_rate[::-1], 1 - curve.false_positive_rate[::-1])

    @property
    def sensitivity(self) -> float:
        """Of two classes, the recall of the positive one."""
        return float(self.recall[self.positive])

    @property
    def specificity(self) -> float:
        """Of two classes, the recall of the negative one."""
        return float(self.recall[1 - self.positive])

    @property
    def mean_class_accuracy(self) -> float:
        return float(np.nanmean(self.recall))

    def _share_of(self, totals: Floats) -> Floats:
        return np.asarray(self.counts.diagonal() / np.where(totals > 0, totals, np.nan))


def rarer_class(sizes: Floats | tuple[float, ...]) -> int:
    """Of two classes with these sizes, the place of the smaller; the second if they are equal."""
    return int(sizes[1] < sizes[0] or np.isclose(sizes[0], sizes[1], 1e-9, 0))
