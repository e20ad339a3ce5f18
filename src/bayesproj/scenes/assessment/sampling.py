"""Stratified random points from a map, as a file to label."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.files import PathLike, atomic_output
from bayesproj.runtime.wording import counted, listing
from bayesproj.scenes.assessment.class_map import ClassMap
from bayesproj.scenes.labels.pixels import pixel_centres

#: The field to fill in, and the billionths of the map that a point stands for.
FIELD, WEIGHT_FIELD = "class", "weight_ppb"
_FIELDS = ["point", FIELD, "mapped", WEIGHT_FIELD]
#: A rare class needs the first number of points for a usable interval, and gains little from more
#: than the second.
_FEWEST, _AMPLE = 30, 100


@dataclass(frozen=True, eq=False)
class SamplePoints:
    """What `sample` returns: the centres of pixels, in random order.

    Attributes
    ----------
    x, y, crs : where they lie
    mapped : the map's class at each, by name if it has names
    weights : the share of the mapped area that each stands for
    counts : by class, how many points it got
    notes : what the user should know
    """

    x: Floats
    y: Floats
    crs: Any
    mapped: tuple[Any, ...]
    weights: Floats
    counts: dict[Any, int]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.x)

    def save(self, path: PathLike) -> None:
        """Write a GeoPackage or GeoJSON file, with the empty field "class" to fill in.

        Parameters
        ----------
        path : str or path
            A file of shapes is replaced only if it holds a sample that nobody has labelled.
        """
        import pyogrio
        import shapely

        path = Path(path)
        _check_output(path)
        is_json = path.suffix.lower() == ".geojson"
        if is_json and self.crs is None:
            raise ValueError("GeoJSON needs a map with a CRS. Use .gpkg.")
        values = [
            np.arange(1, len(self) + 1),
            np.full(len(self), None),
            np.array([str(label) for label in self.mapped], object),
            np.ceil(1e9 * self.weights).astype(np.int32),
        ]
        pyogrio.raw.write(
            content := BytesIO(),
            shapely.to_wkb(shapely.points(self.x, self.y)),
            values,
            _FIELDS,
            layer="points",
            geometry_type="Point",
            crs=self.crs.to_wkt() if self.crs else 'LOCAL_CS["Undefined Cartesian SRS"]',
            driver="GeoJSON" if is_json else "GPKG",
            layer_options={"RFC7946": "YES", "COORDINATE_PRECISION": 9} if is_json else None,
        )
        with atomic_output(path) as scratch:
            scratch.write_bytes(content.getvalue())


def sample(map: Any, n: int, *, random_state: int = 0) -> SamplePoints:
    """Draw random points within each class of a map, to label and then to give to `assess`.

    Classes get points in proportion to their areas, but small ones get more, so that their
    accuracy can be told. Within a class, all ground is equally likely.

    Parameters
    ----------
    map : a raster of class ids, from any program, or an array of them
    n : how many points in all
    random_state : fixes the draw

    Returns
    -------
    SamplePoints

    Examples
    --------
    >>> classes = np.repeat([1, 2], [9_900, 100]).reshape(100, 100)
    >>> sample(classes, 200).counts
    {1: 150, 2: 50}
    """
    classes, rng = ClassMap(map), np.random.default_rng(random_state)
    labels, sizes = classes.labels, _allocate(classes.pixels, classes.areas, n)
    positions, codes = _draw(classes, sizes, rng)
    order = rng.permutation(n)
    x, y = pixel_centres(positions[order], classes.grid).T
    few = [labels[at] for at in np.flatnonzero(sizes < np.minimum(classes.pixels, _FEWEST))]
    note = f"With under {_FEWEST} points each, {listing(few)} will have wide intervals."
    return SamplePoints(
        x,
        y if classes.grid.is_placed else -y,  # QGIS hangs such an image below the x axis
        classes.grid.crs,
        tuple(labels[code] for code in codes[order]),
        (classes.areas / classes.areas.sum() / sizes)[codes[order]],
        dict(zip(labels, sizes.tolist(), strict=True)),
        (note,) if few else (),
    )


def design_weights(fields: dict[str, Any]) -> Floats | None:
    """The weights that `sample` wrote, which keep its points fair to a map that was made later."""
    weights = np.array([*fields.get(WEIGHT_FIELD, [])], np.float64)
    known = weights > 0  # points that were added by hand have none
    return np.where(known, weights, np.median(weights[known])) if known.any() else None


def _check_output(path: Path) -> None:
    from bayesproj.scenes.reading.vector_files import open_vectors

    if path.suffix.lower() not in (".gpkg", ".geojson"):
        raise ValueError(f"points are written as .gpkg or .geojson, and {path} is neither.")
    try:
        vectors = open_vectors(path)
    except (OSError, ValueError):  # there is no such file, or no shape in it
        return
    for layer, fields in vectors.layers.items():
        if fields != _FIELDS or any(vectors.read(layer).fields[FIELD]):
            raise ValueError(f"{path} holds labels, or other work. Choose another name.")


def _allocate(pixels: Floats, areas: Floats, n: int) -> Indices:
    """Each class's points: in proportion to area, but at least a few, and at most its pixels."""
    m, available = len(pixels), int(pixels.sum())
    if not (isinstance(n, int | np.integer) and min(2 * m, available) <= n <= available):
        raise ValueError(
            f"can't draw {n} points: the map has {counted(available, 'pixel')} with a class, and "
            f"each of its {counted(m, 'class')} needs at least 2 points."
        )
    least = np.minimum(min(max(n // (2 * m), _FEWEST), _AMPLE, n // m), pixels)
    # The total rises with the points for each unit of area, and bends where a class meets a bound.
    bends = np.sort(np.concatenate([least, pixels]) / np.tile(areas, 2))
    totals = [np.clip(bend * areas, least, pixels).sum() for bend in bends]
    exact = np.clip(np.interp(n, totals, bends) * areas, least, pixels)
    sizes = exact.astype(np.intp)
    sizes[np.argsort(sizes - exact, kind="stable")[: n - sizes.sum()]] += 1
    return np.asarray(sizes)


def _draw(classes: ClassMap, sizes: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """The positions and classes of pixels drawn with probability in proportion to their areas.

    This is weighted reservoir sampling: each pixel gets an exponential key, whose rate is its
    area, and each class keeps the pixels with the smallest keys so far.
    """
    positions, codes, keys = np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)
    limits = np.full(len(sizes), np.inf)
    for rows, stripe in classes.stripes():
        places = np.flatnonzero(stripe < len(sizes))
        own, drawn = stripe[places], rng.exponential(size=len(places))
        if classes.ground.uniform is None:
            drawn /= classes.ground.of(rows)[places]
        low = drawn < limits[own]
        positions = np.append(positions, places[low] + rows.start * classes.grid.width)
        codes, keys = np.append(codes, own[low]), np.append(keys, drawn[low])
        order = np.lexsort((keys, codes))
        ranks = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
        spare = sizes[codes[order]] - ranks
        limits[codes[order[spare == 1]]] = keys[order[spare == 1]]
        kept = order[spare > 0]
        positions, codes, keys = positions[kept], codes[kept], keys[kept]
    return positions, codes
