"""Classes that are Gaussians or mixtures of them, and the division of rows among subclasses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.statistics.moments import ClassStatistics
from bayesproj.statistics.rows import Rows

_SUM_TOLERANCE = 0.02  # priors typed to two digits, such as 0.33 three times
_SYMMETRY_TOLERANCE = 1e-6
_ITERATIONS = 8
#: A class gets no more subclasses than it has so many rows.
ROWS_PER_SUBCLASS = 16


@dataclass(frozen=True, eq=False, init=False, repr=False)
class GaussianClasses:
    """m classes made of g Gaussians in n dimensions; unless `owners` is given, g = m.

    Parameters
    ----------
    means : (g, n)
    covariances : (g, n, n), symmetric positive definite
    priors : (m,), not negative, summing to 1; equal by default
    owners : (g,), the class of each Gaussian. Confusing two of one class costs nothing.
    shares : (g,), each Gaussian's share of its class; equal by default

    Examples
    --------
    >>> GaussianClasses([[0], [-3], [3]], np.ones((3, 1, 1)), owners=[0, 1, 1])
    GaussianClasses(2 classes, 3 Gaussians, 1 features)
    """

    means: Floats
    covariances: Floats
    priors: Floats
    owners: Indices
    shares: Floats

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike,
        priors: ArrayLike | None = None,
        owners: ArrayLike | None = None,
        shares: ArrayLike | None = None,
    ) -> None:
        centres, spreads = _checked_moments(means, covariances)
        classes, fractions = _checked_mixture(owners, shares, len(centres))
        n_classes = int(classes.max()) + 1
        if n_classes < 2:
            raise ValueError("there is 1 class; at least 2 are needed.")
        priors = np.full(n_classes, 1 / n_classes) if priors is None else priors
        vars(self).update(
            means=centres,
            covariances=spreads,
            priors=checked_priors(priors, n_classes),
            owners=classes,
            shares=fractions,
        )

    @staticmethod
    def unchecked(
        means: Floats, covariances: Floats, priors: Floats, owners: Indices, shares: Floats
    ) -> "GaussianClasses":
        """For arrays known to be sound: checking costs a factorisation for each Gaussian."""
        classes = object.__new__(GaussianClasses)
        vars(classes).update(
            means=means, covariances=covariances, priors=priors, owners=owners, shares=shares
        )
        return classes

    @staticmethod
    def single(means: Floats, covariances: Floats, priors: Floats) -> "GaussianClasses":
        """As `unchecked`, with one Gaussian to a class."""
        m = len(priors)
        return GaussianClasses.unchecked(means, covariances, priors, np.arange(m), np.ones(m))

    @property
    def n_classes(self) -> int:
        return len(self.priors)

    @property
    def n_features(self) -> int:
        return int(self.means.shape[1])

    @property
    def weights(self) -> Floats:
        """The probability of each Gaussian, (g,)."""
        return self.priors[self.owners] * self.shares

    @property
    def centre(self) -> Floats:
        """The overall mean, (n,)."""
        return self.weights @ self.means

    @property
    def pooled_covariance(self) -> Floats:
        """The Gaussians' covariances averaged by their weights, (n, n)."""
        return np.tensordot(self.weights, self.covariances, 1)

    def with_moments(self, means: Floats, covariances: Floats) -> "GaussianClasses":
        """The same mixture with other means and covariances, which are not checked."""
        return self.unchecked(means, covariances, self.priors, self.owners, self.shares)

    def with_priors(self, priors: ArrayLike) -> "GaussianClasses":
        """The same Gaussians under other priors.

        Parameters
        ----------
        priors : (m,), not negative, summing to 1

        Returns
        -------
        GaussianClasses
        """
        checked = checked_priors(priors, self.n_classes)
        return self.unchecked(self.means, self.covariances, checked, self.owners, self.shares)

    def project(self, projection: Floats) -> "GaussianClasses":
        """The classes of `B x`.

        Parameters
        ----------
        projection : B, (k, n) of full rank

        Returns
        -------
        GaussianClasses
        """
        covariances = projection @ self.covariances @ projection.T
        return self.with_moments(self.means @ projection.T, (covariances + covariances.mT) / 2)

    def __repr__(self) -> str:
        return (
            f"GaussianClasses({self.n_classes} classes, {len(self.means)} Gaussians, "
            f"{self.n_features} features)"
        )


def whiten(classes: GaussianClasses) -> tuple[GaussianClasses, Floats]:
    """The centred classes of `W x`, whose pooled covariance is I, and the (n, n) matrix W.

    Axes B found for the white classes are `B @ W` in the original features.
    """
    pooled = classes.pooled_covariance
    deviations = np.sqrt(pooled.diagonal())
    factor = np.linalg.cholesky(pooled / np.outer(deviations, deviations))
    whitener = np.linalg.inv(factor) / deviations
    centred = classes.with_moments(classes.means - classes.centre, classes.covariances)
    return centred.project(whitener), whitener


