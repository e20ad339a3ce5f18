"""A Gaussian whose covariance has a few wide directions, and one small variance in all others.

This is probabilistic PCA (Tipping and Bishop, 1999). It takes time and memory in proportion to the
number of features, so it serves to impute missing values and to measure novelty in wide data too.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesproj.gaussians.basis import class_residuals
from bayesproj.runtime.arrays import Floats, Indices, slices
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.rows import Rows

#: Standardised values are kept to this many decimals, which halves the size of a model file.
DECIMALS = 6
#: The least variance of any direction, and of a feature within classes as a share of its whole.
LEAST_VARIANCE = 3e-4
_ROWS_PER_DIRECTION = 4
_SOLVED_TOGETHER = 128


@dataclass(frozen=True, eq=False)
class LowRankGaussian:
    """z = (x − centre) / scales has the covariance Dᵀ diag(variances) D + noise · I.

    Attributes
    ----------
    centre : (d,) the mean of all the rows
    scales : (d,) each feature's standard deviation within classes; 0 for a constant
    directions : (r, d) the matrix D. As fitted, its rows are orthonormal or 0.
    variances : (r,) along the directions, beyond the noise
    noise : the variance that every direction has
    """

    centre: Floats
    scales: Floats
    directions: Floats
    variances: Floats
    noise: float

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int) -> Self:
        centre, scales = (fields.array(name, (n_features,)) for name in ("centre", "scales"))
        directions = fields.array("directions", (None, n_features))
        variances, noise = fields.array("variances", (len(directions),)), fields.number("noise")
        if noise <= 0 or min(scales.min(), variances.min()) < 0:
            raise ValueError('"noise" must be above 0, and "scales" and "variances" not below.')
        return cls(centre, scales, directions, variances, noise)

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    def marginal(self, features: Sequence[int]) -> Self:
        """The distribution of these features alone."""
        names, kept = ("centre", "scales", "directions"), list(features)
        return replace(self, **{name: getattr(self, name)[..., kept] for name in names})

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each feature, in its own unit."""
        return np.asarray(self.scales * np.sqrt(self.variances @ self.directions**2 + self.noise))

    @cached_property
    def inverse_scales(self) -> Floats:
        return 1 / np.where(self.scales > 0, self.scales, np.inf)

    def standardised(self, X: Floats) -> Floats:
        Z = np.subtract(X, self.centre, order="C")
        Z *= self.inverse_scales
        return Z

    def coordinates(self, X: Floats) -> tuple[Floats, Floats]:
        """Rows (rows, d) along the directions (r, rows), and the squared length that is left."""
        Z = self.standardised(X)
        inside = self.directions @ Z.T
        return inside, np.maximum(np.vecdot(Z, Z) - np.einsum("ri,ri->i", inside, inside), 0)

    def times_precision(self, Z: Floats, rows: Indices, columns: Indices) -> Floats:
        """Some entries of Z P, where Z is standardised and P is the inverse of the covariance."""
        V, cells = self._precision_factor[:-1], rows * Z.shape[1] + columns
        return np.asarray((Z.take(cells) - (Z @ V @ V.T).take(cells)) / self.noise)

    @cached_property
    def conditional_deviations(self) -> Floats:
        """The standard deviation of each standardised feature, given all the others."""
        V = self._precision_factor[:-1]
        return np.asarray(np.sqrt(self.noise / (1 - np.vecdot(V, V))))

    def solve_missing(self, columns: Indices, counts: Indices, right: Floats) -> Floats:
        """P[g, g]⁻¹ right[g] for each row, where g are its missing features.

        P[g, g] is their precision given the other features. `columns` (cells,) lists them row after
        row, `counts` (rows,) says how many each row has, and `right` is (cells, any).
        """
        # Rows that lack similar features are solved together, padded with a feature of no effect.
        rows_of, starts = np.arange(len(counts)).repeat(counts), counts.cumsum() - counts
        order = np.lexsort((np.bincount(rows_of, np.sqrt(columns + 1), len(counts)), counts))
        columns, right = np.append(columns, -1), np.vstack([right, 0 * right[:1]])
        solved = np.empty(right.shape)
        for block in slices(len(order), _SOLVED_TOGETHER):
            rows = order[block, None]
            places = np.arange(counts[rows[-1, 0]])
            cells = np.where(places < counts[rows], starts[rows] + places, -1)
            missing, sides = columns[cells], right.take(cells, axis=0)
            if len(rows) > len(places) and (missing == missing[0]).all():  # as under one cloud
                inverse = _solve(self._precision_factor[missing[:1]], np.eye(len(places)))
                solved[cells] = inverse @ sides
            else:
                solved[cells] = _solve(self._precision_factor.take(missing, axis=0), sides)
        return solved[:-1] * self.noise

    @cached_property
    def _precision_factor(self) -> Floats:
        """V, such that P = (I − VVᵀ) / noise, and then a row of zeros for padding."""
        factors = self.directions.T * np.sqrt(self.variances)
        squares, rotation = np.linalg.eigh(factors.T @ factors)
        V = factors @ (rotation / np.sqrt(squares + self.noise))
        return np.vstack([V, 0 * V[:1]])


