"""Labels on a scene's grid, whether they came from polygons, points or a label raster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.runtime.threads import slices
from bayesproj.scenes.reading.grid import Grid
from bayesproj.statistics.dataset import Skipped

#: Why a shape is skipped if it misses the scene.
OUTSIDE = "outside the scene"

_STRIPE_PIXELS = 2**21


class Stripe(NamedTuple):
    """The labelled pixels in some whole rows of a scene, in reading order.

    Attributes
    ----------
    positions : each pixel's row × the scene's width + its column
    groups : the number of the polygon or patch that each pixel lies in
    contested : how many pixels were left out because several classes claim them
    """

    positions: Indices = np.empty(0, np.intp)
    groups: Indices = np.empty(0, np.intp)
    contested: int = 0


@dataclass(frozen=True, eq=False)
class PlacedLabels:
    """Groups of pixels, each of one class. A group is a polygon, or a patch of touching pixels.

    Attributes
    ----------
    path, files : what messages call the labels, and the files that they are read from
    stripe : finds the labelled pixels in one of `stripe_rows(grid)`
    y, ids : each group's class, and what its file calls it, such as a feature id
    is_polygon : whether each group is a polygon or a line
    colours : of the classes that the file gives one
    skipped, notes : the shapes that were left out, and what else the user should know
    """

    path: str
    files: tuple[Path, ...]
    stripe: Callable[[slice], Stripe]
    y: Labels
    ids: NDArray[Any]
    is_polygon: Mask
    colours: dict[Any, str] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()


def stripe_rows(grid: Grid) -> list[slice]:
    """The rows of each stripe. Its height is a power of two, so that it ends where tiles do."""
    return list(slices(grid.height, 2 ** max((_STRIPE_PIXELS // grid.width).bit_length() - 1, 0)))


def listed_stripe(pixels: Stripe, width: int, rows: slice) -> Stripe:
    """The part of a list of all labelled pixels that lies in some rows."""
    part = slice(*np.searchsorted(pixels.positions, [rows.start * width, rows.stop * width]))
    return Stripe(pixels.positions[part], pixels.groups[part])


def groups_at(labels: PlacedLabels, grid: Grid, positions: Indices) -> Indices:
    """The group that each of some pixels lies in, or -1."""
    groups, down = np.full(len(positions), -1), positions // grid.width
    for rows in stripe_rows(grid):
        if (own := np.flatnonzero((down >= rows.start) & (down < rows.stop))).size:
            stripe = labels.stripe(rows)
            own = own[np.isin(positions[own], stripe.positions)]
            groups[own] = stripe.groups[np.searchsorted(stripe.positions, positions[own])]
    return groups


def concatenated(stripes: Sequence[Stripe]) -> Stripe:
    if len(stripes) == 1:
        return stripes[0]
    positions, groups, contested = zip(*stripes, strict=True)
    return Stripe(np.concatenate(positions), np.concatenate(groups), sum(contested))


def first_claims(positions: Indices, y: Labels) -> tuple[Indices, Mask]:
    """The first claim on each pixel whose claims agree, and the claims that are contested."""
    _, first, pixel = np.unique(positions, return_index=True, return_inverse=True)
    disputed = np.bincount(pixel, y != y[first][pixel], len(first)) > 0
    return first[~disputed], disputed[pixel]


def combined(parts: Sequence[PlacedLabels]) -> PlacedLabels:
    """The labels of several files as one. A pixel that they give two classes is left out."""
    if len(parts) == 1:
        return parts[0]
    y = common_labels([part.y for part in parts])
    offsets = np.cumsum([0, *(len(part.y) for part in parts[:-1])])

    def stripe(rows: slice) -> Stripe:
        own = zip((part.stripe(rows) for part in parts), offsets, strict=True)
        claims = concatenated([each._replace(groups=each.groups + offset) for each, offset in own])
        kept, contested = first_claims(claims.positions, y[claims.groups])
        n_contested = claims.contested + len(np.unique(claims.positions[contested]))
        return Stripe(claims.positions[kept], claims.groups[kept], n_contested)

    return PlacedLabels(
        ", ".join(part.path for part in parts),
        tuple(file for part in parts for file in part.files),
        stripe,
        y,
        ids_with_files(parts),
        np.concatenate([part.is_polygon for part in parts]),
        {label: colour for part in parts for label, colour in part.colours.items()},
        tuple(each for part in parts for each in part.skipped),
        tuple(note for part in parts for note in part.notes),
    )


def common_labels(parts: Sequence[Labels]) -> Labels:
    """Labels end to end. If some files have numbers and others text, all become text."""
    if len({labels.dtype.kind in "OU" for labels in parts if len(labels)}) > 1:
        parts = [labels.astype(str) for labels in parts]
    return np.concatenate([labels for labels in parts if len(labels)] or parts)


def ids_with_files(parts: Sequence[PlacedLabels]) -> NDArray[Any]:
    """The ids of all groups. With several files, each id says which file it is from."""
    if len({part.path for part in parts}) == 1:
        return np.concatenate([part.ids for part in parts])
    return np.concatenate(
        [np.char.add(part.ids.astype(str), f" of {Path(part.path).name}") for part in parts]
    )


def whole_numbers(labels: Labels) -> Labels:
    """Class ids as integers, even where a file can only store them as floating point."""
    if labels.dtype.kind == "f" and (labels % 1 == 0).all() and (np.abs(labels) < 2**63).all():
        return labels.astype(np.int64)
    return labels
