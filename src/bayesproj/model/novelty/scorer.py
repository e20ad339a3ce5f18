"""Measuring how far rows lie from the classes."""

import numpy as np

from bayesproj.model.columns.imputation import incomplete_rows
from bayesproj.model.columns.step import Columns
from bayesproj.model.novelty.record import ATYPICAL, GROSS, Novelty
from bayesproj.model.novelty.survival import missing_value_factors
from bayesproj.runtime.arrays import Floats, Mask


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
                nearness = imputer.integrate(
                    lambda X: 1 / measure(X), features.astype(float, "C"), far
                )
                distances[:, far] = np.fmin(distances[:, far], 1 / nearness)
            distances[:, rows] *= factors
        return np.array([np.fmin.reduce(distances[own], initial=np.inf) for own in self._members])