def fit_low_rank(rows: Rows, most: int, within_classes: bool) -> tuple[LowRankGaussian, Floats]:
    """The Gaussian of complete rows, and each class's standardised mean, (m, d).

    It has at most `most` directions, and fewer if the rows are few. Its covariance is the one
    that the classes share, or else that of all the rows whatever their class.
    """
    classes, counts = class_residuals(rows), rows.class_counts()
    shares = counts / counts.sum()
    origin = classes.means[shares.argmax()]  # so that a constant feature is centred exactly
    centre = origin + shares @ (classes.means - origin)
    means = (classes.means - centre) * (counts > 0)[:, None]
    scales = np.sqrt(shares @ (classes.variances + LEAST_VARIANCE * means**2))
    divisors, rank = np.where(scales > 0, scales, np.inf), len(rows) // _ROWS_PER_DIRECTION
    rank, means = max(1, min(most, len(centre), rank)), means / divisors
    # The rows R whose RᵀR is the covariance. Single precision is enough for a few directions.
    R = np.empty((len(rows) + len(means), len(centre)), float if rank == len(centre) else "float32")
    for span, share in zip(classes.spans, shares, strict=True):
        np.multiply(classes.residuals[span], share**0.5 / divisors, out=R[span])
    R[len(rows) :] = 0 if within_classes else np.sqrt(shares)[:, None] * means
    variances, directions = _principal_directions(R, rank)
    total = np.vecdot(R, R).sum(dtype=np.float64)
    noise = float(max(total - variances.sum(), 0)) / max(len(centre) - rank, 1)
    directions, variances = directions.round(DECIMALS), np.maximum(variances - noise, 0)
    gaussian = LowRankGaussian(centre, scales, directions, variances, noise + LEAST_VARIANCE)
    return gaussian, means.round(DECIMALS)


def _principal_directions(R: Floats, rank: int) -> tuple[Floats, Floats]:
    """The leading eigenvalues of RᵀR, and their eigenvectors as rows, which are 0 past R's rank.

    Unless all are wanted, a randomised range finder (Halko, Martinsson and Tropp, 2011) gives them.
    """
    if rank == R.shape[1]:
        values, vectors = np.linalg.eigh(R.T @ R)
        return values, vectors.T
    mixture = np.random.default_rng(0).standard_normal((rank, len(R)), dtype=np.float32)
    reduced = (np.linalg.qr(R @ (mixture @ R).T)[0].T @ R).astype(np.float64)
    values, vectors = np.linalg.eigh(reduced @ reduced.T)
    real = values > np.finfo(np.float32).eps ** 1.5 * values[-1]
    return values, (vectors * np.where(real, values, np.inf) ** -0.5).T @ reduced


def _solve(V: Floats, right: Floats) -> Floats:
    """(I − VVᵀ)⁻¹ right for a stack of V, by Woodbury's identity if that is the smaller job."""
    size, rank = V.shape[1:]
    if size <= rank:
        return np.linalg.solve(np.eye(size) - V @ V.mT, right)
    return right + V @ np.linalg.solve(np.eye(rank) - V.mT @ V, V.mT @ right)
