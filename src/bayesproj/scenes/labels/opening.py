"""From the scenes and the labels that a user gives to `TrainingPixels`, and on to a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from os import PathLike
from typing import Any, Literal

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.wording import warn_of
from bayesproj.scenes.labels.extracts import read_extract
from bayesproj.scenes.labels.placed import PlacedLabels, place_raster
from bayesproj.scenes.labels.training import TrainingPixels
from bayesproj.scenes.mapping.matching import aligned
from bayesproj.scenes.reading.assembly import is_vector, open_source
from bayesproj.scenes.reading.bands import PALETTED, BandChoice
from bayesproj.scenes.reading.cubes import refuse_bands_first
from bayesproj.scenes.reading.opening import open_scene, open_scenes
from bayesproj.scenes.reading.scene import Scene, SceneLike


def training_pixels(
    scene: SceneLike,
    labels: Any = None,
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
        Tiles may lie apart, in any CRS. Without `labels`, it is an extract or a list of extracts.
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
    if labels is None:
        return open_extracts(scene if isinstance(scene, list | tuple) else [scene], label)
    is_open = isinstance(scene, list) and scene and isinstance(scene[0], Scene)
    scenes = scene if is_open else open_scenes(scene)
    if scenes[0].bands[0].aside == PALETTED and not scenes[0].chosen:
        path = scenes[0].bands[0].source.path
        raise ValueError(
            f"{path} holds indices into a colour table, which are no measurements. Give "
            f"'vrt://{path}?expand=rgb' for its colours, or --bands 1 for the numbers."
        )
    several = isinstance(labels, list | tuple) and not isinstance(labels[0], list | tuple)
    files = labels if several else [labels]
    by_scene: list[list[PlacedLabels]] = [[] for _ in scenes]
    (height, width, n_bands), grids = scenes[0].shape, [each.grid for each in scenes]
    for given in files:
        if is_vector(given):
            from bayesproj.scenes.labels.shapes import place_shapes, read_vectors  # loads shapely

            vectors = read_vectors(given, label, layer)
            rows = (abs(shape.centroid.y) for shape in vectors.shapes)
            if height < min(width, n_bands) and max(rows) > height:
                refuse_bands_first(scenes[0].sources[0])
            placed = place_shapes(vectors, grids, all_touched)
        else:
            raster = open_source(given, dimensions=2)
            if raster.grid.whole.shape == (width, n_bands) != (height, width):
                refuse_bands_first(scenes[0].sources[0])
            placed = place_raster(raster, grids, unlabelled)
        for own in map(PlacedLabels.with_file_in_ids, placed) if len(files) > 1 else placed:
            by_scene[grids.index(own.grid)].append(own)
    parts = zip(scenes, by_scene, strict=True)
    return _on_one_calendar([(each, reduce(add, own)) for each, own in parts if own])


def open_extracts(
    paths: Sequence[Any], label: str | None, bands: BandChoice | None = None
) -> TrainingPixels:
    """The pixels of some extracts. `bands` are named as in the one that has most."""
    if not all(isinstance(path, str | PathLike) for path in paths):
        raise ValueError("a scene needs labels: give polygons, points or a label raster.")
    parts = [part for path in paths for part in read_extract(path, label)]
    if len(paths) > 1:
        parts = [(scene, labels.with_file_in_ids()) for scene, labels in parts]
    return _on_one_calendar(parts, bands)


def _on_one_calendar(
    parts: Sequence[tuple[Scene, PlacedLabels]], bands: BandChoice | None = None
) -> TrainingPixels:
    """Give all scenes the bands and dates of the one that has most, which then comes first."""
    scenes, labels = zip(*sorted(parts, key=lambda part: -len(part[0].bands)), strict=True)
    first = open_scene(scenes[0], bands=bands)
    others = [aligned(scene, first.imagery, first.names) for scene in scenes[1:]]
    return TrainingPixels([first, *others], labels)


def fit(
    scene: "SceneLike | TrainingPixels",
    labels: Any = None,
    label: str | None = None,
    *,
    context: int | Literal["auto"] | None = "auto",
    random_state: int = 0,
    **options: Any,
) -> FittedModel:
    """Fit a model that remembers the scene's bands, in bounded memory.

    Parameters
    ----------
    scene, labels, label : as for `training_pixels`
        Or give what `training_pixels` returns, or the paths of extracts, alone.
    context : int, "auto" or None
        The radius, in pixels, of the neighbourhood that a pixel's class draws on. By default it
        is chosen on held-out polygons, and may be none.
    random_state : int
        The seed of the sample and the folds.
    **options
        Those of `BayesClassifier` or, if `n_components` is given, of `BayesProjection`. By
        default, `priors` are the classes' shares of the training pixels.

    Returns
    -------
    FittedModel
        As `bayesproj.load` returns it. Its `record.notes` tell what was left out.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.repeat([[1, 2]], 20, axis=0).repeat(10, axis=1)
    >>> cube = np.random.default_rng(0).normal(size=(20, 20, 3)) + 9 * labels[:, :, None]
    >>> fit(cube, labels, n_components=1).classes_.tolist()
    [1, 2]
    """
    from bayesproj.projection.settings import ClassifierSettings, Settings
    from bayesproj.workflow.training import train

    if options.get("n_components") is None:
        options.pop("n_components", None)
    settings = (Settings if "n_components" in options else ClassifierSettings)(**options)
    pixels = scene if isinstance(scene, TrainingPixels) else training_pixels(scene, labels, label)
    result = train(pixels.dataset(random_state), settings, score=False, context=context)
    warn_of(result.notes)
    return replace(result.model, record=replace(result.model.record, notes=result.notes))
