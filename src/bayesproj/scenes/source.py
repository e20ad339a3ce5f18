"""A scene, or extracts of scenes, as the workflow's `DataSource`."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from bayesproj.model.context import ContextChoice, overridden
from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.wording import warn_of
from bayesproj.scenes.labels.extracts import write_extract
from bayesproj.scenes.labels.opening import open_extracts, training_pixels
from bayesproj.scenes.labels.training import TrainingPixels
from bayesproj.scenes.mapping.legend import colours_by_label
from bayesproj.scenes.mapping.maps import QuickLook, quick_look, write_axes, write_map
from bayesproj.scenes.mapping.matching import matched
from bayesproj.scenes.reading.opening import open_scene, open_scenes
from bayesproj.scenes.reading.overview import Overview, overview
from bayesproj.scenes.reading.rasters import UnknownFormat
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Dataset, Skipped
from bayesproj.workflow.source import Extras, ProgressBar, Written, extract_header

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
        self._progress, self._check_units = progress, not any_units
        self._context, self._colours = context, _parse_colours(colours) if colours else {}
        self.skipped: tuple[Skipped, ...] = ()
        self._labels: Sequence[str | Path] = training
        self._scenes: list[Scene] = []
        self._labelled_by: Callable[[Any], TrainingPixels]
        if extract_header(paths[0]):
            if training or layer or all_touched or reading.keys() - {"bands"}:
                raise ValueError(
                    f"{paths[0]} is an extract, whose pixels are already labelled and masked. Of "
                    "the options for reading scenes, it takes only --bands."
                )
            self._labels, self._labelled_by = paths, partial(open_extracts, label=label, **reading)
            return
        try:
            self._scenes = (
                open_scenes(paths, **reading) if training else [open_scene(paths, **reading)]
            )
        except UnknownFormat as error:
            raise ValueError(
                f"{error} If it is a table, end its name in .csv, .tsv, .parquet or .xlsx."
            ) from None
        placing: dict[str, Any] = {"label": label, "layer": layer, "all_touched": all_touched}
        placing["unlabelled"] = None if unlabelled == "none" else unlabelled
        self._labelled_by = partial(training_pixels, self._scenes, **placing)

    @property
    def paths(self) -> tuple[Path, ...]:
        return self._pixels.files if self._labels else self._scenes[0].files

    def overview(self) -> Overview | None:
        """What `inspect` shows of a scene that has no labels."""
        return None if self._labels else overview(self._scenes[0])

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
                yield in_context(model, rows, around)
        self.skipped = pixels.skipped(census)
        warn_of(dict.fromkeys(note for scene in pixels.scenes for note in scene.remarks))

    def for_testing(self, paths: Sequence[str | Path]) -> Self:
        other = copy(self)
        other._check_units = False  # after a fit, it is too late to refuse
        tested = self._labelled_by(paths)
        labels = list(tested.labels)
        for (at, new), old in product(enumerate(labels), self._pixels.labels):
            if new.grid is old.grid:
                labels[at] = new.outside(old, "among the training pixels too")
        other._pixels = TrainingPixels(tested.scenes, labels)
        repeated = not self._scenes and any(a.samefile(b) for a in tested.files for b in self.paths)
        if repeated or not any(len(each.runs.starts) for each in labels):
            raise ValueError(
                f"every pixel that {paths[0]} labels is a training pixel too. Test on other "
                "ground, or leave --test out to hold out polygons in turn."
            )
        return other

    def write_extract(self, output: Path) -> Written:
        with self._progress("Reading") as update:
            return write_extract(self._pixels, output, update)

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written:
        wanted = [name for name, value in vars(extras).items() if value is True]
        beside = {name: output.with_stem(f"{output.stem}_{name}") for name in wanted}
        with self._progress("Mapping") as update:
            options: dict[str, Any] = {"context": self._context, "colours": self._colours, **beside}
            options |= {"reject": extras.rejection, "check_units": self._check_units}
            counts = write_map(model, self._scenes[0], output, progress=update, **options)
        notes = [f"{path} was written too." for path in beside.values()]
        if any(str(label) != str(value) for label, value in counts.ids.items()):
            key = ", ".join(f"{value} = {label}" for label, value in counts.ids.items())
            notes.append(f"In the map, {key}.")
        if counts.rejected:
            notes.append(f"Rejected pixels are {counts.rejected_id}. --reject none labels them.")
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
                model, self._scenes[0], output, check_units=self._check_units, progress=update
            )

    def quick_look(self, model: FittedModel) -> QuickLook | None:
        with self._progress("Drawing the map"):
            return quick_look(model, self._scenes[0]) if self._scenes else None

    @cached_property
    def _pixels(self) -> TrainingPixels:
        if not self._labels:
            raise ValueError(
                f"{self._scenes[0].sources[0].path} is a scene, and needs labels. Give polygons, "
                "points or a label raster with --training."
            )
        return self._labelled_by(self._labels)

    def _for(self, model: FittedModel) -> TrainingPixels:
        """The labelled pixels, with the model's bands and its spelling of the classes."""
        scenes = [matched(model, each, self._check_units)[1] for each in self._pixels.scenes]
        return TrainingPixels(scenes, self._pixels.labels, model.classes_)


def _parse_colours(text: str) -> dict[str, str]:
    """Entries end at a comma after their colour, so a label may hold commas."""
    entry = r"([^=]+)=([^,=]+)(?:,|$)"
    if not re.fullmatch(f"(?:{entry})+", text):
        raise ValueError(f"can't read the colours {text!r}. Give them as water=blue,crop=#f2cf4a.")
    return dict(re.findall(entry, text))
