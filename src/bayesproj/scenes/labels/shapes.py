"""Labels from polygons, lines or points: read, reprojected, repaired and burnt into pixels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Labels
from bayesproj.runtime.colours import parse_colour
from bayesproj.runtime.limits import check_class_count
from bayesproj.runtime.wording import counted
from bayesproj.scenes.labels.pixels import stripe_rows
from bayesproj.scenes.labels.placed import CONTESTED, PlacedLabels, Runs
from bayesproj.scenes.reading import outlines, vector_files
from bayesproj.scenes.reading.grid import Grid, Window, no_overlap
from bayesproj.scenes.reading.vector_files import Geometries, VectorLayer, VectorSource
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode_classes

_FOLDER = "folder"
_COLOUR_FIELDS = ("colour", "color", "rgb", "hex", "fill")


class Vectors(NamedTuple):
    """The shapes that have a label.

    Attributes
    ----------
    label, y : the field that holds the classes, and each shape's class
    ids : each shape's feature id, or its row number if it has none
    fields : the values of its other fields
    colours : of the classes that a field gives one, by label
    """

    path: str
    files: tuple[Path, ...]
    shapes: Geometries
    label: str
    y: Labels
    crs: Any
    ids: NDArray[Any]
    fields: dict[str, NDArray[Any]]
    colours: dict[Any, str]
    skipped: tuple[Skipped, ...]


def read_vectors(given: Any, field: str | None, layer: str | None) -> Vectors:
    """Read a file or a GeoDataFrame. Shapes without a geometry or a class are counted."""
    vectors = vector_files.open_vectors(given)
    layers, field = _locate(vectors, field, layer)
    shapes, ids, fields, crs = _joined(vectors, layers, field)
    no_shape = shapely.is_missing(shapes) | shapely.is_empty(shapes)
    cells = fields[field].tolist()
    no_label = np.array(
        [not np.ndim(one) and (one in (None, "") or one != one) for one in cells], bool
    )
    kept = ~(no_shape | no_label)
    if not kept.any():
        raise ValueError(f"no shape in {vectors.path} has a value in the field {field!r}.")
    fields = {name: values[kept] for name, values in fields.items()}
    values = fields.pop(field)
    plain = values.dtype.kind != "O" or isinstance(values[0], str)
    labels, codes = encode_classes(values if plain else np.array(values.tolist()))
    check_class_count(len(labels))
    is_float = labels.dtype.kind == "f" and (np.abs(labels) < 2**63).all()
    y = (labels.astype(np.int64) if is_float else labels)[codes]  # some formats have no integers
    causes = {"no geometry": no_shape, f"no value in the field {field!r}": no_label & ~no_shape}
    skipped = [Skipped(int(own.sum()), "shape", why) for why, own in causes.items() if own.any()]
    columns = shapes[kept], field, y, crs, ids[kept], fields
    return Vectors(vectors.path, vectors.files, *columns, _colours(y, fields), tuple(skipped))


def _locate(vectors: VectorSource, field: str | None, layer: str | None) -> tuple[list[str], str]:
    """The layers and the field to read. pyogrio would take any layer, and drop a misspelt field.

    GDAL makes a layer of each folder of a KML file, and these are read together.
    """
    path, fields = vectors.path, vectors.layers
    if layer is not None:
        if layer not in fields:
            raise ValueError(f"{path} has no layer {layer!r}. Its layers: {', '.join(fields)}.")
        fields = {layer: fields[layer]}
    if vectors.has_folders and len(fields) > 1:
        fields, field = {name: [*own, _FOLDER] for name, own in fields.items()}, field or _FOLDER
    known = list(dict.fromkeys(name for found in fields.values() for name in found))
    if field is None and len(known) == 1:
        field = known[0]
    if field not in known:  # as with a table's columns, case matters only where it must
        alike = [name for name in known if field and name.casefold() == field.casefold()]
        field = alike[0] if len(alike) == 1 else field
    if field is None or field not in known:
        problem = "needs a field of classes" if field is None else f"has no field {field!r}"
        raise ValueError(
            f"{path} {problem}. Its fields: {', '.join(known) or 'none'}. Name one with --label."
        )
    holders = [name for name, found in fields.items() if field in found]
    if len(holders) > 1 and not vectors.has_folders:
        raise ValueError(
            f"several layers of {path} have the field {field!r}: {', '.join(holders)}. "
            "Name one with --layer."
        )
    return holders, field


def _joined(vectors: VectorSource, layers: list[str], field: str) -> VectorLayer:
    """The layers end to end, with the fields that all have. Row numbers replace their ids."""
    parts = [vectors.read(layer) for layer in layers]
    for layer, part in zip(layers, parts, strict=True):
        part.fields.setdefault(field, np.full(len(part.shapes), layer, object))
    if len(parts) == 1:
        return parts[0]
    shapes = np.concatenate([part.shapes for part in parts])
    shared = [name for name in parts[0].fields if all(name in part.fields for part in parts)]
    fields = {name: np.concatenate([part.fields[name] for part in parts]) for name in shared}
    return VectorLayer(shapes, np.arange(1, len(shapes) + 1), fields, parts[0].crs)


def _colours(labels: Labels, fields: dict[str, NDArray[Any]]) -> dict[Any, str]:
    colours: dict[Any, str] = {}
    for name in (name for name in fields if name.lower() in _COLOUR_FIELDS):
        for label, text in dict.fromkeys(zip(labels.tolist(), map(str, fields[name]), strict=True)):
            with suppress(ValueError):
                colours.setdefault(label, parse_colour(text))
    return colours


def place_shapes(
    vectors: Vectors, grids: Sequence[Grid], all_touched: bool = False, join_points: bool = True
) -> list[PlacedLabels]:
    """The shapes on each grid. Each part of a multipolygon is a polygon of its own.

    With `join_points`, points of one class in touching pixels are one group. The first result
    counts the shapes that are skipped on every grid.
    """
    parts, owners = outlines.single_parts(vectors.shapes)
    order = np.argsort(vectors.y[owners], kind="stable")
    parts, y, ids = parts[order], vectors.y[owners[order]], vectors.ids[owners[order]]
    has_polygons = bool(shapely.get_dimensions(parts).any())
    placed, (on_a_grid, has_pixels) = [], np.zeros((2, len(parts)), bool)
    for grid in grids:
        shapes, notes = outlines.in_pixels(parts, vectors.crs, grid, vectors.path)
        own = np.flatnonzero(outlines.on_grid(shapes, grid))
        shapes, n_invalid = outlines.repaired(shapes[own])
        notes += (f"Repaired {counted(n_invalid, 'invalid polygon')}.",) * (n_invalid > 0)
        burnt = _burnt(shapes, y[own], grid, all_touched)
        runs = Runs.joined(burnt) if has_polygons else _hit(shapes, y[own], grid)
        about = y[own], ids[own], has_polygons, vectors.label, vectors.colours, (), notes
        labels = PlacedLabels(vectors.path, vectors.files, grid, runs, *about)
        labels = labels.without(lambda _, groups: groups < 0, CONTESTED)
        runs = labels.runs
        on_a_grid[own], has_pixels[own[runs.groups]] = True, True
        if join_points and not has_polygons:
            runs = runs._replace(groups=runs.groups[runs.patches(y[own][runs.groups], grid.width)])
        placed.append(replace(labels, runs=runs))
    if not on_a_grid.any():
        raise no_overlap(vectors.path, shapely.total_bounds(vectors.shapes), vectors.crs, grids[0])
    unit = "polygon" if has_polygons else "point"
    causes = {"outside the scene": ~on_a_grid, "no pixel of its own": on_a_grid & ~has_pixels}
    skipped = [
        Skipped(count, unit, cause, label)
        for cause, lost in causes.items()
        for label, count in Counter(y[lost].tolist()).items()
    ]
    placed[0] = replace(placed[0], skipped=(*vectors.skipped, *skipped, *placed[0].skipped))
    return placed


def _burnt(shapes: Geometries, y: Labels, grid: Grid, all_touched: bool) -> Iterator[Runs]:
    """The pixels in shapes that are sorted by class. A group is a shape, or -1 if contested."""
    west, north, east, south = shapely.bounds(shapes).T
    numbered = [(outlines.outline(shape), at + 1) for at, shape in enumerate(shapes)]
    for rows in stripe_rows(grid):
        if not (near := np.flatnonzero((south >= rows.start) & (north <= rows.stop))).size:
            continue
        left, right = max(int(west[near].min()) - 1, 0), min(int(east[near].max()) + 2, grid.width)
        # The last shape burnt wins, so the two orders give a pixel's highest and lowest class.
        window, own = Window(rows, slice(left, right)), [numbered[at] for at in near]
        last, first = (outlines.burn(order, window, all_touched) for order in (own, own[::-1]))
        down, across = np.nonzero(last)
        last, first = last[down, across] - 1, first[down, across] - 1
        overlaps = np.flatnonzero(last != first)
        last[overlaps[y[last[overlaps]] != y[first[overlaps]]]] = -1
        yield Runs.of((down + rows.start) * grid.width + across + left, last, grid.width)


def _hit(points: Geometries, y: Labels, grid: Grid) -> Runs:
    """The pixels that hold points. A pixel's group is its first point, or -1 if contested."""
    across, down = np.floor(shapely.get_coordinates(points)).astype(np.intp).T
    positions, first, pixel = np.unique(down * grid.width + across, True, True)
    first[pixel[y != y[first][pixel]]] = -1
    return Runs.of(positions, first, grid.width)
