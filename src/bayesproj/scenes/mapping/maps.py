"""Maps and axes as GeoTIFF files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesproj.model.context import ContextChoice
from bayesproj.model.decision import Rejection
from bayesproj.runtime.files import PathLike
from bayesproj.scenes.mapping import renderers
from bayesproj.scenes.mapping.counts import map_counts
from bayesproj.scenes.mapping.geotiff import drafts
from bayesproj.scenes.mapping.legend import Legend, legend_colours
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.mapping.windows import (
    LayerValues,
    Renderer,
    count_codes,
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
    renderer = renderers.classes(model, scene, reject, context, [*extras])
    legend = Legend.of(model.classes_, reject is not None, legend_colours(model, colours))
    return _write(scene, renderer, [Path(path), *extras.values()], progress, legend)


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
    scene: Scene,
    renderer: Renderer,
    paths: list[Path],
    progress: Progress | None,
    legend: Legend | None = None,
) -> Written:
    """Write each layer to its file. With a legend, the first holds codes, which become its ids."""
    layers, done, tallies = list(renderer.layers), 0, []
    if legend:
        layers[0] = layers[0]._replace(dtype=legend.ids.dtype, nodata=legend.nodata)

    def to_ids(window: Window, planes: LayerValues) -> tuple[Window, LayerValues]:
        if legend:
            tallies.append(count_codes(planes[0], len(legend.values)))
            planes[0] = legend.look_up(planes[0])
        return window, planes

    def write(part: tuple[Window, list[NDArray[Any]]]) -> None:
        nonlocal done
        window, planes = part
        for output, plane in zip(outputs, planes, strict=True):
            output.write(plane, window)
        done += planes[0][0].size
        if progress is not None:
            progress(done, scene.grid.height * scene.grid.width)

    with reading(scene) as reader:
        windows = plan_windows(reader, renderer)
        with drafts(paths, layers, scene.grid, windows[0], scene.files) as outputs:
            lost = render_all(reader, renderer, windows, to_ids, write)
            if legend is None:
                return map_counts(scene, lost)
            tally = np.sum(tallies, axis=0)
            outputs[0].legend = legend if tally[-2] else replace(legend, rejected=None)
            return map_counts(scene, lost, outputs[0].legend, tally)
