"""The labelled pixels of a scene, as the rows that everything else takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.scenes.labels.census import Census
from bayesproj.scenes.labels.label_raster import LabelRaster
from bayesproj.scenes.labels.neighbours import surroundings
from bayesproj.scenes.labels.source import Labelled, LabelSource
from bayesproj.scenes.labels.stripes import pixels_at, stripes
from bayesproj.scenes.reading.bands import PALETTED
from bayesproj.scenes.reading.cubes import refuse_bands_first
from bayesproj.scenes.reading.missing import PARTLY
from bayesproj.scenes.reading.opening import is_vector, open_scene, open_source
from bayesproj.scenes.reading.reader import Reader, reading
from bayesproj.scenes.reading.sampling import sample_pixels
from bayesproj.scenes.reading.scene import Scene, SceneLike
from bayesproj.scenes.reading.workers import Progress
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary

_PLACE = np.dtype([("area", np.intp), ("position", np.intp)])


@dataclass(frozen=True, eq=False)
class TrainingPixels:
    """A scene with labels on it. Each method reads afresh, and only where there are labels.

    Pixels come in reading order, however the files are tiled. Those that `excluded` labels are
    left out, which keeps a test independent of the training.
    """

    scene: Scene
    labels: LabelSource
    excluded: LabelSource | None = None

    def arrays(self) -> tuple[NDArray[Any], Labels, Indices]:
        """X, y and groups of every pixel, as `BayesProjection.fit` and scikit-learn take them."""
        census = self.census()
        batches = list(self.batches(census))
        census.check_classes()
        X, y, places = (
            np.concatenate([getattr(rows, name) for rows in batches])
            for name in ("X", "y", "groups")
        )
        _refuse_labels_as_a_band(self.scene, X, y)
        return X, y, census.groups(y, places["area"], places["position"])

    def dataset(
        self, seed: int = 0, progress: Progress | None = None, every_class: bool = True
    ) -> Dataset:
        """The pixels' statistics, a bounded sample, and the counts and losses of each class.

        With `every_class`, a class that loses all of its pixels is an error.
        """
        census = self.census()
        summary = Summary.of_batches(self.batches(census, progress), seed)
        if every_class:
            census.check_classes()
        sample, places = summary.sample, np.asarray(summary.sample.groups)
        _refuse_labels_as_a_band(self.scene, sample.X, sample.y)
        groups = census.groups(sample.y, places["area"], places["position"])
        distinct, first = np.unique(groups, return_index=True)
        ids = self.labels.ids(places["area"][first], places["position"][first])
        return Dataset(
            replace(summary, sample=replace(sample, groups=groups)),
            wavelengths=self.scene.wavelengths,
            unit="pixel",
            grouping=census.grouping,
            group_counts=census.group_counts,
            equal_priors=self.labels.has_polygons,
            losses=census.losses,
            positions=places["position"],
            group_ids={}
            if ids is None
            else dict(zip(distinct.tolist(), ids.tolist(), strict=True)),
            surroundings=partial(surroundings, self.scene, places["position"]),
            whole_scene=partial(sample_pixels, self.scene),
            colours=self.labels.colours,
            notes=census.notes,
        )

    def census(self) -> Census:
        return Census(self.scene, self.labels)

    def batches(self, census: Census, progress: Progress | None = None) -> Iterator[Rows]:
        """The usable pixels, a stripe at a time. `census` turns their `groups` into final ones."""
        (height, width, _), found = self.scene.shape, False
        with reading(self.scene) as reader:
            for rows, stripe, excluded in stripes(reader, self.labels, self.excluded):
                if batch := self._batch(reader, census, stripe, excluded):
                    found = True
                    yield batch
                if progress is not None:
                    progress(rows * width, height * width)
        if not found:
            if census.trained_on:
                raise ValueError(
                    f"every pixel that {self.labels.path} labels is a training pixel too. "
                    "Test on other ground, or leave --test out to hold out polygons in turn."
                )
            census.check_classes()
            raise ValueError(
                f"{self.labels.path} labels no pixel of the scene. If it is a raster, set the "
                "value that means no label with --unlabelled."
            )

    def _batch(
        self, reader: Reader, census: Census, stripe: Labelled, excluded: Mask
    ) -> Rows | None:
        census.contested += stripe.contested
        if not stripe.positions.size:
            return None
        places = np.empty(len(stripe.positions), _PLACE)
        places["area"], places["position"] = census.claim(stripe), stripe.positions
        X, lost = pixels_at(reader, stripe.positions)
        if not (kept := lost == 0).all():
            gaps = self._gaps_at(stripe.positions[lost > PARTLY])
            census.lose(stripe.labels, stripe.codes[~kept], lost[~kept], gaps)
        census.trained_on += int(np.count_nonzero(kept & excluded))
        kept &= ~excluded
        if not kept.any():
            return None
        codes = stripe.codes
        if not kept.all():
            X, codes, places = X[kept], codes[kept], places[kept]
        census.keep(stripe.labels, codes, places["area"])
        present = np.bincount(codes, minlength=len(stripe.labels)) > 0
        codes = (present.cumsum() - 1)[codes]
        return Rows(
            self.scene.calibrated(X), stripe.labels[present], codes, None, places, self.scene.names
        )

    def _gaps_at(self, positions: Indices) -> Mask:
        """Which bands some pixels lack, so that the account can name them."""
        if not positions.size:
            return np.zeros((0, len(self.scene.bands)), bool)
        with reading(replace(self.scene, gaps=True)) as reader:
            return np.asarray(np.isnan(pixels_at(reader, positions)[0]))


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
    labels : path, GeoDataFrame or array
        Polygons or points, or a raster of class ids on any grid.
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
    >>> cube, labels = np.arange(1.0, 25).reshape(2, 4, 3), np.array([[1, 1, 0, 2], [0, 0, 0, 2]])
    >>> X, y, groups = training_pixels(cube, labels).arrays()
    >>> X.shape, y.tolist()
    ((4, 3), [1, 1, 2, 2])
    """
    scene = open_scene(scene)
    height, width, n_bands = scene.shape
    if scene.bands[0].aside == PALETTED and not scene.chosen:
        path = scene.bands[0].source.path
        raise ValueError(
            f"{path} holds indices into a colour table, which are no measurements. Give "
            f"'vrt://{path}?expand=rgb' for its colours, or --bands 1 for the numbers."
        )
    if not is_vector(labels):
        raster = open_source(labels, dimensions=2)
        if raster.grid.whole.shape == (width, n_bands) != (height, width):
            refuse_bands_first(scene.sources[0])
        return TrainingPixels(scene, LabelRaster(raster, scene.grid, unlabelled))
    from bayesproj.scenes.labels.shapes import Shapes
    from bayesproj.scenes.labels.vectors import read_vectors

    vectors = read_vectors(labels, label, layer)
    if height < min(width, n_bands) and max(abs(s.centroid.y) for s in vectors.shapes) > height:
        refuse_bands_first(scene.sources[0])
    return TrainingPixels(scene, Shapes(vectors, scene.grid, all_touched))


def _refuse_labels_as_a_band(scene: Scene, X: NDArray[Any], y: Labels) -> None:
    """A pattern such as *.tif easily takes in the label raster, or a copy of it."""
    if y.dtype.kind not in "iu" or y.min() == y.max():
        return
    for band, values in zip(scene.bands, X.T, strict=True):
        source = band.source
        if len(source.bands) == 1 and np.array_equal(values, y):
            raise ValueError(
                f"{source.path} is among the scene's bands, but holds the labels themselves, "
                "which would give the answers away. Leave it out of the scene's files."
            )
