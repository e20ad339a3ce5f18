"""The labelled pixels of a scene, as the rows that everything else takes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.scenes.labels.census import Census
from bayesproj.scenes.labels.label_raster import LabelRaster
from bayesproj.scenes.labels.source import Labelled, LabelSource
from bayesproj.scenes.labels.stripes import pixels_at, stripes
from bayesproj.scenes.mapping.windows import Progress
from bayesproj.scenes.reading.reader import Reader, reading
from bayesproj.scenes.reading.scene import Scene, SceneLike, open_scene
from bayesproj.statistics.dataset import Dataset
from bayesproj.statistics.rows import Rows
from bayesproj.statistics.summary import Summary

_VECTOR_SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".geojsonl", ".fgb", ".gml", ".kml"}
_VECTOR_SUFFIXES |= {".kmz", ".gdb", ".sqlite", ".tab", ".mif", ".zip", ".csv"}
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
        sample = replace(sample, groups=census.groups(sample.y, places["area"], places["position"]))
        return Dataset(
            replace(summary, sample=sample),
            wavelengths=self.scene.wavelengths,
            unit="pixel",
            grouping=census.grouping,
            group_counts=census.group_counts,
            equal_priors=self.labels.has_polygons,
            losses=census.losses,
            positions=places["position"],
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
        X, hidden = pixels_at(reader, stripe.positions)
        kept = np.ones(len(X), bool)
        if (missing := reader.missing(X, hidden)) is not None:
            census.miss(stripe.labels, stripe.codes[missing], reader.gaps(X[missing]))
            kept = ~missing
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
    labels : a file of polygons or points, a label raster, or an array of class ids
    label, layer : the field that holds the classes, and its layer, where the file has several
    all_touched : whether a polygon takes every pixel it touches, or those whose centres it holds
    unlabelled : the value in a label raster that is no class, or None if all are. By default it
        is the raster's nodata value, or else 0.
    """
    scene = open_scene(scene)
    source: LabelSource
    if is_vector_file(labels):
        from bayesproj.scenes.labels.shapes import Shapes
        from bayesproj.scenes.labels.vectors import read_vectors

        source = Shapes(read_vectors(labels, label, layer), scene.grid, all_touched)
    else:
        source = LabelRaster(labels, scene.grid, unlabelled)
    return TrainingPixels(scene, source)


def fit(
    scene: "SceneLike | TrainingPixels",
    labels: Any = None,
    label: str | None = None,
    *,
    random_state: int = 0,
    **options: Any,
) -> FittedModel:
    """Fit a model that remembers the scene's bands, in bounded memory.

    Give a scene and its labels, or `training_pixels(...)` alone. The options are those of
    `BayesProjection`, such as `n_components`; with polygons, `priors` are equal by default.
    """
    from bayesproj.projection.fit import fit_model
    from bayesproj.projection.settings import Settings

    settings = Settings(**options)
    pixels = scene if isinstance(scene, TrainingPixels) else training_pixels(scene, labels, label)
    dataset = pixels.dataset(random_state)
    if settings.priors is None and dataset.equal_priors:
        settings = replace(settings, priors="equal")
    model = fit_model(dataset.summary, settings)
    return replace(
        model,
        features=replace(model.features, wavelengths=dataset.wavelengths),
        record=replace(model.record, notes=dataset.notes + model.record.notes),
    )


def is_vector_file(labels: Any) -> bool:
    return isinstance(labels, str | os.PathLike) and Path(labels).suffix.lower() in _VECTOR_SUFFIXES


def _refuse_labels_as_a_band(scene: Scene, X: NDArray[Any], y: Labels) -> None:
    """A pattern such as *.tif easily takes in the label raster, or a copy of it."""
    if y.dtype.kind not in "iu" or y.min() == y.max():
        return
    for band, values in zip(scene.bands, X.T, strict=True):
        source = scene.sources[band.source]
        if len(source.bands) == 1 and np.array_equal(values, y):
            raise ValueError(
                f"{source.path} is among the scene's bands, but holds the labels themselves, "
                "which would give the answers away. Leave it out of the scene's files."
            )
