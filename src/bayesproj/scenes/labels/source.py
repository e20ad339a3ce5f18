"""What polygons, points and label rasters have in common: they label a stripe of pixels."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode, match

NONE: Indices = np.empty(0, np.intp)


class Labelled(NamedTuple):
    """The labelled pixels of some whole rows of a scene, in reading order.

    Attributes
    ----------
    positions : row × the scene's width + column, ascending
    labels, codes : sorted classes, and each pixel's index into them
    polygons : the number of the polygon that each pixel lies in; None without polygons
    contested : the pixels left out because several classes claim them
    """

    positions: Indices
    labels: Labels
    codes: Indices
    polygons: Indices | None = None
    contested: int = 0


class LabelSource(Protocol):
    """Training labels, placed on a scene's grid.

    Attributes
    ----------
    files : the file and its companions
    has_polygons : whether the labels are digitised areas, whose sizes say nothing of priors
    in_scene : the shapes of each class that lie on the scene, where that is known beforehand
    colours : of the classes that the file gives one
    losses, notes : of reading the file
    """

    path: str
    files: tuple[Path, ...]
    has_polygons: bool
    in_scene: dict[Any, int]
    colours: dict[Any, str]
    losses: tuple[Skipped, ...]
    notes: tuple[str, ...]

    def stripe(self, rows: slice) -> Labelled: ...

    def ids(self, areas: Indices, positions: Indices) -> NDArray[Any] | None:
        """The feature id of the shape that labels each of some pixels, if there are shapes."""


class Matched:
    """A `LabelSource` whose labels are spelt as a model's classes are."""

    def __init__(self, source: LabelSource, classes: Labels) -> None:
        self._source, self._classes = source, classes
        self.path, self.files, self.has_polygons = source.path, source.files, source.has_polygons
        self.losses, self.notes, self.colours = source.losses, source.notes, source.colours
        self.in_scene: dict[Any, int] = defaultdict(int)
        for label, count in zip(
            match(source.in_scene, classes), source.in_scene.values(), strict=True
        ):
            self.in_scene[label] += count

    def stripe(self, rows: slice) -> Labelled:
        stripe = self._source.stripe(rows)
        if not stripe.positions.size:
            return stripe
        labels, order = encode(np.array(match(stripe.labels.tolist(), self._classes)))
        return stripe._replace(labels=labels, codes=order[stripe.codes])

    def ids(self, areas: Indices, positions: Indices) -> NDArray[Any] | None:
        return self._source.ids(areas, positions)


def whole_numbers(labels: Labels) -> Labels:
    """Class ids as integers, even where a file can only store them as floating point."""
    if labels.dtype.kind == "f" and (labels % 1 == 0).all() and (np.abs(labels) < 2**63).all():
        return labels.astype(np.int64)
    return labels
