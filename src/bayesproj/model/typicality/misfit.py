"""How rows miss a class: along the model's axes, or in the directions that those leave out."""

from typing import Any, NamedTuple

import numpy as np

from bayesproj.model.stages import Stages
from bayesproj.model.typicality.gauge import Gauge
from bayesproj.runtime.arrays import Floats, Indices, to_host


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


def misfit(model: Stages, X: Any, codes: Indices | None = None) -> Misfit:
    """Measure rows, in the columns of `model.narrowed()`, from their classes or the nearest."""
    model = model.narrowed()
    gauge, stage = Gauge(model), model.typicality_stage
    shapes, axes = gauge.shapes, model.components_
    completed = model.columns.complete(to_host(model.columns.matrix(X, None)))
    features, allowances = gauge.as_shapes_take(completed.features), gauge.allowances(completed)
    distances = shapes.distances(features) * allowances
    if codes is not None:
        own = shapes.classes[:, None] == codes
        distances = np.where(own | ~own.any(axis=0), distances, np.inf)
    nearest, whole = distances.argmin(axis=0), distances.min(axis=0)
    limits = gauge.atypical_limit**0.5, gauge.gross_limit**0.5
    p_values = gauge.calibration.p_values(whole)
    if not stage or len(axes) >= features.shape[1]:
        return Misfit(np.sqrt(whole), None, p_values, *limits)
    # The axes in the shapes' coordinates. A warp counts by its slope at its origin.
    axes = axes.copy()
    if model.warp:
        axes[:, model.warp.columns] /= model.warp.scales
    axes = axes / np.where(shapes.frame.factors > 0, shapes.frame.factors, np.inf)
    axes = axes if shapes.frame.basis is None else axes @ shapes.frame.basis.T
    inside, along = shapes.frame.coordinates(features)[0], np.empty(len(whole))
    for shape in np.unique(nearest):
        whitener, centres, rows = shapes.whiteners[shape], shapes.white[shape], nearest == shape
        white = (whitener @ inside[:, rows]).T
        white -= centres[(white @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)]
        span = np.linalg.qr(np.linalg.solve(whitener.T, axes.T))[0]
        along[rows] = ((white @ span) ** 2).sum(axis=1) * allowances[rows]
    return Misfit(np.sqrt(along), np.sqrt(np.maximum(whole - along, 0)), p_values, *limits)
