"""A map set against reference data, with estimates of accuracy and area from the sample's design.

The estimators are those of Stehman (2014), which hold for any strata. Where the strata are the
map's own classes, they are those of Olofsson and others (2014). A unit of the sample is a point,
or a polygon with all of its pixels, and variances are those of the units' totals.
"""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import PurePath
from statistics import NormalDist
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.wording import listing, percent
from bayesproj.scenes.assessment.class_map import ClassMap, cross_table, on_one_grid
from bayesproj.scenes.assessment.sampling import FIELD, WEIGHT_FIELD, design_weights
from bayesproj.statistics.dataset import Skipped
from bayesproj.validation.confusion import Estimate, score_interval

_ALPHA = 0.05  # the share of samples whose interval may miss


class StratifiedSample:
    """A sample, cut into cells: the pixels of one unit that share a stratum and a mapped class.

    Parameters
    ----------
    overlap : (strata, classes) the share of the map in each stratum and mapped class
    units, strata, mapped, truth : each cell's unit, stratum, mapped class and reference class
    sizes : how much ground each cell stands for, relative to the others of its stratum
    """

    def __init__(
        self,
        overlap: Floats,
        units: Indices,
        strata: Indices,
        mapped: Indices,
        truth: Indices,
        sizes: Floats,
        has_polygons: bool,
    ) -> None:
        self._units, self._strata, self._mapped, self._truth = units, strata, mapped, truth
        self._overlap, self._shares = overlap, overlap.sum(axis=1)
        self._within = sizes / self._by_stratum(sizes)[self._strata]
        #: The share of the map that each cell stands for.
        self._weights = self._shares[self._strata] * self._within
        squares = self._by_stratum(self._within**2)
        self._sampled = squares > 0
        #: How many units of equal size each stratum's are worth (Kish's effective sample size).
        self._effective = 1 / np.where(self._sampled, squares, 1)
        #: Polygons are few and unequal, so margins allow for one more mistake in the largest.
        self._allowance = has_polygons * np.bincount(self._units, self._weights).max() ** 2
        #: The share of the map, by mapped class, that lies in strata without a unit.
        self.unsampled: Floats = overlap[~self._sampled].sum(axis=0)

    def matrix(self, sizes: Floats | None = None) -> Floats:
        """The map's share, or other `sizes`, by mapped class (row) and reference class (column)."""
        matrix = np.zeros((self._overlap.shape[1],) * 2)
        np.add.at(matrix, (self._mapped, self._truth), self._weights if sizes is None else sizes)
        return matrix

    def accuracy(self) -> Estimate:
        return self._correct_among(np.ones(len(self._units), bool), self._shares)

    def users_accuracy(self, code: int) -> Estimate | None:
        own = self._mapped == code
        return self._correct_among(own, self._overlap[:, code]) if own.any() else None

    def producers_accuracy(self, code: int) -> Estimate | None:
        own = self._truth == code
        return self._correct_among(own, self._shares) if own.any() else None

    def share(self, code: int) -> tuple[float, float]:
        """A class's true share of the map, and half the width of its 95% interval.

        The papers' margin is zero where the sample holds no mistake. This one always allows for
        as much of a stratum as its units could all have missed. A stratum without units counts
        as rightly mapped, and all of it is added to the margin.
        """
        truly, mapped = self._truth == code, self._mapped == code
        deviation = (self._variance(truly * 1.0) + self._allowance) ** 0.5
        unseen = self._sampled * self._shares * (1 - _ALPHA ** (1 / self._effective))
        inside, outside = self._overlap[:, code], self._shares - self._overlap[:, code]
        margin = max(
            NormalDist().inv_cdf(1 - _ALPHA / 2) * deviation,
            np.minimum(unseen, inside).max() - self._weights @ (mapped & ~truly),
            np.minimum(unseen, outside).max() - self._weights @ (truly & ~mapped),
        )
        estimate = self._weights @ truly + self.unsampled[code]
        return float(estimate), float(margin + self.unsampled.sum())

    def _correct_among(self, among: Mask, room: Floats) -> Estimate:
        """The ratio estimator, with Wilson's interval.

        `room` is the share of the map, by stratum, in which a mistake could have gone unseen.
        """
        correct, total = among & (self._mapped == self._truth), self._weights @ among
        ratio = min(float(self._weights @ correct / total), 1.0)
        variance = self._variance(correct - ratio * among) / total**2
        heaviest = np.minimum(self._shares / self._effective, room)[self._sampled].max()
        return score_interval(ratio, float(variance), float(total / heaviest))

    def _variance(self, values: Floats) -> float:
        """The variance of the area-weighted mean of the cells' values.

        Residuals are scaled up for each cell's leverage on its stratum's mean, as by Bell and
        McCaffrey (2002). For points, that is the usual factor n / (n − 1).
        """
        centred = values - self._by_stratum(self._within * values)[self._strata]
        centred /= np.sqrt(np.where(self._within < 1, 1 - self._within, 1))
        totals = np.bincount(self._units, self._weights * centred)
        return float(totals @ totals)

    def _by_stratum(self, values: Floats) -> Floats:
        return np.bincount(self._strata, values, len(self._shares)).astype(np.float64)


