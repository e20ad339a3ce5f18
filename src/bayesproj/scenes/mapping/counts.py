"""Counting what became of every pixel of a map."""

from bayesproj.runtime.arrays import Indices
from bayesproj.scenes.mapping.legend import Legend
from bayesproj.scenes.reading.missing import account
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped
from bayesproj.workflow.source import Written


def map_counts(
    scene: Scene, lost: Indices, legend: Legend | None = None, tally: Indices | None = None
) -> Written:
    """The record of a map, from the pixels unusable for each cause and those given each code."""
    skipped, notes = account(lost)
    pixels, unread, notes = int(lost.sum()), int(lost[1:].sum()), scene.notes + notes
    if legend is None or tally is None:
        return Written(pixels, "pixel", skipped=skipped, notes=notes)
    *counts, rejected, nodata = tally.tolist()
    skipped += (
        Skipped(nodata - unread, "pixel", "too few usable bands"),
        Skipped(rejected, "pixel", "unlike every class"),
    )
    labels = legend.labels.tolist()
    return Written(
        pixels,
        "pixel",
        dict(zip(labels, counts, strict=True)),
        tuple(each for each in skipped if each.count),
        notes,
        dict(zip(labels, legend.ids.tolist(), strict=True)),
        rejected,
        legend.rejected,
    )
