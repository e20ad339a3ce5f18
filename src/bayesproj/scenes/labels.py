"""What polygons, points and label rasters have in common: they label a stripe of pixels."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.statistics.dataset import Loss
from bayesproj.statistics.labels import show

NONE = np.empty(0, np.intp)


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
    losses: tuple[Loss, ...]
    notes: tuple[str, ...]

    def stripe(self, rows: slice) -> Labelled: ...


def typed_like(labels: Labels, classes: Labels) -> Labels:
    """Labels as a model has them, where one has the text "7" and the other the number 7."""
    if isinstance(labels[0], str) == isinstance(classes[0], str):
        return labels
    if isinstance(classes[0], str):
        if any(map(_is_number, classes)):
            return np.array([str(label) for label in labels.tolist()], object)
    elif all(map(_is_number, labels)):
        return labels.astype(np.int64)
    raise ValueError(
        f"the labels include {show(labels[0])}, but the model's classes are such as "
        f"{show(classes[0])}. Give labels of the same kind, or another field with --label."
    )


def whole_numbers(labels: Labels) -> Labels:
    """Class ids as integers, even where a file can only store them as floating point."""
    if labels.dtype.kind == "f" and (labels % 1 == 0).all() and (np.abs(labels) < 2**63).all():
        return labels.astype(np.int64)
    return labels


def _is_number(text: str) -> bool:
    return text.removeprefix("-").isdecimal()
