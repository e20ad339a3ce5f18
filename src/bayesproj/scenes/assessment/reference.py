"""Reference points or polygons, laid on a class map."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.runtime.quoting import listing
from bayesproj.scenes.assessment.class_map import ClassMap
from bayesproj.scenes.assessment.sampling import MAPPED_FIELD, WEIGHT_FIELD
from bayesproj.scenes.labels.shapes import Shapes
from bayesproj.scenes.labels.vectors import Vectors, read_vectors
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import as_number, match

_SLIPS = 0.1  # of the shapes; beyond that, two fields do not say the same thing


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
    # Where its other fields disagree with the classes, that is the map's mistake and no slip.
    vectors = read_vectors(given, field, layer)._replace(notes=())
    shapes = Shapes(vectors, classes.grid, all_touched=False)
    labels, columns = _united(classes, ids, vectors.labels, vectors.path)
    notes = shapes.notes + _numbers_as_names(vectors, labels, columns)
    (numbers, mapped, codes), pixels, losses = _cells(classes, ids, shapes, vectors.labels)
    used, units = np.unique(numbers, return_inverse=True)
    weights: Floats = pixels.astype(np.float64)
    if shapes.has_polygons:
        unused = sum(shapes.in_scene.values()) - len(used)
        losses.append(Skipped(unused, "polygon", "no centre of a pixel that has a class"))
    elif WEIGHT_FIELD in vectors.fields:
        weights = _design_weights(vectors, shapes.ids(numbers, numbers))
    left_out = shapes.losses + tuple(loss for loss in losses if loss.count)
    cells = units, mapped, columns[codes], pixels, weights
    return Reference(labels, *cells, shapes.has_polygons, left_out, notes)


def _design_weights(vectors: Vectors, ids: Indices) -> Floats:
    """The weights that `sample` wrote, which keep its points fair to a map that was made later."""
    given = dict(zip(vectors.ids.tolist(), vectors.fields[WEIGHT_FIELD].tolist(), strict=True))
    weights = np.array([given[each] for each in ids.tolist()], np.float64)
    known = weights > 0  # points that were added by hand have none
    return np.where(known, weights, np.median(weights[known]) if known.any() else 1)


def _numbers_as_names(vectors: Vectors, labels: list[Any], columns: Indices) -> tuple[str, ...]:
    """A map numbers named classes in its own way, and a reference's numbers may mean others."""
    taken = dict(zip(vectors.labels.tolist(), (labels[at] for at in columns), strict=True))
    key = ", ".join(
        f"{given} = {name}"
        for given, name in taken.items()
        if as_number(given) is not None and as_number(name) is None
    )
    if not key:
        return ()
    names = [str(name).casefold() for name in labels]
    for field, values in vectors.fields.items():
        # Where a field of the map's names goes with the numbers, it shows what they mean.
        pairs = Counter(zip(vectors.codes, (str(each).casefold() for each in values), strict=True))
        meant = {code: name for (code, name), _ in pairs.most_common()[::-1] if name in names}
        stray = len(values) - sum(pairs[pair] for pair in meant.items())
        other = sum(
            pairs[code, name] for code, name in meant.items() if name != names[columns[code]]
        )
        if stray <= _SLIPS * len(values) < other and field != MAPPED_FIELD:
            raise ValueError(
                f"in the map, {key}, but the field {field!r} of {vectors.path} gives those "
                f"numbers other classes. Match the classes by name, with --label {field}."
            )
    return (f"The reference's numbers were taken as the map's ids: {key}.",)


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
