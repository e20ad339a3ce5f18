"""The half of a scene's `Source` that writes maps."""

import re
from pathlib import Path

from bayesproj.model.context import ContextChoice, overridden
from bayesproj.model.fitted import FittedModel
from bayesproj.scenes.mapping.arrays import QuickLook, quick_look
from bayesproj.scenes.mapping.counts import MapCounts
from bayesproj.scenes.mapping.maps import write_axes, write_map
from bayesproj.scenes.reading.scene import Scene
from bayesproj.workflow.source import Extras, ProgressBar, Written


class SceneMaps:
    """A scene to apply models to. The keywords are the command line's options for maps."""

    def __init__(
        self,
        scene: Scene,
        progress: ProgressBar,
        *,
        any_units: bool = False,
        context: ContextChoice = "auto",
        colours: str | None = None,
    ) -> None:
        self._scene, self._progress, self._check_units = scene, progress, not any_units
        self._context, self._colours = context, _parse_colours(colours) if colours else None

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
                reject=None if extras.reject == "none" else extras.reject or "gross",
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
        return _written(counts, notes)

    def write_axes(self, model: FittedModel, output: Path) -> Written:
        with self._progress("Projecting") as update:
            counts = write_axes(
                model, self._scene, output, check_units=self._check_units, progress=update
            )
        return _written(counts, [])

    def quick_look(self, model: FittedModel) -> QuickLook:
        with self._progress("Drawing the map"):
            return quick_look(model, self._scene)


def _parse_colours(text: str) -> dict[str, str]:
    """Entries end at a comma after their colour, so a label may hold commas."""
    entry = r"([^=]+)=([^,=]+)(?:,|$)"
    if not re.fullmatch(f"(?:{entry})+", text):
        raise ValueError(
            f"can't read the colours {text!r}. Give a list such as water=blue,crop=#f2cf4a."
        )
    return dict(re.findall(entry, text))


def _written(counts: MapCounts, notes: list[str]) -> Written:
    return Written(counts.pixels, "pixel", counts.classes, counts.losses, (*counts.notes, *notes))
