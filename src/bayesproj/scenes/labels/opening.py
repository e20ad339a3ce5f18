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
from bayesproj.scenes.reading.grid import NoOverlap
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
    files = labels if isinstance(labels, list | tuple) else [labels]
    by_scene: list[list[PlacedLabels]] = [[] for _ in scenes]
    for given in files:
        if is_vector(given):
            placed = _place_vectors(given, scenes, label, layer, all_touched)
        else:
            placed = _place_raster(given, scenes, unlabelled)
        for at, own in placed.items():
            by_scene[at].append(own.with_file_in_ids() if len(files) > 1 else own)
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


def _place_vectors(
    given: Any, scenes: Sequence[Scene], label: str | None, layer: str | None, all_touched: bool
) -> dict[int, PlacedLabels]:
    from bayesproj.scenes.labels.shapes import place_shapes  # these two load shapely
    from bayesproj.scenes.labels.vectors import read_vectors

    vectors, (height, width, n_bands) = read_vectors(given, label, layer), scenes[0].shape
    if height < min(width, n_bands) and max(abs(s.centroid.y) for s in vectors.shapes) > height:
        refuse_bands_first(scenes[0].sources[0])
    return dict(enumerate(place_shapes(vectors, [scene.grid for scene in scenes], all_touched)))


def _place_raster(
    given: Any, scenes: Sequence[Scene], unlabelled: float | Literal["auto"] | None
) -> dict[int, PlacedLabels]:
    """The raster on each scene that it overlaps, by that scene's number. There must be one."""
    raster, (height, width, n_bands) = open_source(given, dimensions=2), scenes[0].shape
    if raster.grid.whole.shape == (width, n_bands) != (height, width):
        refuse_bands_first(scenes[0].sources[0])
    placed = {}
    for at, scene in enumerate(scenes):
        try:
            placed[at] = place_raster(raster, scene.grid, unlabelled)
        except NoOverlap:
            if not placed and scene is scenes[-1]:
                raise
    return placed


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
