"""What a row's missing features may be, given the others.

The features follow a mixture of Gaussians that share one low-rank covariance, as in probabilistic
PCA (Tipping and Bishop, 1999). It is fitted without labels: a fill that knew its row's class would
flatter every validation that follows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.threads import slices
from bayesproj.statistics.sampling import random_keys

N_DRAWS = 8
_MOST_CLUSTERS = 32
_MOST_FACTORS = 48
_ROWS_PER_CLUSTER = 25
_ROWS_PER_FACTOR = 4
_LEAST_NOISE = 1e-3
_DECIMALS = 4  # far finer than the noise, and a third of the digits in a model file
_ROUNDS = 4
_BLOCK_VALUES = 2**18


class Fills(NamedTuple):
    """Values for the gaps of some rows, in reading order."""

    means: Floats  # (gaps,)
    draws: Floats  # (N_DRAWS, gaps)


@dataclass(frozen=True, eq=False)
class Imputer:
    """`(x - centre) / scales` is Gaussian about one of `means`, with covariance FᵀF + noise · I.

    Attributes
    ----------
    centre, scales : (d,) a constant feature has the scale 0
    shares : (clusters,)
    means : (clusters, d)
    factors : (q, d), the matrix F
    noise : the variance that the factors leave
    minimum, maximum : (d,) in training; no fill lies beyond them
    """

    centre: Floats
    scales: Floats
    shares: Floats
    means: Floats
    factors: Floats
    noise: float
    minimum: Floats
    maximum: Floats

    @classmethod
    def fit(cls, X: Floats, weights: Floats) -> Self:
        """Fit by stochastic EM to rows with NaN for gaps. `weights` set the clusters' shares."""
        gaps = np.isnan(X)
        cells = np.flatnonzero(gaps)
        counts = np.maximum(len(X) - gaps.sum(axis=0), 1)
        minimum, maximum = np.nan_to_num([np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)])
        Z = np.subtract(X, minimum, order="C")  # so that a constant becomes exactly 0
        Z.put(cells, 0)
        offset = Z.sum(axis=0) / counts
        Z -= offset
        Z.put(cells, 0)
        scales = np.sqrt(np.einsum("ij,ij->j", Z, Z) / counts)
        Z /= np.where(scales > 0, scales, 1)
        n_clusters = int(np.clip(len(X) // _ROWS_PER_CLUSTER, 1, _MOST_CLUSTERS))
        means = Z[np.argsort(random_keys(np.arange(len(Z)), 0))[:n_clusters]]
        draws = cells // X.shape[1] % N_DRAWS, np.arange(len(cells))
        for remaining in reversed(range(_ROUNDS if len(cells) else 1)):
            members, means = _clusters(Z, means)
            shares = np.maximum(members @ weights, np.finfo(float).tiny)
            factors, noise = _factors(Z - members.T @ means)
            parts = shares, means.round(_DECIMALS), factors.round(_DECIMALS), noise
            model = cls(minimum + offset, scales, *parts, minimum, maximum)
            if remaining:
                Z.put(cells, 0)
                Z.put(cells, model._standard_fills(Z, gaps).draws[draws])
        return model

    @classmethod
    def from_fields(cls, fields: Fields, d: int) -> Self:
        shares, noise = fields.array("shares", (None,)), fields.number("noise")
        if not len(shares) or shares.min() <= 0 or noise <= 0:
            raise ValueError('the imputer\'s "shares" and "noise" must be above 0.')
        centre, scales, minimum, maximum = (
            fields.array(name, (d,)) for name in ("centre", "scales", "minimum", "maximum")
        )
        means, factors = fields.array("means", (len(shares), d)), fields.array("factors", (None, d))
        return cls(centre, scales, shares, means, factors, noise, minimum, maximum)

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def narrowed(self, features: list[int]) -> "Imputer":
        """The marginal of these features."""
        names = "centre", "scales", "means", "factors", "minimum", "maximum"
        return replace(self, **{name: getattr(self, name)[..., features] for name in names})

    def fills(self, X: Floats) -> Fills:
        """The conditional mean of each NaN in X, and fixed draws from its distribution."""
        gaps = np.isnan(X)
        Z = X - self.centre
        Z /= np.where(self.scales > 0, self.scales, np.inf)
        cells = np.flatnonzero(gaps)
        Z.put(cells, 0)
        at = cells % X.shape[1]
        fills = self._standard_fills(Z, gaps)
        for values in fills:
            values *= self.scales[at]
            values += self.centre[at]
            values.clip(self.minimum[at], self.maximum[at], out=values)
        return fills

    def _standard_fills(self, Z: Floats, gaps: Mask) -> Fills:
        """As `fills`, for standardised rows Z with 0 in their gaps."""
        V, weighted_means, _ = self._precision
        columns, lengths = np.flatnonzero(gaps) % Z.shape[1], gaps.sum(axis=1)
        starts = lengths.cumsum() - lengths
        along = Z @ V
        scores = Z @ weighted_means - np.einsum("cj,jc->c", self.means, weighted_means) / 2
        fills = np.empty((1 + N_DRAWS, len(columns)))
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            size = max(1, _BLOCK_VALUES // (length * (V.shape[1] + len(self.shares))))
            for rows in (alike[block] for block in slices(len(alike), size)):
                cells = starts[rows, None] + np.arange(length)
                fills[:, cells] = self._condition(columns[cells], along[rows], scores[rows])
        return Fills(fills[0], fills[1:])

    def _condition(self, missing: Indices, along: Floats, scores: Floats) -> Floats:
        """The mean and the draws, (1 + N_DRAWS, rows, gaps), for rows with equally many gaps."""
        V, weighted_means, jitter = self._precision
        part = V[missing]
        right = np.concatenate([weighted_means, jitter], axis=1)[missing]
        n_clusters = len(self.shares)
        right[..., :n_clusters] += part @ along[..., None]
        solved = _solve(part, right)
        means, deviations = solved[..., :n_clusters], solved[..., n_clusters:]
        scores = scores + np.einsum("rgc,rgc->rc", right[..., :n_clusters], means) / 2
        scores = scores / self.noise + np.log(self.shares)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        points = (np.arange(N_DRAWS) + 0.5) / N_DRAWS
        chosen = (weights.cumsum(axis=1)[:, None, :] < points[:, None]).sum(axis=2)
        draws = np.take_along_axis(means, chosen[:, None, :], axis=2)
        draws[..., 0::2] += deviations
        draws[..., 1::2] -= deviations
        return np.concatenate([means @ weights[..., None], draws], axis=2).transpose(2, 0, 1)

    @cached_property
    def _precision(self) -> tuple[Floats, Floats, Floats]:
        """V, for the precision P / noise with P = I − VVᵀ; P × means; draws from N(0, noise P).

        Given the other features, the gaps have the precision P[gaps, gaps] / noise. Solving with
        that block turns the last two into conditional means and deviations from them.
        """
        directions, lengths, _ = np.linalg.svd(self.factors.T, full_matrices=False)
        left = self.noise / (lengths**2 + self.noise)
        V = directions * np.sqrt(1 - left)
        d, half = len(V), N_DRAWS // 2
        quantiles = np.array([NormalDist().inv_cdf((at + 0.5) / N_DRAWS) for at in range(half)])
        keys = random_keys(np.arange(d * half), 0).reshape(d, half)
        normal = quantiles[keys.argsort(axis=1)] * np.where(keys & np.uint64(1024), 1, -1)
        normal *= np.sqrt(self.noise / np.mean(quantiles**2))
        jitter = normal - (directions * (1 - np.sqrt(left))) @ (directions.T @ normal)
        return V, self.means.T - V @ (self.means @ V).T, jitter


def _solve(V: Floats, right: Floats) -> Floats:
    """(I − VVᵀ)⁻¹ right for a stack of V, by Woodbury's identity if that is the smaller job."""
    n_gaps, n_factors = V.shape[1:]
    if n_gaps <= n_factors:
        return np.linalg.inv(np.eye(n_gaps) - V @ V.mT) @ right
    return right + V @ np.linalg.solve(np.eye(n_factors) - V.mT @ V, V.mT @ right)


def _clusters(Z: Floats, means: Floats) -> tuple[Floats, Floats]:
    """Steps of k-means: each cluster's members, as a row of 0 and 1, and its mean."""
    for _ in range(_ROUNDS):
        nearest = (Z @ means.T - np.einsum("cj,cj->c", means, means) / 2).argmax(axis=1)
        members = (nearest == np.unique(nearest)[:, None]).astype(Z.dtype)
        means = members @ Z / members.sum(axis=1)[:, None]
    return members, means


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
