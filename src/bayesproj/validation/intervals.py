"""95% intervals for a mean loss, over rows that are weighted and that may err in groups."""

from typing import NamedTuple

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