@dataclass(frozen=True)
class Area:
    """A class's area as mapped and as estimated. A margin is half the 95% interval.

    Attributes
    ----------
    mapped_ha, estimated_ha, margin_ha : in hectares; None without a CRS
    mapped_share, estimated_share, margin_share : as shares of the area that has a class in the map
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
    design : a sentence on the sampling design that the estimates assume
    skipped, notes : what was left out, and what else there is to know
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
    design: str
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]


def assess(
    map: Any,
    reference: Any,
    label: str | None = FIELD,
    *,
    layer: str | None = None,
    strata: Any = None,
) -> Assessment:
    """Estimate a map's accuracy, and the true area of each class, from reference labels.

    The estimates hold if the reference was placed at random, over the whole map or within each
    stratum, and was not trained on.

    Parameters
    ----------
    map : a raster of class ids, from any program, or an array of them
    reference : a file of points or polygons, or a GeoDataFrame. A polygon is one observation.
    label, layer : the field that holds the true classes, as ids or as the map's names; its layer.
        For a map of change, two fields may hold them, as in "class_2010,class_2020".
    strata : the map from whose classes the reference was drawn, on any grid, if it is another

    Returns
    -------
    Assessment

    References
    ----------
    P. Olofsson, G. M. Foody, M. Herold, S. V. Stehman, C. E. Woodcock and M. A. Wulder (2014),
    "Good practices for estimating area and assessing accuracy of land change", Remote Sensing of
    Environment 148, 42–57.

    S. V. Stehman (2014), "Estimating area and map accuracy for stratified random sampling when
    the strata are different from the map classes", International Journal of Remote Sensing 35,
    4923–4939.
    """
    from bayesproj.scenes.assessment import reference as shapes  # these two load shapely
    from bayesproj.scenes.labels.shapes import place_shapes

    classes = zones = ClassMap(map)
    n_blank = classes.grid.height * classes.grid.width - classes.pixels.sum()
    overlap = np.diag(classes.areas)
    if strata is not None:
        classes, zones = on_one_grid(classes, ClassMap(strata))
        overlap = cross_table(classes, zones)[1, :-1].T  # its last stratum is the ground in none
    vectors = shapes.read_reference(reference, label, layer)
    labels, truth = shapes.match_labels(classes, vectors)
    (placed,) = place_shapes(vectors, [classes.grid], join_points=False)
    cells = shapes.count_cells(placed, classes, zones)
    if not (kept := (cells[1] < len(classes.ids)) & (cells[2] < len(zones.ids))).any():
        raise ValueError(f"no shape of {placed.path} holds a pixel that has a class in the map.")
    groups, mapped, stratum, pixels = cells[:, kept]
    own, m, total = placed.ids[groups], len(labels), float(overlap.sum())
    weights = None if placed.has_polygons else design_weights(vectors.fields)
    overlap = np.pad(overlap / total, ((0, 0), (0, m - len(classes.ids))))
    sizes = pixels if weights is None else weights[own]
    sample = StratifiedSample(
        overlap, groups, stratum, mapped, truth[own], sizes, placed.has_polygons
    )

    def area(code: int) -> Area:
        shares = float(overlap[:, code].sum()), *sample.share(code)
        hectares: Any = [each * total if classes.ground.in_hectares else None for each in shares]
        return Area(*[*hectares, *shares])

    skipped = [Skipped(int(n_blank), "pixel", "no class in the map"), *placed.skipped]
    skipped.append(Skipped(int(cells[3, ~kept].sum()), "reference pixel", "no class or no stratum"))
    notes = classes.ground.notes + placed.notes + shapes.note_numbers(vectors, labels, truth)
    return Assessment(
        tuple(labels),
        sample.accuracy(),
        {name: sample.users_accuracy(code) for code, name in enumerate(labels)},
        {name: sample.producers_accuracy(code) for code, name in enumerate(labels)},
        {name: area(code) for code, name in enumerate(labels)},
        sample.matrix(),
        sample.matrix(pixels).astype(np.intp),
        len(np.unique(groups)),
        "polygon" if placed.has_polygons else "point",
        classes.colours(labels),
        _design(None if strata is None else zones.path, weights is not None),
        tuple(each for each in skipped if each.count),
        notes + tuple(_notes(labels, len(classes.ids), sample.unsampled, placed.has_polygons)),
    )


def _design(strata: str | None, weighted: bool) -> str:
    if strata:
        return f"Assumed sampling design: random within each class of {PurePath(strata).name}."
    if weighted:
        return f"Sampling design: that of `bayesproj sample`, from the field {WEIGHT_FIELD!r}."
    return (
        "Assumed sampling design: random over this map, or within each of its classes. If the "
        "reference was drawn from the classes of another map, name that with --strata."
    )


def _notes(labels: list[Any], n_mapped: int, unsampled: Floats, polygons: bool) -> Iterator[str]:
    if unsampled.any():
        yield (
            f"No reference lies in the strata of {percent(unsampled.sum())} of the map, where it "
            f"has {listing([labels[at] for at in np.flatnonzero(unsampled)])}. Accuracies leave "
            "that area out, and every margin includes all of it. If it is fill, give --nodata."
        )
    if labels[n_mapped:]:
        yield f"The reference has classes that the map lacks: {listing(labels[n_mapped:])}."
    if polygons:
        yield (
            "Each polygon counts as one observation. Polygons that were drawn where the class is "
            "plain, and not at random, flatter the map: `bayesproj sample` gives random points."
        )
