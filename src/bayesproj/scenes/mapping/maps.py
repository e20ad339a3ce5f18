"""Maps and axes as GeoTIFF files, which appear whole or not at all."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.files import PathLike, atomic_output
from bayesproj.scenes.mapping import geotiff, products
from bayesproj.scenes.mapping.legend import Legend
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.mapping.windows import Layer, Product, Progress, in_order, plan, render
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.scene import Scene, SceneLike

#: Up to here, a pass over bytes for each class beats indexing, which widens them eightfold.
_FEW_CLASSES = 32
_NAMES = ".aux.xml"
#: GIS programs keep statistics, overviews and masks beside a file, and would show the old ones.
_COMPANIONS = (_NAMES, ".ovr", ".msk")


@dataclass(frozen=True)
class MapCounts:
    """The pixels of a written file.

    Attributes
    ----------
    pixels, nodata, rejected : how many there are in all, and how many have no class for each cause
    classes : the pixels of each label; empty for axes
    ids : the value that stands for each label in the map
    rejected_id : the value of a rejected pixel, if rejection was asked for
    """

    pixels: int
    nodata: int
    rejected: int = 0
    classes: dict[Any, int] = field(default_factory=dict)
    ids: dict[Any, int] = field(default_factory=dict)
    rejected_id: int | None = None


class _Output(NamedTuple):
    path: Path
    layer: Layer
    band_names: Sequence[str]
    legend: Legend | None = None


def write_map(
    model: Any,
    scene: SceneLike,
    path: PathLike,
    *,
    confidence: PathLike | None = None,
    probabilities: PathLike | None = None,
    reject: float | None = None,
    check_units: bool = True,
    progress: Progress | None = None,
) -> MapCounts:
    """Classify a scene into a GeoTIFF with class ids, colours and names.

    Parameters
    ----------
    model : a fitted estimator, or a model from `fit` or `bayesproj.load`
    confidence : a second GeoTIFF, for the probability of each pixel's class
    probabilities : a GeoTIFF with a band for each class
    reject : a chi-square level. At 0.01, a pixel is rejected if, on the model's axes, it lies
        outside the 99% ellipsoid of every class.
    check_units : whether to refuse values that are plainly in another unit than in training
    progress : called with the pixels done and the pixels in all
    """
    model, scene = matched(model, scene, check_units)
    legend = Legend.of(model.classes_, rejects=reject is not None)
    product = products.classes(model, scene, reject, bool(confidence), bool(probabilities))
    outputs = [_Output(Path(path), Layer(1, legend.ids.dtype, legend.nodata), ["class"], legend)]
    if confidence:
        outputs.append(_Output(Path(confidence), product.layers[1], ["confidence"]))
    if probabilities:
        names = list(legend.names.values())[: len(legend.ids)]
        outputs.append(_Output(Path(probabilities), product.layers[-1], names))
    values, tallies = legend.values, []

    def to_ids(planes: list[NDArray[Any]]) -> None:
        planes[0], tally = _look_up(planes[0], values)
        tallies.append(tally)

    n_missing = _write(scene, product, outputs, progress, to_ids)
    *counts, rejected, _ = np.sum(tallies, axis=0).tolist()
    labels = model.classes_.tolist()
    return MapCounts(
        scene.grid.height * scene.grid.width,
        n_missing,
        rejected,
        dict(zip(labels, counts, strict=True)),
        dict(zip(labels, legend.ids.tolist(), strict=True)),
        legend.rejected,
    )


def write_axes(
    model: Any,
    scene: SceneLike,
    path: PathLike,
    *,
    check_units: bool = True,
    progress: Progress | None = None,
) -> MapCounts:
    """Write the scene on the model's axes, as a float32 GeoTIFF with a band for each."""
    model, scene = matched(model, scene, check_units)
    product = products.axes(model, scene)
    names = [f"axis{at + 1}" for at in range(model.n_components_)]
    n_missing = _write(scene, product, [_Output(Path(path), product.layers[0], names)], progress)
    return MapCounts(scene.grid.height * scene.grid.width, n_missing)


def _look_up(codes: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """`values[codes]`, and how often each code occurs."""
    if len(values) > _FEW_CLASSES:
        return values.take(codes), np.bincount(codes.ravel(), minlength=len(values))
    ids, tally = np.zeros(codes.shape, values.dtype), []
    for code, value in enumerate(values):
        found = codes == code
        tally.append(np.count_nonzero(found))
        ids += found.view(np.uint8) * value
    return ids, np.array(tally)


def _write(
    scene: Scene,
    product: Product,
    outputs: Sequence[_Output],
    progress: Progress | None,
    finish: Callable[[list[NDArray[Any]]], None] = lambda planes: None,
) -> int:
    """Write each layer of a product to its file, and count the missing pixels."""
    _check_names([output.path for output in outputs])
    done, n_missing = 0, 0
    # The files take their names only after all of them have been closed and checked.
    with ExitStack() as files, reading(scene) as reader, ExitStack() as datasets:
        opened = [_begin(output, scene, files, datasets) for output in outputs]

        def work(window: Window) -> tuple[Window, list[NDArray[Any]], int]:
            planes, missing = render(reader, product, window)
            finish(planes)
            return window, planes, missing

        with in_order(reader, work, plan(reader, product.layers, geotiff.TILE)) as results:
            for window, planes, missing in results:
                for output, dataset, values in zip(outputs, opened, planes, strict=True):
                    with geotiff.writing(output.path):
                        dataset.write(values, window=window.ranges)
                done, n_missing = done + planes[0][0].size, n_missing + missing
                if progress is not None:
                    progress(done, scene.grid.height * scene.grid.width)
    for output in outputs:
        for suffix in _COMPANIONS[output.legend is not None :]:
            Path(f"{output.path}{suffix}").unlink(missing_ok=True)
    return n_missing


def _begin(output: _Output, scene: Scene, files: ExitStack, datasets: ExitStack) -> Any:
    path, layer, band_names, legend = output
    scratch = files.enter_context(atomic_output(path, scene.files))
    palette = legend is not None and legend.has_palette
    dataset = datasets.enter_context(geotiff.create(scratch, path, scene.grid, layer, palette))
    dataset.descriptions = band_names
    if legend is not None:
        sidecar = files.enter_context(atomic_output(f"{path}{_NAMES}", scene.files))
        sidecar.write_bytes(legend.sidecar())
        # The names travel inside the file too, in case it is sent on without its sidecar.
        dataset.update_tags(1, **{f"CLASS_{value}": name for value, name in legend.names.items()})
        if palette:
            dataset.write_colormap(1, legend.palette)
    return dataset


def _check_names(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise ValueError(f"a scene's output is a GeoTIFF, so {path} must end in .tif or .tiff.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("the map, the confidence and the probabilities each need their own file.")
