"""Reference points or polygons, laid on a class map."""

from typing import Any, NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.runtime.quoting import listing
from bayesproj.scenes.assessment.class_map import ClassMap
from bayesproj.scenes.assessment.sampling import WEIGHT_FIELD
from bayesproj.scenes.labels.shapes import Shapes
from bayesproj.scenes.labels.vectors import read_vectors
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import as_number, match


class Reference(NamedTuple):
    """Cells, each with the pixels of one point or polygon that have one class in the map.

    Attributes
    ----------
    labels : the map's classes, then those that only the reference has
    units, mapped, truth : each cell's point or polygon, and its two classes as indices into those
    pixels, weights : its size, and how much of the ground it stands for, up to a factor
    """

    labels: list[Any]
    units: Indices
    mapped: Indices
    truth: Indices
    pixels: Indices
    weights: Floats
    has_polygons: bool
    losses: tuple[Skipped, ...]
    notes: tuple[str, ...]


def read_reference(
    classes: ClassMap, ids: Labels, given: Any, field: str | None, layer: str | None
) -> Reference:
    """`ids` are those of the classes that occur in the map."""
    vectors = read_vectors(given, field, layer)
    shapes = Shapes(vectors, classes.grid, all_touched=False)
    labels, columns = _united(classes, ids, vectors.labels, vectors.path)
    (numbers, mapped, codes), pixels, losses = _cells(classes, ids, shapes, vectors.labels)
    used, units = np.unique(numbers, return_inverse=True)
    weights: Floats = pixels.astype(np.float64)
    if shapes.has_polygons:
        unused = sum(shapes.in_scene.values()) - len(used)
        losses.append(Skipped(unused, "polygon", "no centre of a pixel that has a class"))
    else:
        weights = _design_weights(classes, numbers, given, layer)
    left_out = shapes.losses + tuple(loss for loss in losses if loss.count)
    cells = units, mapped, columns[codes], pixels, weights
    return Reference(labels, *cells, shapes.has_polygons, left_out, shapes.notes)


def _design_weights(classes: ClassMap, positions: Indices, given: Any, layer: str | None) -> Floats:
    """The weights that `sample` wrote, which keep its points fair to a map that was made later."""
    try:
        vectors = read_vectors(given, WEIGHT_FIELD, layer)
    except ValueError:  # the points come from elsewhere
        return np.ones(len(positions))
    found = Shapes(vectors, classes.grid, all_touched=False).stripe(classes.grid.whole.rows)
    weights = found.labels[found.codes].astype(np.float64)
    known, usual = dict(zip(found.positions.tolist(), weights, strict=True)), np.median(weights)
    return np.array([known.get(position, usual) for position in positions.tolist()])


def _united(classes: ClassMap, ids: Labels, given: Labels, path: str) -> tuple[list[Any], Indices]:
    """The map's classes and then any others, and where each reference label lies among them."""
    labels = [classes.name(class_id) for class_id in ids.tolist()]
    names = np.array([str(name) for name in labels])
    by_text = {name.casefold(): at for at, name in enumerate(names.tolist())}
    by_text |= {name: at for at, name in enumerate(names.tolist())}
    by_id: dict[Any, int] = {class_id: at for at, class_id in enumerate(ids.tolist())}
    columns = []
    for label, text in zip(given.tolist(), match(given.astype(str), names), strict=True):
        found = by_text.get(text), by_id.get(as_number(label)), by_text.get(text.casefold())
        column = next((at for at in found if at is not None), len(labels))
        if column == len(labels):
            by_text[text.casefold()] = column
            labels.append(classes.name(label))
        columns.append(column)
    if min(columns) >= len(ids):
        raise ValueError(
            f"{path} has the labels {listing(given.tolist())}, and none is a class of the map, "
            f"which has {listing(labels[: len(ids)])}. Name the field of such labels with --label."
        )
    return labels, np.array(columns)


def _cells(
    classes: ClassMap, ids: Labels, shapes: Shapes, labels: Labels
) -> tuple[Indices, Indices, list[Skipped]]:
    """The distinct (unit, stratum, reference label) as columns, their pixels, and the losses."""
    cells, sizes, off_map, contested = [], [], 0, 0
    for stripe in classes.stripes():
        found = shapes.stripe(stripe.rows)
        places = found.positions - stripe.rows.start * classes.grid.width
        kept = stripe.classified[places]
        units = found.positions if found.polygons is None else found.polygons
        truth = np.searchsorted(labels, found.labels)[found.codes]
        keys = units[kept], np.searchsorted(ids, stripe.ids[places[kept]]), truth[kept]
        shape = int(units.max(initial=0)) + 1, len(ids), len(labels)
        distinct, counts = np.unique(np.ravel_multi_index(keys, shape), return_counts=True)
        cells.append(np.unravel_index(distinct, shape))
        sizes.append(counts)
        off_map, contested = off_map + int(np.count_nonzero(~kept)), contested + found.contested
    merged, index = np.unique(np.hstack(cells), axis=1, return_inverse=True)
    if not merged.size:
        raise ValueError(f"no shape of {shapes.path} holds a pixel that has a class in the map.")
    losses = [Skipped(off_map, "reference pixel", "no class in the map")]
    losses.append(Skipped(contested, "reference pixel", "claimed by more than one class"))
    pixels = np.bincount(index.ravel(), np.concatenate(sizes)).astype(np.intp)
    return merged, pixels, losses
