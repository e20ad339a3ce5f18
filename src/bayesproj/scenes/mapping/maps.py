"""Maps and axes as GeoTIFF files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesproj.model.context import ContextChoice
from bayesproj.model.decision import Rejection
from bayesproj.runtime.files import PathLike
from bayesproj.scenes.mapping import renderers
from bayesproj.scenes.mapping.geotiff import drafts
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.mapping.windows import (
    LayerValues,
    Renderer,
    plan_windows,
    render_all,
)
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.scene import Scene, SceneLike
from bayesproj.scenes.reading.workers import Progress
from bayesproj.workflow.source import Written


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
    renderer = renderers.classes(model, scene, reject, context, [*extras], colours)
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
    return _write(scene, renderers.axes(model, scene), [Path(path)], progress)


def _write(
    scene: Scene, renderer: Renderer, paths: list[Path], progress: Progress | None
) -> Written:
    """Write each layer to its file. With a legend, the codes in the first become its ids."""
    layers, legend, (height, width, _) = list(renderer.layers), renderer.legend, scene.shape
    if legend:
        layers[0] = layers[0]._replace(dtype=legend.ids.dtype, nodata=legend.nodata)

    def write(window: Window, planes: LayerValues) -> None:
        planes[0] = legend.values.take(planes[0]) if legend else planes[0]
        for output, plane in zip(outputs, planes, strict=True):
            output.write(plane, window)
        if progress is not None:
            progress(
                window.rows.start * width + window.shape[0] * window.columns.stop, height * width
            )

    with reading(scene) as reader:
        windows = plan_windows(reader, renderer)
        with drafts(paths, layers, scene.grid, windows[0], scene.files) as outputs:
            written = render_all(reader, renderer, windows, write)
            outputs[0].legend = legend and replace(legend, rejected=written.rejected_id)
    return written
