"""The account of a map: what became of every pixel."""

from dataclasses import dataclass, field
from typing import Any

from bayesproj.runtime.arrays import Indices
from bayesproj.scenes.mapping.legend import Legend
from bayesproj.scenes.reading.missing import account
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.dataset import Skipped


@dataclass(frozen=True)
class MapCounts:
    """The pixels of a written file. They are not areas: `assess` estimates those.

    Attributes
    ----------
    pixels, nodata, rejected : how many there are in all, and how many have no class of each kind
    classes : the pixels of each label; empty for axes
    ids : the value that stands for each label in the map
    rejected_id : the value of a rejected pixel, if there is one
    losses : the pixels without a class, by cause
    notes : anything else to know, each a sentence
    """

    pixels: int
    nodata: int
    rejected: int = 0
    classes: dict[Any, int] = field(default_factory=dict)
    ids: dict[Any, int] = field(default_factory=dict)
    rejected_id: int | None = None
    losses: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()


def map_counts(
    scene: Scene, lost: Indices, legend: Legend | None = None, tally: Indices | None = None
) -> MapCounts:
    """From the pixels that were lost for each cause, and those that got each code."""
    losses, notes = account(lost)
    pixels, unread, notes = int(lost.sum()), int(lost[1:].sum()), scene.notes + notes
    if legend is None or tally is None:
        return MapCounts(pixels, unread, losses=losses, notes=notes)
    *counts, rejected, nodata = tally.tolist()
    losses += (
        Skipped(nodata - unread, "pixel", "too few usable bands"),
        Skipped(rejected, "pixel", "unlike every class"),
    )
    labels = legend.labels.tolist()
    return MapCounts(
        pixels,
        nodata,
        rejected,
        dict(zip(labels, counts, strict=True)),
        dict(zip(labels, legend.ids.tolist(), strict=True)),
        legend.rejected,
        tuple(loss for loss in losses if loss.count),
        notes,
    )
