"""The half of a scene's `Source` that writes maps."""

from pathlib import Path

from bayesproj.model.fitted import FittedModel
from bayesproj.scenes.mapping.arrays import QuickLook, quick_look
from bayesproj.scenes.mapping.maps import MapCounts, write_axes, write_map
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped
from bayesproj.workflow.source import Extras, ProgressBar, Written


class SceneMaps:
    """A scene to apply models to. The keywords are the command line's options for maps."""

    def __init__(self, scene: Scene, progress: ProgressBar, *, any_units: bool = False) -> None:
        self._scene, self._progress, self._check_units = scene, progress, not any_units

    def write_predictions(self, model: FittedModel, output: Path, extras: Extras) -> Written:
        def beside(word: str) -> Path:
            return output.with_stem(f"{output.stem}_{word}")

        confidence = beside("confidence") if extras.confidence else None
        probabilities = beside("probabilities") if extras.probabilities else None
        with self._progress("Mapping") as update:
            counts = write_map(
                model,
                self._scene,
                output,
                confidence=confidence,
                probabilities=probabilities,
                reject=None if extras.reject == "none" else extras.reject,
                check_units=self._check_units,
                progress=update,
            )
        notes = [f"{path} was written too." for path in (confidence, probabilities) if path]
        if any(str(label) != str(value) for label, value in counts.ids.items()):
            key = ", ".join(f"{value} = {label}" for label, value in counts.ids.items())
            notes.append(f"In the map, {key}.")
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


def _written(counts: MapCounts, notes: list[str]) -> Written:
    far = f"far from every class; they have the value {counts.rejected_id}"
    losses = (
        Skipped(counts.nodata, "pixel", "nodata in a band of the model (--nodata none overrides)"),
        Skipped(counts.rejected, "pixel", far),
    )
    kept = tuple(loss for loss in losses if loss.count)
    return Written(counts.pixels, "pixel", counts.classes, kept, tuple(notes))
