"""A map set against reference points or polygons."""

import math
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.colours import class_colours
from bayesproj.runtime.quoting import listing
from bayesproj.runtime.wording import counted, percent
from bayesproj.scenes.assessment.class_map import ClassMap
from bayesproj.scenes.assessment.estimation import StratifiedSample
from bayesproj.scenes.assessment.sampling import FIELD
from bayesproj.statistics.dataset import Skipped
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
    from bayesproj.scenes.assessment.reference import read_reference  # it loads shapely

    classes = ClassMap(map)
    strata = classes.strata()
    found = read_reference(classes, strata.ids, reference, label, layer)
    labels, cells = found.labels, (found.units, found.mapped, found.truth)
    m, total = len(labels), float(strata.areas.sum())
    shares = np.pad(strata.areas / total, (0, m - len(strata.ids)))
    sample = StratifiedSample(shares, *cells, found.weights, found.has_polygons)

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
        np.bincount(found.mapped * m + found.truth, found.pixels, m * m)
        .reshape(m, m)
        .astype(np.intp),
        int(found.units.max()) + 1,
        "polygon" if found.has_polygons else "point",
        class_colours(labels, given + [None] * (m - len(given))),
        classes.unclassified(strata) + found.losses,
        classes.ground.notes + found.notes + _notes(labels, sample, found.has_polygons),
    )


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
