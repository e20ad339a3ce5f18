"""What a row's missing features may be, given the others.

Classes are Gaussians that share one low-rank covariance, as in probabilistic PCA (Tipping and
Bishop, 1999). A row's known features give each class a probability, and under each class its gaps
an expected value.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from bayesproj.model.columns.fills import MOST_ALTERNATIVES, Fills, by_likely_class
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.threads import slices

_MOST_FACTORS = 48
_ROWS_PER_FACTOR = 4
_LEAST_NOISE = 1e-3
_DECIMALS = 4  # far finer than the noise, and a third of the digits in a model file
_ROUNDS = 3
_BLOCK_VALUES = 2**18
_BY_FEATURE = "centre", "scales", "minimum", "maximum", "floors"


@dataclass(frozen=True, eq=False)
class Imputer:
    """`(x - centre) / scales` is Gaussian about its class's mean, with covariance FᵀF + noise · I.

    Attributes
    ----------
    priors : (m,)
    means : (m, d)
    factors : (q, d), the matrix F
    noise : the variance that the factors leave
    centre, scales : (d,) a constant feature has the scale 0
    minimum, maximum : (d,) in training; no fill lies beyond them
    floors : (d,) a fill below this becomes the minimum. A feature that is mostly at its minimum,
        as counts are mostly 0, is thus a censored Gaussian.
    """

    priors: Floats
    means: Floats
    factors: Floats
    noise: float
    centre: Floats
    scales: Floats
    minimum: Floats
    maximum: Floats
    floors: Floats

    @classmethod
    def fit(cls, X: Floats, classes: Indices, priors: Floats) -> Self:
        """Fit by stochastic EM to rows with NaN for gaps."""
        gaps = np.isnan(X)
        cells = np.flatnonzero(gaps)
        residuals, by_feature = _standardised(X, gaps)
        members = (classes == np.arange(len(priors))[:, None]).astype(np.float64)
        counts = members @ ~gaps if len(cells) else members.sum(axis=1)[:, None]
        means = members @ residuals / np.maximum(counts, 1)
        residuals -= members.T @ means
        residuals.put(cells, 0)
        rng = np.random.default_rng(0)
        for _ in range(_ROUNDS if len(cells) else 0):
            about_zero = cls(np.ones(1), 0 * means[:1], *_factors(residuals), *by_feature)
            spreads = np.sqrt(about_zero.noise / (1 - (about_zero._precision[0] ** 2).sum(axis=1)))
            jitter = spreads[cells % X.shape[1]] * rng.standard_normal(len(cells))
            residuals.put(cells, 0)
            residuals.put(cells, about_zero._standard_fills(residuals, gaps).values[0] + jitter)
            shifts = members @ residuals / np.maximum(members.sum(axis=1), 1)[:, None]
            means += shifts
            residuals -= members.T @ shifts
        factors, noise = _factors(residuals)
        return cls(priors, means.round(_DECIMALS), factors.round(_DECIMALS), noise, *by_feature)

    @classmethod
    def from_fields(cls, fields: Fields, d: int) -> Self:
        priors, noise = fields.array("priors", (None,)), fields.number("noise")
        if not priors.any() or priors.min() < 0 or noise <= 0:
            raise ValueError('the imputer\'s "noise" must be above 0, and its "priors" not below.')
        means, factors = fields.array("means", (len(priors), d)), fields.array("factors", (None, d))
        return cls(priors, means, factors, noise, *(fields.array(one, (d,)) for one in _BY_FEATURE))

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def narrowed(self, features: list[int]) -> "Imputer":
        """The marginal of these features."""
        names = *_BY_FEATURE, "means", "factors"
        return replace(self, **{name: getattr(self, name)[..., features] for name in names})

    def fills(self, X: Floats) -> Fills:
        """What each NaN in X may be."""
        gaps = np.isnan(X)
        cells = np.flatnonzero(gaps)
        Z = X - self.centre
        Z /= np.where(self.scales > 0, self.scales, np.inf)
        Z.put(cells, 0)
        fills, at = self._standard_fills(Z, gaps), cells % X.shape[1]
        values = np.minimum(fills.values * self.scales[at] + self.centre[at], self.maximum[at])
        return fills._replace(values=np.where(values < self.floors[at], self.minimum[at], values))

    def _standard_fills(self, Z: Floats, gaps: Mask) -> Fills:
        """As `fills`, for standardised rows Z with 0 in their gaps."""
        V, weighted_means = self._precision
        columns, count = (
            np.flatnonzero(gaps) % Z.shape[1],
            min(len(self.priors), MOST_ALTERNATIVES),
        )
        values, weights = np.empty((count, len(columns))), np.empty((count, len(Z)))
        along = Z @ V
        scores = Z @ weighted_means - np.einsum("cj,jc->c", self.means, weighted_means) / 2
        for rows, cells in _by_length(gaps, V.shape[1] + len(self.priors)):
            part = V[columns[cells]]
            right = weighted_means[columns[cells]] + part @ along[rows, :, None]
            means = _solve(part, right)
            logs = (scores[rows] + np.einsum("rgc,rgc->rc", right, means) / 2) / self.noise
            weights[:, rows], values[:, cells] = by_likely_class(logs, self.priors, means)
        return Fills(gaps, values, weights)

    @cached_property
    def _precision(self) -> tuple[Floats, Floats]:
        """V, where the precision is P / noise with P = I − VVᵀ; and P × each class's mean.

        Given the other features, the gaps have the precision P[gaps, gaps] / noise.
        """
        directions, lengths, _ = np.linalg.svd(self.factors.T, full_matrices=False)
        V = np.ascontiguousarray(directions * lengths / np.sqrt(lengths**2 + self.noise))
        return V, self.means.T - V @ (self.means @ V).T


def _by_length(gaps: Mask, width: int) -> Iterator[tuple[Indices, Indices]]:
    """Blocks of rows with equally many gaps, and those gaps' places in reading order."""
    lengths = gaps.sum(axis=1)
    starts = lengths.cumsum() - lengths
    for length in np.unique(lengths).tolist():
        alike = np.flatnonzero(lengths == length)
        for block in slices(len(alike), max(1, _BLOCK_VALUES // (max(length, 1) * width))):
            yield alike[block], starts[alike[block], None] + np.arange(length)


def _solve(V: Floats, right: Floats) -> Floats:
    """(I − VVᵀ)⁻¹ right for a stack of V, by Woodbury's identity if that is the smaller job."""
    n_gaps, n_factors = V.shape[1:]
    if n_gaps <= n_factors:
        return np.linalg.solve(np.eye(n_gaps) - V @ V.mT, right)
    return right + V @ np.linalg.solve(np.eye(n_factors) - V.mT @ V, V.mT @ right)


def _standardised(X: Floats, gaps: Mask) -> tuple[Floats, tuple[Floats, ...]]:
    """X standardised, with 0 in its gaps; and the fields `_BY_FEATURE`."""
    cells, counts = np.flatnonzero(gaps), np.maximum(len(X) - gaps.sum(axis=0), 1)
    minimum, maximum = np.nan_to_num([np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)])
    Z = np.subtract(X, minimum, order="C")  # so that a constant becomes exactly 0
    at_minimum = np.count_nonzero(Z == 0, axis=0) / counts
    Z.put(cells, 0)
    offsets = Z.sum(axis=0) / counts
    Z -= offsets
    Z.put(cells, 0)
    scales = np.sqrt(np.einsum("ij,ij->j", Z, Z) / counts)
    Z /= np.where(scales > 0, scales, 1)
    floors, sparse = minimum.copy(), np.flatnonzero((at_minimum > 0.5) & (scales > 0))
    quantiles = list(map(NormalDist().inv_cdf, at_minimum[sparse]))
    floors[sparse] += offsets[sparse] + scales[sparse] * quantiles
    floors = np.minimum(floors, (minimum + maximum) / 2)
    return Z, (minimum + offsets, scales, minimum, maximum, floors)


def _factors(residuals: Floats) -> tuple[Floats, float]:
    """The leading factors, by subspace iteration, and the variance that they leave."""
    n_rows, d = residuals.shape
    q = max(1, min(d, _MOST_FACTORS, n_rows // _ROWS_PER_FACTOR))
    basis = np.eye(d) if q == d else residuals[:: n_rows // q][:q].T
    for _ in range(2 * (q < d)):
        basis = np.linalg.qr(residuals.T @ (residuals @ basis))[0]
    scores = residuals @ basis
    variances, rotation = np.linalg.eigh(scores.T @ scores / n_rows)
    rest = (np.vdot(residuals, residuals) / n_rows - variances.sum()) / max(d - q, 1)
    factors = basis @ rotation * np.sqrt(np.maximum(variances - rest, 0))
    return factors.T, max(float(rest), 0) + _LEAST_NOISE
