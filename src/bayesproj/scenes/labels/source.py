"""What polygons, points and label rasters have in common: they label a stripe of pixels."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode, show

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
    losses, notes : of reading the file
    """

    path: str
    files: tuple[Path, ...]
    has_polygons: bool
    in_scene: dict[object, int]
    losses: tuple[Skipped, ...]
    notes: tuple[str, ...]

    def stripe(self, rows: slice) -> Labelled: ...


class Retyped:
    """Labels as a model has them, where one side has the text "7" and the other the number 7."""

    def __init__(self, source: LabelSource, classes: Labels) -> None:
        self._source, self._classes = source, classes
        self.path, self.files, self.has_polygons = source.path, source.files, source.has_polygons
        self.losses, self.notes = source.losses, source.notes
        self.in_scene = {self._typed(label): count for label, count in source.in_scene.items()}

    def stripe(self, rows: slice) -> Labelled:
        stripe = self._source.stripe(rows)
        if not stripe.positions.size:
            return stripe
        labels, order = encode(np.array([self._typed(label) for label in stripe.labels.tolist()]))
        return stripe._replace(labels=labels, codes=order[stripe.codes])

    def _typed(self, label: object) -> object:
        if isinstance(label, str) == isinstance(self._classes[0], str):
            return label
        if isinstance(label, str) and _is_number(label):
            return int(label)
        if not isinstance(label, str) and any(map(_is_number, self._classes)):
            return str(label)
        raise ValueError(
            f"{self.path} has labels such as {show(label)}, but the model's classes are such as "
            f"{show(self._classes[0])}. Give labels of that kind, or another field with --label."
        )


def whole_numbers(labels: Labels) -> Labels:
    """Class ids as integers, even where a file can only store them as floating point."""
    if labels.dtype.kind == "f" and (labels % 1 == 0).all() and (np.abs(labels) < 2**63).all():
        return labels.astype(np.int64)
    return labels


def _is_number(text: str) -> bool:
    return text.removeprefix("-").isdecimal()
