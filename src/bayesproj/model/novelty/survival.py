"""From a squared distance to the share of genuine rows that lie at least as far."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.runtime.documents import Fields

_KNOTS = 64
#: Coarse rows can lie right on a centre. Distances below this differ only by rounding.
_NEAREST = 1e-3


def missing_value_factors(missing: Mask) -> Floats:
    """The factor that puts each row's squared distance on the footing of a complete row's.

    An imputed value adds no distance, so k known features give a χ² of k degrees of freedom. The
    root of its 95th percentile is near √k + 1.2.
    """
    d = missing.shape[1]
    return np.asarray(((d**0.5 + 1.2) / (np.sqrt(d - missing.sum(axis=1)) + 1.2)) ** 2)


@dataclass(frozen=True, eq=False)
class SurvivalFunction:
    """The share of rows beyond each distance. Between knots, its log is linear in the distance's.

    Attributes
    ----------
    log_distances : (knots,) rising
    log_shares : (knots,) falling. Before the first knot the share is 1, and after the last 0.
    """

    log_distances: Floats
    log_shares: Floats

    @classmethod
    def of_held_out(cls, distances: Floats, weights: Floats) -> Self:
        """From the squared distances of held-out rows.

        Beyond the farthest, the share falls as the power of the distance that fits the farthest
        few (Hill's estimator). That keeps far rows in order, and errs toward calling them typical.
        """
        order = np.argsort(-distances)
        logs, count = np.log(np.maximum(distances[order], _NEAREST)), len(order)
        # A new row would be one more among these.
        shares = np.log(weights[order].cumsum() * (count / (count + 1) / weights.sum()))
        tail = logs[: int(count**0.5) + 1]
        slope = 1 / max(float(tail.mean() - tail[-1]), 1 / _KNOTS)
        steps = np.arange(_KNOTS + 1) / _KNOTS
        ranks = np.unique(np.concatenate([count**steps, count * steps[1:]]).astype(np.intp))
        ranks = ranks[ranks > 0][::-1] - 1
        last = np.log(np.finfo(float).tiny)
        return cls(np.append(logs[ranks], logs[0] - last / slope), np.append(shares[ranks], last))

    @staticmethod
    @cache
    def chi_square(freedom: int) -> "SurvivalFunction":
        """That of a true Gaussian in so many dimensions, by quadrature: SciPy is slow to import."""
        edges = np.linspace(max(freedom**0.5 - 9, 0), freedom**0.5 + 36, 2**13)
        middles = (edges[1:] + edges[:-1]) / 2
        densities = (freedom - 1) * np.log(middles) - middles**2 / 2
        tails = np.logaddexp.accumulate(densities[::-1])[::-1]
        knots = np.unique(np.linspace(1, (len(tails) - 1) ** 0.5, 2**10) ** 2 // 1).astype(np.intp)
        return SurvivalFunction(2 * np.log(edges[knots]), tails[knots] - tails[0])

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        distances = fields.array("log_distances", (None,))
        shares = fields.array("log_shares", distances.shape)
        if len(shares) < 2 or (np.diff(distances) < 0).any() or (np.diff([0, *shares]) > 0).any():
            raise ValueError('"log_distances" must rise, and "log_shares" fall from 0.')
        return cls(distances, shares)

    def p_values(self, distances: Floats) -> Floats:
        logs = np.log(np.maximum(distances, np.finfo(float).tiny))
        # Among equal knots this takes the first, so that a row ties with all that are as far.
        shares = np.interp(-logs, -self.log_distances[::-1], self.log_shares[::-1], -np.inf, 0)
        return np.asarray(np.exp(shares))

    def distance_at(self, level: float) -> float:
        """The squared distance beyond which this share of genuine rows lies."""
        return float(np.exp(np.interp(-np.log(level), -self.log_shares, self.log_distances)))
