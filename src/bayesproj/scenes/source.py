"""A scene as the workflow's `Source`."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from bayesproj.model.fitted import FittedModel
from bayesproj.scenes.labels.neighbours import surroundings
from bayesproj.scenes.labels.source import Matched
from bayesproj.scenes.labels.training import TrainingPixels, training_pixels
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.mapping.source import SceneMaps
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.overview import Overview, overview
from bayesproj.scenes.reading.rasters import UnknownFormat
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.workflow.source import ProgressBar

if TYPE_CHECKING:
    from bayesproj.validation.evaluation import Batch


class SceneSource(SceneMaps):
    """A `Source` of pixels. The keywords are the command line's options."""

    def __init__(
        self,
        paths: Sequence[str],
        progress: ProgressBar,
        *,
        bands: str | None = None,
        nodata: float | Literal["declared", "none"] = "declared",
        mask: str = "quality",
        mask_values: str | None = None,
        region: str | None = None,
        gaps: bool = False,
        label: str | None = None,
        training: str | None = None,
        layer: str | None = None,
        all_touched: bool = False,
        unlabelled: float | Literal["auto", "none"] = "auto",
        **map_options: Any,
    ) -> None:
        try:
            scene = open_scene(
                paths,
                bands=bands,
                nodata=None if nodata == "none" else nodata,
                mask=mask,
                mask_values=mask_values,
                region=region,
                gaps=gaps,
            )
        except UnknownFormat as error:
            raise ValueError(
                f"{error} If it is a table, end its name in .csv, .tsv, .parquet or .xlsx."
            ) from None
        if label is not None and training is None:
            raise _unlabelled(scene)
        super().__init__(scene, progress, **map_options)
        self._training = training
        self._labelling: dict[str, Any] = {
            "label": label,
            "layer": layer,
            "all_touched": all_touched,
            "unlabelled": None if unlabelled == "none" else unlabelled,
        }
        self.losses: tuple[Skipped, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        labelled = self._training is not None
        return self._scene.files + (self._pixels.labels.files if labelled else ())

    def overview(self) -> Overview:
        return overview(self._scene)

    def dataset(self, seed: int, model: FittedModel | None = None) -> Dataset:
        pixels = self._pixels if model is None else self._for(model)
        with self._progress("Reading") as update:
            return pixels.dataset(seed, update, every_class=model is None)

    def rows(self, model: FittedModel) -> Iterator["Batch"]:
        from bayesproj.workflow.context import in_context

        pixels = self._for(model)
        census = pixels.census()
        with self._progress("Scoring") as update:
            for rows in pixels.batches(census, update):
                places = np.asarray(rows.groups)
                around = partial(surroundings, pixels.scene, places["position"])
                yield from in_context(
                    model.narrowed(), replace(rows, groups=places["area"]), around
                )
        self.losses = census.losses

    def for_testing(self, paths: Sequence[str | Path]) -> Self:
        if len(paths) > 1:
            raise ValueError(f"--test is given {len(paths)} times, but a scene takes one file.")
        other = copy(self)
        other._pixels = replace(self._labelled_by(paths[0]), excluded=self._pixels.labels)
        return other

    @cached_property
    def _pixels(self) -> TrainingPixels:
        if self._training is None:
            raise _unlabelled(self._scene)
        return self._labelled_by(self._training)

    def _labelled_by(self, path: str | Path) -> TrainingPixels:
        return training_pixels(self._scene, path, **self._labelling)

    def _for(self, model: FittedModel) -> TrainingPixels:
        _, scene = matched(model, self._scene, self._check_units)
        return replace(
            self._pixels, scene=scene, labels=Matched(self._pixels.labels, model.classes_)
        )


def _unlabelled(scene: Scene) -> ValueError:
    return ValueError(
        f"{scene.sources[0].path} is a scene, and needs labels. Give polygons, points or a label "
        "raster with --training."
    )
