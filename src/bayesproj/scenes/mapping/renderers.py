"""What a model makes of a rectangle of pixels: classes with their probabilities, or axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.model.context import Context, ContextChoice, overridden
from bayesproj.model.decision import Rejection, check_rejection
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Indices, cache_blocks
from bayesproj.scenes.mapping.legend import Legend, colours_by_label
from bayesproj.scenes.mapping.windows import Layer, LayerValues, Renderer
from bayesproj.scenes.reading.reader import Pixels
from bayesproj.scenes.reading.scene import Scene


class _UsablePixels:
    """The pixels of a rectangle that are usable, as rows X, in the order that they lie in memory.

    Results are built as (bands, pixels) over the whole rectangle, in that same order.
    """

    def __init__(self, scene: Scene, pixels: Pixels) -> None:
        values, lost = pixels
        self._by_column = abs(values.strides[0]) < abs(values.strides[1])  # as MATLAB stores
        if self._by_column:
            values, lost = values.swapaxes(0, 1), None if lost is None else lost.T
        self.shape, n_bands = values.shape[:2], values.shape[2]
        self._scene, self._all = scene, values.reshape(-1, n_bands)
        self._kept = None if lost is None else np.flatnonzero(lost == 0)

    def X(self, places: Indices | None = None) -> NDArray[Any]:
        """The true values of the usable pixels, or of those at some places in the rectangle."""
        X, places = self._all, self._kept if places is None else places
        if places is not None:
            X = X.T.take(places, axis=1).T if X.flags.f_contiguous else X.take(places, axis=0)
        return self._scene.calibrated(X)

    def spread(self, layer: Layer, results: NDArray[Any] | None) -> NDArray[Any]:
        """The results of X, (rows,) or (rows, bands), among the layer's nodata."""
        plane = layer.blank(len(self._all))
        if results is not None:
            kept = slice(None) if self._kept is None else self._kept
            for band, column in zip(plane, np.atleast_2d(results.T), strict=True):
                band[kept] = column
        return plane

    def as_images(self, planes: LayerValues) -> LayerValues:
        """Each layer in the shape (bands, rows, columns)."""
        planes = [plane.reshape(-1, *self.shape) for plane in planes]
        return [plane.swapaxes(1, 2) for plane in planes] if self._by_column else planes


def axes(model: FittedModel, scene: Scene) -> Renderer:
    layer = Layer([f"axis{at + 1}" for at in range(model.n_components_)])

    def render(pixels: Pixels) -> LayerValues:
        usable = _UsablePixels(scene, pixels)
        return usable.as_images([usable.spread(layer, model.transform(usable.X()))])

    return Renderer([layer], render)


def classes(
    model: FittedModel,
    scene: Scene,
    reject: Rejection = "gross",
    context: ContextChoice = "auto",
    extras: Sequence[str] = (),
    colours: Mapping[Any, str] | None = None,
) -> Renderer:
    """Codes, then a layer for each of the `extras`, which are fields of `Decisions`.

    With m classes, the code m stands for a rejected pixel and m + 1 for an unusable one.
    """
    check_rejection(reject)
    m, chosen = len(model.classes_), overridden(model.context, context)
    layers = {"codes": Layer(["class"], np.min_scalar_type(m + 1), m + 1)}
    for name in extras:
        bands = [*map(str, model.classes_.tolist())] if name == "probabilities" else [name]
        layers[name] = Layer(bands)
    from_odds = [name for name in extras if name != "typicality"]
    # With context, this first decision is only a vote, for the most probable class.
    first = model.with_costs(None) if chosen else model
    asked = {name: True for name in extras if not (chosen and name in from_odds)}

    def render(pixels: Pixels) -> LayerValues:
        usable = _UsablePixels(scene, pixels)
        found = first.decide(usable.X(), reject=reject, **asked)
        planes = {name: usable.spread(own, getattr(found, name)) for name, own in layers.items()}
        if chosen:
            _apply_context(model, chosen, usable, planes)
        for name in from_odds:
            planes[name][:, planes["codes"][0] >= m] = np.nan
        return usable.as_images([*planes.values()])

    given = colours_by_label(colours or {}, model.classes_)
    shades = [*map(given.get, model.classes_.tolist(), model.colours or [None] * m)]
    legend = Legend.of(model.classes_, reject is not None, shades, str(chosen or "none"))
    return Renderer([*layers.values()], render, chosen.reach if chosen else 0, legend)


def _apply_context(
    model: FittedModel, context: Context, usable: _UsablePixels, planes: dict[str, NDArray[Any]]
) -> None:
    """Replace each pixel's vote by its class in context, and fill in its probabilities."""
    m, (height, width), reach = len(model.classes_), usable.shape, context.reach
    codes = planes["codes"][0]
    padded = np.pad(codes.reshape(height, width), reach, constant_values=m)
    labels_alone = model.costs_ is None and not {"confidence", "probabilities"} & planes.keys()
    for rows in cache_blocks(height, m * width // 8, least=4 * reach):
        votes, trails = context.votes(padded[rows.start : rows.stop + 2 * reach], m)
        open_to_change = padded[reach:, reach:-reach][rows] < m
        if labels_alone:  # a class that leads among the neighbours too can only gain
            open_to_change &= trails
        if not (places := np.flatnonzero(open_to_change)).size:
            continue
        votes = votes.reshape(m, -1).take(places, axis=1)
        places += rows.start * width
        logs = model.predict_log_proba(usable.X(places)).T
        codes[places], shares = context.decide(logs, votes, model.decision)
        if "confidence" in planes:
            planes["confidence"][0, places] = shares[codes[places], np.arange(len(places))]
        if "probabilities" in planes:
            planes["probabilities"][:, places] = shares
