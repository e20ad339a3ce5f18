"""The stratified estimators of Olofsson and others (2014), for samples of points or of polygons.

The map's classes are the strata. A unit of the sample is a point, or a polygon with all of its
pixels. Variances are those of the units' totals, and for points they equal the paper's.
"""

from statistics import NormalDist

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.validation.intervals import Estimate, score_interval

_MISSED = 0.05  # the share of samples whose interval may miss
_Z = NormalDist().inv_cdf(1 - _MISSED / 2)


class StratifiedSample:
    """Cells, each with the pixels of one unit that lie in one stratum.

    Parameters
    ----------
    shares : (m,) each class's share of the mapped area
    units, mapped, truth : each cell's unit, stratum and reference class
    sizes : how much ground each stands for, beside the others of its stratum
    """

    def __init__(
        self,
        shares: Floats,
        units: Indices,
        mapped: Indices,
        truth: Indices,
        sizes: Floats,
        has_polygons: bool,
    ) -> None:
        self.shares, self._units, self._mapped, self._truth = shares, units, mapped, truth
        self._within = sizes / np.bincount(mapped, sizes)[mapped]
        #: The share of the map that each cell stands for.
        self._weights = shares[mapped] * self._within
        squares = self._by_stratum(self._within**2)
        self.sampled: Mask = squares > 0
        #: How many units of equal size each stratum's are worth (Kish).
        self._effective = 1 / np.where(self.sampled, squares, 1)
        #: Polygons are few and unequal, so margins allow for one more mistake in the largest.
        self._allowance = np.bincount(units, self._weights).max() ** 2 if has_polygons else 0.0

    def matrix(self) -> Floats:
        """The share of the map in each mapped class (row) and reference class (column)."""
        m = len(self.shares)
        cells = np.bincount(self._mapped * m + self._truth, self._weights, m * m)
        return cells.reshape(m, m).astype(np.float64)

    def accuracy(self) -> Estimate:
        return self._correct_among(np.ones(len(self._units), bool), self.sampled)

    def users_accuracy(self, code: int) -> Estimate | None:
        if not self.sampled[code]:
            return None
        return self._correct_among(self._mapped == code, np.arange(len(self.shares)) == code)

    def producers_accuracy(self, code: int) -> Estimate | None:
        own = self._truth == code
        return self._correct_among(own, self.sampled) if own.any() else None

    def share(self, code: int) -> tuple[float, float]:
        """A class's true share of the map, and half the width of its 95% interval.

        The paper's margin is zero where the sample holds no mistake. This one always allows for
        as much of a stratum as its units could all have missed. A stratum without units counts
        as rightly mapped, and all of it is in doubt.
        """
        own, here = self._truth == code, self._mapped == code
        margin = _Z * (self._variance(own * 1.0) + self._allowance) ** 0.5
        unseen = self.sampled * self.shares * (1 - _MISSED ** (1 / self._effective))
        committed, omitted = (self._weights @ wrong for wrong in (here & ~own, own & ~here))
        margin = max(
            margin, unseen[code] - committed, np.delete(unseen, code).max(initial=0) - omitted
        )
        unsampled = self.shares * ~self.sampled
        return float(self._weights @ own + unsampled[code]), float(margin + unsampled.sum())

    def _correct_among(self, among: Mask, strata: Mask) -> Estimate:
        """The ratio estimator, with Wilson's interval. Unseen mistakes could lie in `strata`."""
        correct, total = among & (self._mapped == self._truth), self._weights @ among
        ratio = min(float(self._weights @ correct / total), 1.0)
        variance = self._variance(correct - ratio * among) / total**2
        heaviest = (self.shares / self._effective)[strata].max()
        return score_interval(ratio, float(variance), float(total / heaviest))

    def _variance(self, values: Floats) -> float:
        """Of the area-weighted mean of the cells' values.

        Each cell's pull on its own stratum's mean is undone as by Bell and McCaffrey (2002), which
        for points is the usual n / (n − 1).
        """
        centred = values - self._by_stratum(self._within * values)[self._mapped]
        centred /= np.sqrt(np.where(self._within < 1, 1 - self._within, 1))
        totals = np.bincount(self._units, self._weights * centred)
        return float(totals @ totals)

    def _by_stratum(self, values: Floats) -> Floats:
        return np.bincount(self._mapped, values, len(self.shares)).astype(np.float64)
