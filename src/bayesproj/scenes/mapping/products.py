"""What a model makes of pixels: classes, their probabilities, or axes."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.mapping.windows import Layer, Product
from bayesproj.scenes.reading.scene import Scene

_FLOAT = np.dtype(np.float32)


def axes(model: FittedModel, scene: Scene) -> Product:
    model = _on_stored_values(model, scene)
    return Product([Layer(model.n_components_, _FLOAT, np.nan)], lambda X: [model.transform(X)])


def classes(
    model: FittedModel,
    scene: Scene,
    reject: float | None = None,
    confidence: bool = False,
    probabilities: bool = False,
) -> Product:
    """Class numbers, then the confidence and the probabilities if asked for.

    With m classes, the number m stands for a rejected pixel and m + 1 for a missing one.
    """
    model = _on_stored_values(model, scene)
    scorer, n_classes = model.scorer, len(model.classes_)
    limit = None if reject is None else _rejection_limit(reject, model.n_components_)
    possible = model.gaussians.weights > 0
    layers = [Layer(1, np.min_scalar_type(n_classes + 1), n_classes + 1)]
    layers += [Layer(1, _FLOAT, np.nan)] * confidence
    layers += [Layer(n_classes, _FLOAT, np.nan)] * probabilities

    def decide(points: Floats) -> NDArray[Any]:
        codes = scorer.decide(points).astype(layers[0].dtype, copy=False)
        if limit is not None:
            codes[scorer.squared_distances(points)[possible].min(axis=0) > limit] = n_classes
        return np.asarray(codes[:, None])

    def decide_and_weigh(points: Floats) -> NDArray[Any]:
        posteriors = scorer.posteriors(points)
        rows = [decide(points).T]
        rows += [posteriors.max(axis=0, keepdims=True)] if confidence else []
        rows += [posteriors] if probabilities else []
        return np.concatenate(rows, dtype=_FLOAT).T

    def compute(X: NDArray[Any]) -> list[NDArray[Any]]:
        stacked = model.apply(X, decide_and_weigh if len(layers) > 1 else decide, scorer.width)
        return np.split(stacked, np.cumsum([layer.bands for layer in layers[:-1]], dtype=int), 1)

    return Product(layers, compute)


def _rejection_limit(level: float, n_axes: int) -> float:
    """The squared Mahalanobis distance that this share of a Gaussian lies beyond."""
    from scipy.special import chdtri

    if not 0 < level <= 0.5:
        raise ValueError(
            f"the rejection level is {level}, but must be above 0 and at most 0.5. It is the share "
            "of a class's own pixels to give up: 0.01 keeps those within its 99% ellipsoid."
        )
    return float(chdtri(n_axes, level))


def _on_stored_values(model: FittedModel, scene: Scene) -> FittedModel:
    """Fold the bands' scales and offsets into the axes, which spares a pass over every pixel."""
    if scene.calibration is None:
        return model
    scales, offsets = scene.calibration
    centre = (model.centre_ - offsets) / scales
    return replace(model, components_=model.components_ * scales, centre_=centre)
