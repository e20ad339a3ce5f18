"""Estimates of accuracy and area from a stratified random sample of points or of polygons.

The estimators are those of Stehman (2014), which hold for any strata. Where the strata are the
map's own classes, they are those of Olofsson and others (2014). A unit of the sample is a point,
or a polygon with all of its pixels, and variances are those of the units' totals.
"""

from statistics import NormalDist

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.validation.confusion import Estimate, score_interval

_ALPHA = 0.05  # the share of samples whose interval may miss


class StratifiedSample:
    """A sample, cut into cells: the pixels of one unit that share a stratum and a mapped class.

    Parameters
    ----------
    overlap : (strata, classes) the share of the map in each stratum and mapped class
    units, strata, mapped, truth : each cell's unit, stratum, mapped class and reference class
    sizes : how much ground each cell stands for, relative to the others of its stratum
    """

    def __init__(
        self,
        overlap: Floats,
        units: Indices,
        strata: Indices,
        mapped: Indices,
        truth: Indices,
        sizes: Floats,
        has_polygons: bool,
    ) -> None:
        self._units, self._strata, self._mapped, self._truth = units, strata, mapped, truth
        self._overlap, self._shares = overlap, overlap.sum(axis=1)
        self._within = sizes / self._by_stratum(sizes)[self._strata]
        #: The share of the map that each cell stands for.
        self._weights = self._shares[self._strata] * self._within
        squares = self._by_stratum(self._within**2)
        self._sampled = squares > 0
        #: How many units of equal size each stratum's are worth (Kish's effective sample size).
        self._effective = 1 / np.where(self._sampled, squares, 1)
        #: Polygons are few and unequal, so margins allow for one more mistake in the largest.
        self._allowance = has_polygons * np.bincount(self._units, self._weights).max() ** 2
        #: The share of the map, by mapped class, that lies in strata without a unit.
        self.unsampled: Floats = overlap[~self._sampled].sum(axis=0)

    def matrix(self, sizes: Floats | None = None) -> Floats:
        """The map's share, or other `sizes`, by mapped class (row) and reference class (column)."""
        matrix = np.zeros((self._overlap.shape[1],) * 2)
        np.add.at(matrix, (self._mapped, self._truth), self._weights if sizes is None else sizes)
        return matrix

    def accuracy(self) -> Estimate:
        return self._correct_among(np.ones(len(self._units), bool), self._shares)

    def users_accuracy(self, code: int) -> Estimate | None:
        own = self._mapped == code
        return self._correct_among(own, self._overlap[:, code]) if own.any() else None

    def producers_accuracy(self, code: int) -> Estimate | None:
        own = self._truth == code
        return self._correct_among(own, self._shares) if own.any() else None

    def share(self, code: int) -> tuple[float, float]:
        """A class's true share of the map, and half the width of its 95% interval.

        The papers' margin is zero where the sample holds no mistake. This one always allows for
        as much of a stratum as its units could all have missed. A stratum without units counts
        as rightly mapped, and all of it is added to the margin.
        """
        truly, mapped = self._truth == code, self._mapped == code
        deviation = (self._variance(truly * 1.0) + self._allowance) ** 0.5
        unseen = self._sampled * self._shares * (1 - _ALPHA ** (1 / self._effective))
        inside, outside = self._overlap[:, code], self._shares - self._overlap[:, code]
        margin = max(
            NormalDist().inv_cdf(1 - _ALPHA / 2) * deviation,
            np.minimum(unseen, inside).max() - self._weights @ (mapped & ~truly),
            np.minimum(unseen, outside).max() - self._weights @ (truly & ~mapped),
        )
        estimate = self._weights @ truly + self.unsampled[code]
        return float(estimate), float(margin + self.unsampled.sum())

    def _correct_among(self, among: Mask, room: Floats) -> Estimate:
        """The ratio estimator, with Wilson's interval.

        `room` is the share of the map, by stratum, in which a mistake could have gone unseen.
        """
        correct, total = among & (self._mapped == self._truth), self._weights @ among
        ratio = min(float(self._weights @ correct / total), 1.0)
        variance = self._variance(correct - ratio * among) / total**2
        heaviest = np.minimum(self._shares / self._effective, room)[self._sampled].max()
        return score_interval(ratio, float(variance), float(total / heaviest))

    def _variance(self, values: Floats) -> float:
        """The variance of the area-weighted mean of the cells' values.

        Residuals are scaled up for each cell's leverage on its stratum's mean, as by Bell and
        McCaffrey (2002). For points, that is the usual factor n / (n − 1).
        """
        centred = values - self._by_stratum(self._within * values)[self._strata]
        centred /= np.sqrt(np.where(self._within < 1, 1 - self._within, 1))
        totals = np.bincount(self._units, self._weights * centred)
        return float(totals @ totals)

    def _by_stratum(self, values: Floats) -> Floats:
        return np.bincount(self._strata, values, len(self._shares)).astype(np.float64)
