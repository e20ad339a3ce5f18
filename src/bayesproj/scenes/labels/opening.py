"""From the scenes and the labels that a user gives to `TrainingPixels`."""

from collections.abc import Sequence
from typing import Any, Literal

from bayesproj.scenes.labels.label_raster import place_raster
from bayesproj.scenes.labels.placed import PlacedLabels, combined
from bayesproj.scenes.labels.training import LabelledScene, TrainingPixels
from bayesproj.scenes.reading.assembly import is_vector, open_source
from bayesproj.scenes.reading.bands import PALETTED
from bayesproj.scenes.reading.cubes import refuse_bands_first
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.scene import Scene, SceneLike


def training_pixels(
    scene: SceneLike,
    labels: Any,
    label: str | None = None,
    *,
    layer: str | None = None,
    all_touched: bool = False,
    unlabelled: float | Literal["auto"] | None = "auto",
) -> TrainingPixels:
    """Place training labels on a scene.

    Parameters
    ----------
    scene : Scene, or anything that `open_scene` takes
    labels : path, GeoDataFrame or array, or a list of them
        Polygons or points, or a raster of class ids on any grid. Several add up, and a pixel
        that they give different classes is left out.
    label, layer : str, optional
        The field that holds the classes, and its layer, where the file has several.
    all_touched : bool
        Whether a polygon takes every pixel that it touches, or those whose centres it holds.
    unlabelled : float or None, optional
        The value in a label raster that is no class, or None if all are. By default it is the
        raster's nodata value, or else 0.

    Returns
    -------
    TrainingPixels
        Whose `arrays()` gives X, y and groups.

    Examples
    --------
    >>> import numpy as np
    >>> cube, labels = np.arange(1.0, 25).reshape(2, 4, 3), np.array([[1, 1, 0, 2], [0, 0, 0, 2]])
    >>> X, y, groups = training_pixels(cube, labels).arrays()
    >>> X.shape, y.tolist()
    ((4, 3), [1, 1, 2, 2])
    """
    scenes = [open_scene(scene)]
    if scenes[0].bands[0].aside == PALETTED and not scenes[0].chosen:
        path = scenes[0].bands[0].source.path
        raise ValueError(
            f"{path} holds indices into a colour table, which are no measurements. Give "
            f"'vrt://{path}?expand=rgb' for its colours, or --bands 1 for the numbers."
        )
    several = isinstance(labels, list | tuple) and not isinstance(labels[0], list | tuple)
    by_file = [
        _place_vectors(given, scenes, label, layer, all_touched)
        if is_vector(given)
        else _place_raster(given, scenes, unlabelled)
        for given in (labels if several else [labels])
    ]
    placed = map(combined, zip(*by_file, strict=True))
    return TrainingPixels(tuple(map(LabelledScene, scenes, placed)))


def _place_vectors(
    given: Any, scenes: Sequence[Scene], label: str | None, layer: str | None, all_touched: bool
) -> list[PlacedLabels]:
    from bayesproj.scenes.labels.shapes import place_shapes  # these two load shapely
    from bayesproj.scenes.labels.vectors import read_vectors

    vectors, (height, width, n_bands) = read_vectors(given, label, layer), scenes[0].shape
    if height < min(width, n_bands) and max(abs(s.centroid.y) for s in vectors.shapes) > height:
        refuse_bands_first(scenes[0].sources[0])
    return place_shapes(vectors, [scene.grid for scene in scenes], all_touched)


def _place_raster(
    given: Any, scenes: Sequence[Scene], unlabelled: float | Literal["auto"] | None
) -> list[PlacedLabels]:
    raster, (height, width, n_bands) = open_source(given, dimensions=2), scenes[0].shape
    if raster.grid.whole.shape == (width, n_bands) != (height, width):
        refuse_bands_first(scenes[0].sources[0])
    return [place_raster(raster, scene.grid, unlabelled) for scene in scenes]
