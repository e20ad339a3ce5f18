"""How rows miss a class: along the model's axes, or in the directions that those leave out."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesproj.model.novelty.survival import missing_value_factors
from bayesproj.runtime.arrays import Floats, Indices

if TYPE_CHECKING:
    from bayesproj.model.fitted import FittedModel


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
    scorer, member, ellipsoids = (
        model.novelty_scorer,
        model.ensemble.first,
        model.novelty.ellipsoids,
    )
    X = model.through_steps(X)
    features = member.columns.encode(scorer.with_outliers(X, member.columns.limits.screen(X)))
    factors, features = missing_value_factors(np.isnan(features)), member.columns.impute(features)
    distances = ellipsoids.distances(features) * factors
    if codes is not None:
        own = ellipsoids.classes[:, None] == codes
        distances = np.where(own | ~own.any(axis=0), distances, np.inf)
    nearest, whole = distances.argmin(axis=0), distances.min(axis=0)
    limits = scorer.atypical_limit**0.5, scorer.gross_limit**0.5
    p_values = model.novelty.nearest_class.p_values(whole)
    if not model.novelty.calibrated or len(member.components) >= features.shape[1]:
        return Misfit(np.sqrt(whole), None, p_values, *limits)
    # The axes in the ellipsoids' coordinates. A warp counts by its slope at its origin.
    gaussian = ellipsoids.gaussian
    axes = member.components * gaussian.scales
    if member.warp:
        axes[:, member.warp.columns] /= member.warp.scales
    axes, inside = axes @ gaussian.directions.T, gaussian.coordinates(features)[0]
    along = np.empty(len(whole))
    for at in np.unique(nearest):
        whitener, centres = ellipsoids.whiteners[at], ellipsoids.white_centres[at]
        white = (whitener @ inside[:, nearest == at]).T
        white -= centres[(white @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)]
        span = np.linalg.qr(np.linalg.solve(whitener.T, axes.T))[0]
        along[nearest == at] = ((white @ span) ** 2).sum(axis=1)
    along *= factors
    return Misfit(np.sqrt(along), np.sqrt(np.maximum(whole - along, 0)), p_values, *limits)
