"""Measuring how far rows lie from the classes."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesproj.model.columns.imputation import incomplete_rows
from bayesproj.model.columns.step import Columns
from bayesproj.model.novelty.record import ATYPICAL, GROSS, MOST_DIRECTIONS, Novelty
from bayesproj.model.novelty.survival import SurvivalFunction, missing_value_factors
from bayesproj.runtime.arrays import Floats, Indices, Mask

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel

#: The quick test for far rows has so many dimensions.
_QUICK_DIMENSIONS = 12


class NoveltyScorer:
    """Measures rows against the classes that can be predicted, which are those with a prior.

    X is a block of the columns that `columns` takes, and `cells` such a block once screened.

    Attributes
    ----------
    atypical_limit, gross_limit : the squared distances beyond which a row is so
    """

    def __init__(self, novelty: Novelty, columns: Columns, priors: Floats) -> None:
        self.novelty, self.columns = novelty, columns
        self._members = [novelty.ellipsoids.classes == code for code in range(len(priors))]
        possible = (priors > 0) & np.any(self._members, axis=1)
        self._possible = possible if possible.any() else ~possible
        self.atypical_limit = novelty.nearest_class.distance_at(ATYPICAL)
        # Rare but genuine rows, such as those with a rare flag set, can lie farther still.
        rare_limit = novelty.nearest_class.distance_at(ATYPICAL / 4)
        self.gross_limit = max(GROSS**2 * self.atypical_limit, 2 * rare_limit)

    def typicality(self, X: Floats, by_class: bool = False) -> Floats:
        """P-values, (rows,) or by class (rows, m); NaN for a row that has too little left."""
        cells = self.with_outliers(X)
        if by_class:
            p_values = self.novelty.own_class.p_values(self.class_distances(cells).T)
        else:
            p_values = self.novelty.nearest_class.p_values(self.distances(cells))
        p_values[self.columns.lacking(cells)] = np.nan
        return p_values

    def with_outliers(self, X: Floats) -> Floats:
        """The screened cells with each outlier as it stands, since it makes its row atypical."""
        cells, _, outliers = self.columns.limits.screen(X)
        return cells if outliers is None else np.where(outliers, X, cells)

    def distances(self, cells: Floats) -> Floats:
        """Each row's squared distance from the nearest class."""
        return np.asarray(self.class_distances(cells)[self._possible].min(axis=0))

    def gross(self, cells: Floats, distances: Floats) -> Mask:
        """Which rows, at these `distances`, are grossly unlike every class."""
        gross, limits = distances > self.gross_limit, self.columns.limits
        if not self.novelty.calibrated:
            gross &= ((cells < limits.minimum) | (cells > limits.maximum)).any(axis=1)
        return gross

    @np.errstate(all="ignore")  # an outlier may be too large to square
    def class_distances(self, cells: Floats) -> Floats:
        """The squared distances (m, rows); infinite from a class that had no rows."""
        features, measure = self.columns.encode(cells), self.novelty.ellipsoids.distances
        distances = measure(self.columns.impute(features))
        if (imputer := self.columns.imputer) and len(rows := incomplete_rows(features)):
            factors = missing_value_factors(np.isnan(features[rows]))
            # An expected value may lie between classes, where none of the likely values would. Far
            # rows are therefore given the harmonic mean of the distances over those values.
            far = rows[distances[:, rows].min(axis=0) * factors > self.atypical_limit]
            if len(far):
                X = features.astype(np.float64, order="C")
                means = 1 / imputer.integrate(lambda points: 1 / measure(points), X, far)
                distances[:, far] = np.fmin(distances[:, far], means)
            distances[:, rows] *= factors
        return np.array([np.fmin.reduce(distances[own], initial=np.inf) for own in self._members])

    @np.errstate(over="ignore", invalid="ignore")
    def may_be_far(self, features: Floats) -> Mask:
        """A quick test that nearly every gross row passes, and few others."""
        read, whitener = self._envelope
        dtype: Any = np.float32 if features.itemsize < 8 else np.float64
        offsets = features.T[read].astype(dtype, copy=False)
        offsets -= self.novelty.ellipsoids.gaussian.centre[read, None].astype(dtype)
        white = whitener.astype(dtype) @ offsets
        return np.asarray(~(np.einsum("ij,ij->j", white, white) <= 1))

    @cached_property
    def _envelope(self) -> tuple[Indices, Floats]:
        """Some features, and a whitener under which their usual offsets are shorter than 1.

        It is one ellipsoid around all of the classes, half as wide as a gross row lies far.
        """
        ellipsoids, rng = self.novelty.ellipsoids, np.random.default_rng(0)
        read = np.arange(d := len(ellipsoids.gaussian.centre))
        read = read if d <= MOST_DIRECTIONS else read[:: -(-d // _QUICK_DIMENSIONS)]
        whitener = np.linalg.inv(np.linalg.cholesky(ellipsoids.total_covariance(read)))
        # A far row is far in nearly every random mixture of the whitened features.
        mixtures = np.linalg.qr(rng.standard_normal((len(read), _QUICK_DIMENSIONS)))[0].T
        radius = GROSS / 2 * SurvivalFunction.chi_square(len(mixtures)).distance_at(ATYPICAL) ** 0.5
        whitener = mixtures @ whitener * ellipsoids.gaussian.inverse_scales[read] / radius
        return read, whitener * self.novelty.calibrated


class Misfit(NamedTuple):
    """The two parts of each row's Mahalanobis distance, whose squares add up to its square.

    Attributes
    ----------
    on_axes : (rows,)
    residual : (rows,), or None if the axes leave nothing out or nothing is known of it
    typicality : (rows,) the p-value of the whole distance
    atypical, gross : the whole distances beyond which a row is so
    """

    on_axes: Floats
    residual: Floats | None
    typicality: Floats
    atypical: float
    gross: float


def misfit(model: "FittedModel", X: Floats, codes: Indices | None = None) -> Misfit:
    """Measure `matched` rows from the classes that `codes` gives them, or else from the nearest."""
    scorer, member, X = model.novelty_scorer, model.ensemble.first, model.through_steps(X)
    by_class, rows = scorer.class_distances(scorer.with_outliers(X)), np.arange(len(X))
    nearest = by_class.argmin(axis=0)
    classes = nearest if codes is None else np.where(codes < 0, nearest, codes)
    whole, limits = by_class[classes, rows], (scorer.atypical_limit**0.5, scorer.gross_limit**0.5)
    p_values = model.novelty.nearest_class.p_values(whole)
    if not model.novelty.calibrated or len(member.components) >= len(member.centre):
        return Misfit(np.sqrt(whole), None, p_values, *limits)
    on_axes = member.scorer.squared_distances(member.points(member.columns(X)))
    on_axes = np.where(member.gaussians.owners[:, None] == classes, on_axes, whole)
    along = np.minimum(on_axes.min(axis=0), whole)
    return Misfit(np.sqrt(along), np.sqrt(whole - along), p_values, *limits)
