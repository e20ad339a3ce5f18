"""A scene as the workflow's `DataSource`."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from bayesproj.model.context import ContextChoice, overridden
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.wording import warn_of
from bayesproj.scenes.labels.opening import training_pixels
from bayesproj.scenes.labels.training import TrainingPixels
from bayesproj.scenes.mapping.arrays import QuickLook, quick_look
from bayesproj.scenes.mapping.legend import colours_by_label
from bayesproj.scenes.mapping.maps import write_axes, write_map
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.overview import Overview, overview
from bayesproj.scenes.reading.rasters import UnknownFormat
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.workflow.source import Extras, ProgressBar, Written

if TYPE_CHECKING:
    from bayesproj.validation.evaluation import Batch


class SceneSource:
    """A `DataSource` of pixels. Its keywords are the options, and `open_scene` takes the rest."""

    def __init__(
        self,
        paths: Sequence[str],
        progress: ProgressBar,
        *,
        label: str | None = None,
        training: Sequence[str] = (),
        layer: str | None = None,
        all_touched: bool = False,
        unlabelled: float | Literal["auto", "none"] = "auto",
        any_units: bool = False,
        context: ContextChoice = "auto",
        colours: str | None = None,
        **reading: Any,
    ) -> None:
        try:
            self._scene = open_scene(paths, **reading)
        except UnknownFormat as error:
            raise ValueError(
                f"{error} If it is a table, end its name in .csv, .tsv, .parquet or .xlsx."
            ) from None
        if label is not None and not training:
            raise _unlabelled(self._scene)
        self._progress, self._training, self._check_units = progress, training, not any_units
        self._context, self._colours = context, _parse_colours(colours) if colours else {}
        self._labelled_by = partial(
            training_pixels,
            self._scene,
            label=label,
            layer=layer,
            all_touched=all_touched,
            unlabelled=None if unlabelled == "none" else unlabelled,
        )
        self.skipped: tuple[Skipped, ...] = ()

    @property
    def losses(self) -> tuple[Skipped, ...]:
        return self.skipped

    @property
    def paths(self) -> tuple[Path, ...]:
        return self._pixels.files if self._training else self._scene.files

    def overview(self) -> Overview:
        return overview(self._scene)

    def dataset(self, seed: int, model: FittedModel | None = None) -> Dataset:
        pixels = self._pixels if model is None else self._for(model)
        with self._progress("Reading") as update:
            dataset = pixels.dataset(seed, update)
        given = colours_by_label(self._colours, dataset.summary.labels)
        return replace(dataset, colours={**dataset.colours, **given})

    def rows(self, model: FittedModel) -> Iterator["Batch"]:
        from bayesproj.workflow.context import in_context

        pixels = self._for(model)
        census, model = pixels.census(), model.narrowed()
        with self._progress("Scoring") as update:
            for rows in pixels.batches(census, update):
                around = partial(pixels.surroundings, np.asarray(rows.numbers))
                yield from in_context(model, rows, around)
        self.skipped = pixels.skipped(census)
        warn_of(dict.fromkeys(note for part in pixels.parts for note in part.scene.remarks))

    def for_testing(self, paths: Sequence[str | Path]) -> Self:
        other = copy(self)
        other._check_units = False  # it is the scene that the model was trained on
        pairs = zip(self._labelled_by(paths).parts, self._pixels.parts, strict=True)
        other._pixels = TrainingPixels(
            tuple(new._replace(excluded=old.labels) for new, old in pairs)
        )
        return other

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written:
        beside = {
            name: output.with_stem(f"{output.stem}_{name}")
            for name in ("confidence", "probabilities", "typicality")
            if getattr(extras, name)
        }
        with self._progress("Mapping") as update:
            counts = write_map(
                model,
                self._scene,
                output,
                confidence=beside.get("confidence"),
                probabilities=beside.get("probabilities"),
                typicality=beside.get("typicality"),
                reject=extras.rejection,
                context=self._context,
                colours=self._colours,
                check_units=self._check_units,
                progress=update,
            )
        notes = [f"{path} was written too." for path in beside.values()]
        if any(str(label) != str(value) for label, value in counts.ids.items()):
            key = ", ".join(f"{value} = {label}" for label, value in counts.ids.items())
            notes.append(f"In the map, {key}.")
        if counts.rejected:
            notes.append(
                f"Pixels unlike every class have the value {counts.rejected_id}. "
                "--reject none gives them a class."
            )
        if context := overridden(model.context, self._context):
            notes.append(f"Spatial context: {context}. --context none maps each pixel alone.")
        notes.append(
            "Pixel counts are not areas, since they carry the map's mistakes. For areas, label "
            "the points from `bayesproj sample`, and run `bayesproj assess`."
        )
        return replace(counts, notes=(*counts.notes, *notes))

    def write_axes(self, model: FittedModel, output: Path) -> Written:
        with self._progress("Projecting") as update:
            return write_axes(
                model, self._scene, output, check_units=self._check_units, progress=update
            )

    def quick_look(self, model: FittedModel) -> QuickLook:
        with self._progress("Drawing the map"):
            return quick_look(model, self._scene)

    @cached_property
    def _pixels(self) -> TrainingPixels:
        if not self._training:
            raise _unlabelled(self._scene)
        return self._labelled_by(self._training)

    def _for(self, model: FittedModel) -> TrainingPixels:
        """The labelled pixels, with the model's bands and its spelling of the classes."""
        parts = [
            part._replace(scene=matched(model, part.scene, self._check_units)[1])
            for part in self._pixels.parts
        ]
        return TrainingPixels(tuple(parts), model.classes_)


def _unlabelled(scene: Scene) -> ValueError:
    return ValueError(
        f"{scene.sources[0].path} is a scene, and needs labels. Give polygons, points or a label "
        "raster with --training."
    )


def _parse_colours(text: str) -> dict[str, str]:
    """Entries end at a comma after their colour, so a label may hold commas."""
    entry = r"([^=]+)=([^,=]+)(?:,|$)"
    if not re.fullmatch(f"(?:{entry})+", text):
        raise ValueError(
            f"can't read the colours {text!r}. Give a list such as water=blue,crop=#f2cf4a."
        )
    return dict(re.findall(entry, text))
