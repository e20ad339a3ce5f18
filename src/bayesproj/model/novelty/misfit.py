"""How rows miss a class: along the model's axes, or in the directions that those leave out."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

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
