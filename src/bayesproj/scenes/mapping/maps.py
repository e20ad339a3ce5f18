"""Maps and axes, as arrays in memory and as GeoTIFF files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.model.context import ContextChoice
from bayesproj.model.decision import Rejection
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.wording import describe_skipped, warn_of
from bayesproj.scenes.mapping import windows
from bayesproj.scenes.mapping.geotiff import drafts
from bayesproj.scenes.mapping.legend import Legend
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.mapping.windows import Layer, LayerValues, Renderer
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.scene import Scene, SceneLike
from bayesproj.scenes.reading.workers import Progress
from bayesproj.workflow.source import Written

#: The public name of what `write_map` and `write_axes` return.
MapCounts = Written


class QuickLook(NamedTuple):
    """A small map and a picture of its scene, as `quick_look` returns them.

    Attributes
    ----------
    codes : (rows, columns) each pixel's position in `classes_`, or -1 for nodata
    picture : the scene as a contrast-stretched RGB image
    """

    codes: NDArray[np.int16]
    picture: NDArray[np.uint8]


def predict(
    model: Any,
    scene: SceneLike,
    *,
    reject: Rejection = "gross",
    context: ContextChoice = "auto",
    check_units: bool = True,
) -> Any:
    """The class of each pixel.

    Parameters
    ----------
    model : a fitted estimator, or a model from `fit` or `bayesproj.load`
    scene : a path, a list of paths, an array (rows, columns, bands), or what `open_scene` takes
    reject : "gross" leaves out pixels that are grossly unlike every class, and a level such as
        0.01 also about that share of genuine ones. None labels every pixel.
    context : how far a pixel's neighbours count: "auto" as in the model, a radius, or None
    check_units : whether to refuse a scene that is mostly unlike the training data

    Returns
    -------
    masked array (rows, columns), or a DataArray for a scene from xarray
        The labels, masked where a pixel is nodata or rejected.

    Examples
    --------
    >>> from bayesproj import scenes
    >>> truth = np.repeat([1, 2], 200).reshape(20, 20)
    >>> cube = 9 * truth[:, :, None] + np.random.default_rng(0).normal(size=(20, 20, 3))
    >>> model = scenes.fit(cube, truth)
    >>> bool((scenes.predict(model, cube) == truth).all())
    True
    """
    model, scene = matched(model, scene, check_units)
    labels = model.classes_
    ((codes,),), written = _gather(scene, windows.class_renderer(model, scene, reject, context))
    warn_of(written.notes)
    if written.rejected:
        warn_of([describe_skipped(written.skipped[-1], "left empty")])
    # The value under the mask is no class either, in case the caller drops the mask.
    blank = {"f": np.nan, "b": False, "U": "", "O": ""}.get(labels.dtype.kind)
    values = Legend.of(labels).values if blank is None else np.append(labels, [blank, blank])
    masked = np.ma.MaskedArray(values.take(codes), codes >= len(labels), fill_value=values[-1])
    return scene.with_coordinates(masked)


def transform(model: Any, scene: SceneLike, *, check_units: bool = True) -> Any:
    """Each pixel on the model's axes.

    Parameters
    ----------
    model, scene, check_units : as for `predict`

    Returns
    -------
    float32 array (rows, columns, k), or a DataArray with the axes first for a scene from xarray
        NaN at nodata.
    """
    model, scene = matched(model, scene, check_units)
    renderer = windows.axis_renderer(model, scene)
    (planes,), written = _gather(scene, renderer)
    warn_of(written.notes)
    return scene.with_coordinates(np.moveaxis(planes, 0, 2), renderer.layers[0].bands)


def quick_look(model: Any, scene: SceneLike, size: int = 700) -> QuickLook:
    """The map and the scene at every nth row and column, for plotting.

    Parameters
    ----------
    model, scene : as for `predict`
    size : the most rows, and the most columns

    Returns
    -------
    QuickLook
    """
    model, scene = matched(model, scene, check_units=False)
    classes, rgb = windows.class_renderer(model, scene), _red_green_blue(scene)
    both = classes._replace(
        layers=[*classes.layers, Layer("RGB")],
        render=lambda pixels: [*classes.render(pixels), np.moveaxis(pixels.values, 2, 0)[rgb]],
    )
    ((codes,), planes), _ = _gather(scene, both, step=-(-max(scene.shape[:2]) // max(size, 1)))
    known = codes < len(model.classes_)
    picture, shown = np.zeros((*codes.shape, 3), np.uint8), known & np.isfinite(planes).all(axis=0)
    if len(values := planes[:, shown].T):
        low, high = np.percentile(values, [2, 98], axis=0)
        picture[shown] = 255 * ((values - low) / np.where(high > low, high - low, 1)).clip(0, 1)
    return QuickLook(np.where(known, codes.astype(np.int16), -1), picture)


def write_map(
    model: Any,
    scene: SceneLike,
    path: PathLike,
    *,
    confidence: PathLike | None = None,
    probabilities: PathLike | None = None,
    typicality: PathLike | None = None,
    reject: Rejection = "gross",
    context: ContextChoice = "auto",
    colours: Mapping[Any, str] | None = None,
    check_units: bool = True,
    progress: Progress | None = None,
) -> Written:
    """Classify a scene into a cloud-optimised GeoTIFF with class ids, colours and names.

    Parameters
    ----------
    model, scene, reject, context, check_units : as for `predict`
    path : the map, which appears whole or not at all
    confidence : another GeoTIFF, for the probability of each pixel's class
    probabilities : another, with a band for each class
    typicality : another, for the p-value of "this pixel comes from one of the classes"
    colours : by label, such as `{"water": "#2b6cd4"}`, in place of the model's or natural ones
    progress : called with the pixels done and the pixels in all

    Returns
    -------
    MapCounts
    """
    model, scene = matched(model, scene, check_units)
    named = {"confidence": confidence, "probabilities": probabilities, "typicality": typicality}
    extras = {name: Path(given) for name, given in named.items() if given}
    renderer = windows.class_renderer(model, scene, reject, context, [*extras], colours)
    return _write(scene, renderer, [Path(path), *extras.values()], progress)


def write_axes(
    model: Any,
    scene: SceneLike,
    path: PathLike,
    *,
    check_units: bool = True,
    progress: Progress | None = None,
) -> Written:
    """Write the scene on the model's axes, as a float32 GeoTIFF with a band for each.

    Parameters
    ----------
    model, scene, path, check_units, progress : as for `write_map`

    Returns
    -------
    MapCounts
    """
    model, scene = matched(model, scene, check_units)
    return _write(scene, windows.axis_renderer(model, scene), [Path(path)], progress)


def _red_green_blue(scene: Scene) -> list[int]:
    """True colour where the wavelengths allow; else three bands as they come, or a spread."""
    n_bands = len(scene.bands)
    if scene.wavelengths:
        nearest = np.abs(np.subtract.outer([640, 550, 470], scene.wavelengths)).argmin(axis=1)
        if len(set(nearest)) == 3:
            return list(nearest)
    return [0, 1, 2] if n_bands == 3 else [5 * n_bands // 6, (n_bands - 1) // 2, n_bands // 6]


def _gather(scene: Scene, renderer: Renderer, step: int = 1) -> tuple[LayerValues, Written]:
    """A renderer's layers at every `step`th row and column, and its counts."""

    def thinned(span: slice) -> slice:
        return slice(-(-span.start // step), -(-span.stop // step))

    shape = Window(*map(thinned, scene.grid.whole)).shape
    outputs = [np.empty((len(layer.bands), *shape), layer.dtype) for layer in renderer.layers]

    def place(window: Window, planes: LayerValues) -> None:
        kept = [slice(-span.start % step, None, step) for span in window]
        for output, plane in zip(outputs, planes, strict=True):
            output[:, *map(thinned, window)] = plane[:, *kept]

    return outputs, windows.render_all(scene, renderer, place)


def _write(
    scene: Scene, renderer: Renderer, paths: list[Path], progress: Progress | None
) -> Written:
    """Write each layer to its file. With a legend, the codes in the first become its ids."""
    layers, legend = list(renderer.layers), renderer.legend
    if legend:
        layers[0] = layers[0]._replace(dtype=legend.ids.dtype, nodata=legend.nodata)

    def write(window: Window, planes: LayerValues) -> None:
        planes[0] = legend.values.take(planes[0]) if legend else planes[0]
        for output, plane in zip(outputs, planes, strict=True):
            output.write(plane, window)

    with drafts(
        paths, layers, scene.grid, scene.files, scene.block[1] < scene.grid.width
    ) as outputs:
        written = windows.render_all(scene, renderer, write, progress)
        outputs[0].legend = legend and replace(legend, rejected=written.rejected_id)
    return written
