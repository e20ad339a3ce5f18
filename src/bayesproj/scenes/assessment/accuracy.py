"""A map set against reference points or polygons."""

import math
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.runtime.colours import class_colours
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.wording import counted, percent
from bayesproj.scenes.assessment.class_map import ClassMap
from bayesproj.scenes.assessment.estimation import StratifiedSample
from bayesproj.scenes.assessment.sampling import FIELD
from bayesproj.scenes.labels.source import LabelSource
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import as_number, match
from bayesproj.validation.intervals import Estimate


@dataclass(frozen=True)
class Area:
    """A class's area as mapped and as estimated. A margin is half the 95% interval.

    Shares are of the area that has a class in the map. Hectares are None without a CRS.
    """

    mapped_ha: float | None
    estimated_ha: float | None
    margin_ha: float | None
    mapped_share: float
    estimated_share: float
    margin_share: float

    def in_words(self) -> list[str]:
        """The mapped area, the estimate and its margin, to as many places as the margin merits."""
        if not self.margin_ha:
            return [*map(percent, astuple(self)[3:])]
        places = max(1 - math.floor(math.log10(self.margin_ha)), 0)
        return [f"{hectares:,.{places}f} ha" for hectares in astuple(self)[:3]]


@dataclass(frozen=True, eq=False)
class Assessment:
    """What `assess` returns. Each `Estimate` has a `value` and its 95% interval, `low` to `high`.

    Attributes
    ----------
    labels : the classes of the map, by name if it has names; then those only the reference has
    accuracy : the share of the mapped area that is right
    users_accuracy : by label, how much of what is mapped as the class is it; None if unknown
    producers_accuracy : by label, how much of the class is mapped as it; None if unknown
    areas : by label, each an `Area`
    matrix : (m, m), the share of the area in each mapped class (row) and reference class (column)
    counts : (m, m), the reference pixels in each
    n_units, unit : how many points or polygons were used
    colours : of the classes, in the order of `labels`
    losses, notes : what was left out, and what else there is to know
    """

    labels: tuple[Any, ...]
    accuracy: Estimate
    users_accuracy: dict[Any, Estimate | None]
    producers_accuracy: dict[Any, Estimate | None]
    areas: dict[Any, Area]
    matrix: Floats
    counts: Indices
    n_units: int
    unit: str
    colours: tuple[str, ...]
    losses: tuple[Skipped, ...]
    notes: tuple[str, ...]


def assess(
    map: Any, reference: Any, label: str | None = FIELD, *, layer: str | None = None
) -> Assessment:
    """Estimate a map's accuracy, and the true area of each class, from reference labels.

    The estimates hold if the reference was placed at random, over the map or within each of its
    classes as `sample` does it, and was not trained on.

    Parameters
    ----------
    map : a raster of class ids, from any program, or an array of them
    reference : a file of points or polygons, or a GeoDataFrame. A polygon is one observation.
    label, layer : the field that holds the true classes, as ids or as the map's names; its layer

    Returns
    -------
    Assessment

    References
    ----------
    P. Olofsson, G. M. Foody, M. Herold, S. V. Stehman, C. E. Woodcock and M. A. Wulder (2014),
    "Good practices for estimating area and assessing accuracy of land change", Remote Sensing of
    Environment 148, 42–57.
    """
    from bayesproj.scenes.labels.shapes import Shapes
    from bayesproj.scenes.labels.vectors import read_vectors

    classes, vectors = ClassMap(map), read_vectors(reference, label, layer)
    shapes, strata = Shapes(vectors, classes.grid, all_touched=False), classes.strata()
    labels, columns = _united(classes, strata.ids, vectors.labels, vectors.path)
    cells, pixels, lost = _cells(classes, strata.ids, shapes, vectors.labels)
    units, mapped, truth = cells[0], cells[1], columns[cells[2]]
    m, total = len(labels), float(strata.areas.sum())
    shares = np.pad(strata.areas / total, (0, m - len(strata.ids)))
    sample = StratifiedSample(shares, units, mapped, truth, pixels)

    def area(code: int) -> Area:
        parts = float(shares[code]), *sample.share(code)
        hectares = [part * total if classes.ground.in_hectares else None for part in parts]
        figures: list[Any] = [*hectares, *parts]
        return Area(*figures)

    given = [classes.key.colours.get(class_id) for class_id in strata.ids.tolist()]
    return Assessment(
        tuple(labels),
        sample.accuracy(),
        {name: sample.users_accuracy(code) for code, name in enumerate(labels)},
        {name: sample.producers_accuracy(code) for code, name in enumerate(labels)},
        {name: area(code) for code, name in enumerate(labels)},
        sample.matrix(),
        np.bincount(mapped * m + truth, pixels, m * m).reshape(m, m).astype(np.intp),
        int(units.max()) + 1,
        "polygon" if shapes.has_polygons else "point",
        class_colours(labels, given + [None] * (m - len(given))),
        classes.unclassified(strata) + shapes.losses + lost,
        classes.ground.notes + shapes.notes + _notes(labels, sample, shapes.has_polygons),
    )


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
    classes: ClassMap, ids: Labels, shapes: LabelSource, labels: Labels
) -> tuple[Indices, Indices, tuple[Skipped, ...]]:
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
    used, merged[0] = np.unique(merged[0], return_inverse=True)
    losses = [Skipped(off_map, "reference pixel", "no class in the map")]
    losses.append(Skipped(contested, "reference pixel", "claimed by more than one class"))
    if shapes.has_polygons:
        unused = sum(shapes.in_scene.values()) - len(used)
        losses.append(Skipped(unused, "polygon", "no centre of a pixel that has a class"))
    pixels = np.bincount(index.ravel(), np.concatenate(sizes)).astype(np.intp)
    return merged, pixels, tuple(loss for loss in losses if loss.count)


def _notes(labels: list[Any], sample: StratifiedSample, has_polygons: bool) -> tuple[str, ...]:
    notes, mapped = [], sample.shares > 0
    if (unsampled := np.flatnonzero(mapped & ~sample.sampled)).size:
        notes.append(
            f"No reference lies where the map has {listing([labels[at] for at in unsampled])} "
            f"({percent(sample.shares[unsampled].sum())} of it). Accuracies leave that area out, "
            "and every margin includes all of it. If it is fill, name its value with --nodata."
        )
    if absent := [label for label, found in zip(labels, mapped, strict=True) if not found]:
        notes.append(
            f"The reference has {counted(len(absent), 'class')} that the map lacks: "
            f"{listing(absent)}."
        )
    if has_polygons:
        notes.append(
            "Each polygon counts as one observation. Polygons that were drawn where the class is "
            "plain, and not at random, flatter the map: `bayesproj sample` gives random points."
        )
    return tuple(notes)