def checked_priors(priors: Any, n_classes: int) -> Floats:
    """Priors as an array that sums to 1; zeros are allowed."""
    values = np.array(priors, dtype=np.float64)
    if values.shape != (n_classes,):
        raise ValueError(f"there are {n_classes} classes, but priors has shape {values.shape}.")
    if not (values >= 0).all():
        raise ValueError(f"priors must not be negative or NaN, but include {values.min()}.")
    if not abs(values.sum() - 1) <= _SUM_TOLERANCE:
        raise ValueError(f"priors must sum to 1, but sum to {values.sum():.6g}.")
    return _normalised(values, values.sum())


def _normalised(values: Floats, totals: Any) -> Floats:
    """Leaves sums that are 1 to rounding alone, so that a saved model reloads bit for bit."""
    return values if np.abs(totals - 1).max() < 1e-12 else values / totals


def _checked_moments(means: ArrayLike, covariances: ArrayLike) -> tuple[Floats, Floats]:
    centres, spreads = np.array(means, np.float64), np.asarray(covariances, np.float64)
    if centres.ndim != 2 or not centres.size or spreads.shape != (*centres.shape, centres.shape[1]):
        raise ValueError(
            "means must have shape (classes, n) and covariances (classes, n, n), "
            f"but they have {centres.shape} and {spreads.shape}."
        )
    for index, (mean, covariance) in enumerate(zip(centres, spreads, strict=True)):
        if not (np.isfinite(mean).all() and np.isfinite(covariance).all()):
            raise ValueError(f"the mean or covariance at index {index} holds NaN or infinity.")
        try:
            np.linalg.cholesky(covariance)
        except np.linalg.LinAlgError:
            raise ValueError(
                f"the covariance at index {index} is not positive definite. Add a ridge to it, "
                "or fit BayesProjection, which shrinks singular classes."
            ) from None
        deviations = np.sqrt(covariance.diagonal())
        asymmetry = abs(covariance - covariance.T) / np.outer(deviations, deviations)
        if asymmetry.max() > _SYMMETRY_TOLERANCE:
            raise ValueError(f"the covariance at index {index} is not symmetric.")
    return centres, (spreads + spreads.mT) / 2


def _checked_mixture(
    owners: ArrayLike | None, shares: ArrayLike | None, n_gaussians: int
) -> tuple[Indices, Floats]:
    classes = np.arange(n_gaussians) if owners is None else np.array(owners)
    if (
        classes.shape != (n_gaussians,)
        or classes.dtype.kind not in "iu"
        or not np.array_equal(distinct := np.unique(classes), np.arange(len(distinct)))
    ):
        raise ValueError(
            f"owners must give each of the {n_gaussians} Gaussians a class number, "
            "from 0 and with none left out."
        )
    fractions = np.ones(n_gaussians) if shares is None else np.array(shares, np.float64)
    if fractions.shape != (n_gaussians,) or not (np.isfinite(fractions) & (fractions > 0)).all():
        raise ValueError(f"shares must be {n_gaussians} positive numbers, one for each Gaussian.")
    return classes, _normalised(fractions, np.bincount(classes, fractions)[classes])


def subclass_gaussians(
    rows: Rows, points: Floats, priors: Floats, most: int
) -> tuple[GaussianClasses, Floats]:
    """Up to `most` unshrunk subclasses to a class, by k-means on `points`, and each one's size."""
    codes, owners = np.empty(len(rows), np.intp), list[int]()
    for code in range(len(priors)):
        members = np.flatnonzero(rows.codes == code)
        count = min(most, len(members) // ROWS_PER_SUBCLASS)
        clusters = k_means(points[members], rows.frequencies[members], count)
        codes[members] = len(owners) + clusters
        owners += [code] * (int(clusters.max(initial=0)) + 1)
    found = ClassStatistics.from_rows(replace(rows, labels=np.arange(len(owners)), codes=codes))
    counts = np.where(found.counts > 0, found.counts, 1)
    mixture = priors, np.array(owners), counts / np.bincount(owners, counts)[owners]
    return GaussianClasses.unchecked(found.means, found.covariances, *mixture), found.sizes


def k_means(points: Floats, weights: Floats, count: int, fewest: int = 3) -> Indices:
    """A few rounds of Lloyd's algorithm, from evenly spaced rows. Clusters are numbered from 0."""
    if count < 2:
        return np.zeros(len(points), np.intp)
    # With a 1 after each point, one product scores every centre and another sums every cluster.
    affine = np.ones((points.shape[1] + 1, len(points)), np.float32)
    affine[:-1] = (points - points[0]).T
    weighted = (affine * (weights / weights.max()).astype(np.float32)).T
    planes = affine.T[(np.arange(count) * len(points)) // count]
    for _ in range(_ITERATIONS):
        planes[:, -1] = np.vecdot(planes[:, :-1], planes[:, :-1]) / -2
        scores = planes @ affine
        members = scores == scores.max(axis=0)
        sums = members @ weighted + np.float32(1e-30)
        planes = sums / sums[:, -1:]
    # The rows of a cluster of fewer than `fewest` go to their next nearest.
    sizes = np.bincount(scores.argmax(axis=0), minlength=count)
    clusters = scores[sizes >= fewest].argmax(axis=0)
    return np.asarray(clusters)
