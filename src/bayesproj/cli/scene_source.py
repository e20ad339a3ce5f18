"""The commands' view of a scene."""

import sys
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from bayesproj import scenes
from bayesproj.cli.options import Extras, Input, Labelling
from bayesproj.cli.printing import progress
from bayesproj.cli.source import Written
from bayesproj.model.fitted import FittedModel
from bayesproj.scenes.labels.source import Retyped
from bayesproj.scenes.labels.training import is_vector_file
from bayesproj.scenes.mapping.matching import matched
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.statistics.rows import Rows


class SceneSource:
    """A `Source` of pixels."""

    def __init__(self, inputs: Input, labelling: Labelling) -> None:
        reading = inputs.scene
        self._scene = scenes.open_scene(
            inputs.paths, bands=reading.bands, nodata=_setting(reading.nodata, "declared")
        )
        self._labelling, self._check_units = labelling, not reading.any_units
        self.losses: tuple[Skipped, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        labelled = self._labelling.scene.training is not None
        return self._scene.files + (self._pixels.labels.files if labelled else ())

    def dataset(self, seed: int, model: FittedModel | None = None) -> Dataset:
        pixels = self._pixels if model is None else self._for(model)
        with progress("Reading") as update:
            return pixels.dataset(seed, update, every_class=model is None)

    def rows(self, model: FittedModel) -> Iterator[Rows]:
        pixels = self._for(model)
        census = pixels.census()
        with progress("Scoring") as update:
            for rows in pixels.batches(census, update):
                yield replace(rows, groups=None)
        self.losses = census.losses

    def for_testing(self, paths: tuple[Path, ...]) -> Self:
        if len(paths) > 1:
            raise ValueError(f"--test is given {len(paths)} times, but a scene takes one file.")
        other = copy(self)
        other._pixels = replace(self._labelled_by(paths[0]), excluded=self._pixels.labels)
        return other

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written:
        def beside(word: str) -> Path:
            return output.with_stem(f"{output.stem}_{word}")

        confidence = beside("confidence") if extras.confidence else None
        probabilities = beside("probabilities") if extras.probabilities else None
        with progress("Mapping") as update:
            counts = scenes.write_map(
                model,
                self._scene,
                output,
                confidence=confidence,
                probabilities=probabilities,
                reject=extras.map.reject,
                check_units=self._check_units,
                progress=update,
            )
        notes = [f"{path} was written too." for path in (confidence, probabilities) if path]
        if any(str(label) != str(value) for label, value in counts.ids.items()):
            key = ", ".join(f"{value} = {label}" for label, value in counts.ids.items())
            notes.append(f"In the map, {key}.")
        return _written(counts, notes)

    def write_axes(self, model: FittedModel, output: Path) -> Written:
        with progress("Projecting") as update:
            counts = scenes.write_axes(
                model, self._scene, output, check_units=self._check_units, progress=update
            )
        return _written(counts, [])

    def quick_look(self, model: FittedModel) -> scenes.QuickLook:
        with progress("Drawing the map"):
            return scenes.quick_look(model, self._scene)

    @cached_property
    def _pixels(self) -> scenes.TrainingPixels:
        if self._labelling.scene.training is None:
            raise ValueError(
                f"{self._scene.sources[0].path} is a scene, and needs labels. Give polygons, "
                "points or a label raster with --training."
            )
        return self._labelled_by(self._labelling.scene.training)

    def _labelled_by(self, path: Path) -> scenes.TrainingPixels:
        options = self._labelling.scene
        if is_vector_file(path):
            _import_pyogrio_alone()
        return scenes.training_pixels(
            self._scene,
            path,
            self._labelling.label,
            layer=options.layer,
            all_touched=options.all_touched,
            unlabelled=_setting(options.unlabelled, "auto"),
        )

    def _for(self, model: FittedModel) -> scenes.TrainingPixels:
        _, scene = matched(model, self._scene, self._check_units)
        return replace(
            self._pixels, scene=scene, labels=Retyped(self._pixels.labels, model.classes_)
        )


def _import_pyogrio_alone() -> None:
    """pyogrio loads every data frame library that it finds, which would double a fit's time."""
    unused = [name for name in ("geopandas", "pandas", "pyarrow") if name not in sys.modules]
    barred: dict[str, Any] = dict.fromkeys(unused)  # None makes an import fail at once
    sys.modules.update(barred)
    try:
        import_module("pyogrio")
    finally:
        for name in unused:
            del sys.modules[name]


def _setting(given: float | str | None, default: str) -> Any:
    return default if given is None else None if given == "none" else given


def _written(counts: scenes.MapCounts, notes: list[str]) -> Written:
    far = f"far from every class; they have the value {counts.rejected_id}"
    losses = (
        Skipped(counts.nodata, "pixel", "nodata in a band of the model (--nodata none overrides)"),
        Skipped(counts.rejected, "pixel", far),
    )
    kept = tuple(loss for loss in losses if loss.count)
    return Written(counts.pixels, "pixel", counts.classes, kept, tuple(notes))
