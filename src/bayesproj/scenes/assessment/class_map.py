"""Any raster of class ids, read in stripes: its classes, their names and their areas."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from rasterio import warp
from rasterio._err import CPLE_BaseError

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.colours import class_colours
from bayesproj.runtime.limits import MAX_CLASSES
from bayesproj.scenes.labels.pixels import pixels_at, stripe_rows
from bayesproj.scenes.mapping.legend import MapKey, read_key
from bayesproj.scenes.reading.grid import SAME_PLACE, Grid, Window, footprint, window_around
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.reader import reading
from bayesproj.statistics.labels import encode

_HECTARE = 10_000
_LATTICE_SIDE = 129  # measured rows and columns; interpolation errs by 0.01% on the whole globe
#: A projection that distorts areas less, as UTM does, keeps its own areas, which a GIS shows too.
_TOLERATED_DISTORTION = 0.01


class PixelAreas:
    """Areas on the ellipsoid, where those of a grid's own plane would be wrong.

    Attributes
    ----------
    uniform : the area of every pixel, if all have the same. It is 1 if the unit is not known.
    in_hectares : whether the unit is known
    notes : what the user should know of the areas
    """

    def __init__(self, grid: Grid) -> None:
        self.in_hectares = bool(grid.crs and grid.is_placed)
        self.uniform: float | None = 1.0
        self.notes: tuple[str, ...] = ("The map has no CRS, so areas are shares, not hectares.",)
        if not self.in_hectares:
            return
        planar = abs(grid.transform.determinant) * grid.crs.units_factor[1] ** 2 / _HECTARE
        self.uniform, self.notes = planar, ()
        self._rows, columns = (
            np.linspace(0, side - 1, min(side, _LATTICE_SIDE)) for side in grid.whole.shape
        )
        try:
            measured = _on_ellipsoid(grid, *np.meshgrid(columns, self._rows))
        except CPLE_BaseError as error:
            if grid.crs.is_geographic:
                raise ValueError(f"can't find the area of the map's pixels: {error}") from None
            self.notes = ("The map reaches beyond the globe, so its areas are those of its plane.",)
            return
        if np.abs(measured / planar - 1).max() > _TOLERATED_DISTORTION:
            self.uniform = None
            self._across = np.array([np.interp(range(grid.width), columns, at) for at in measured])

    def of(self, rows: slice) -> Floats:
        """The area of each pixel in some whole rows, flat, where it is not uniform."""
        places = np.interp(range(rows.start, rows.stop), self._rows, range(len(self._rows)))
        above, below = (self._across[end(places).astype(int)] for end in (np.floor, np.ceil))
        return np.asarray(above + (places % 1)[:, None] * (below - above)).ravel()

    def totals(
        self, codes: Indices, n_codes: int, rows: slice, among: Mask | slice = slice(None)
    ) -> Floats:
        """The pixels, then the areas, of the codes of the pixels `among` some whole rows."""
        counts = np.bincount(codes, minlength=n_codes)
        if self.uniform:
            return np.array([counts, counts * self.uniform])
        return np.array([counts, np.bincount(codes, self.of(rows)[among], n_codes)])


def _on_ellipsoid(grid: Grid, columns: Floats, rows: Floats) -> Floats:
    """Each pixel's area, as half the cross product of its diagonals in geocentric space."""

    def corner(across: int, down: int) -> Any:
        x, y = grid.to_ground(np.stack([columns.ravel() + across, rows.ravel() + down], axis=1)).T
        if grid.crs.is_geographic:  # a global grid's last row may overhang the pole
            pole = np.pi / 2 / grid.crs.units_factor[1]
            y = y.clip(-pole, pole)
        return np.transpose(warp.transform(grid.crs, "EPSG:4978", x, y, np.zeros(len(x))))

    normals = np.cross(corner(1, 1) - corner(0, 0), corner(0, 1) - corner(1, 0))
    return np.asarray(np.linalg.norm(normals, axis=1).reshape(rows.shape) / (2 * _HECTARE))


class ClassMap:
    """A map to assess, sample or compare. Nodata and rejected pixels have no class.

    Attributes
    ----------
    ids, labels : the classes that occur, by id and, if the map has names, by name
    pixels, areas : the size of each class
    """

    def __init__(self, source: Any) -> None:
        key = None
        if getattr(source, "dtype", np.dtype(int)).kind in "UO":
            source, key = _numbered(source)
        is_plane = isinstance(source, np.ndarray) and source.ndim == 2
        self.scene = scene = open_scene(source[:, :, None] if is_plane else source)
        self.path = scene.sources[0].path
        self.grid = scene.grid
        self.ground = PixelAreas(scene.grid)
        if len(scene.bands) != 1:
            raise ValueError(
                f"{self.path} has {len(scene.bands)} bands, but a class map has one, which holds "
                "a class id for each pixel."
            )
        self.key = key or read_key(scene)
        sizes: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(2))
        for rows, values, classified in self._read():
            ids, codes = encode(values[classified])
            if (ids % 1).any() or max(len(ids), len(sizes)) > MAX_CLASSES:
                raise ValueError(
                    f"{self.path} holds measurements, but a class map holds whole numbers, and at "
                    f"most {MAX_CLASSES:,} different ones."
                )
            totals = self.ground.totals(codes, len(ids), rows, classified)
            for class_id, size in zip(ids.tolist(), totals.T, strict=True):
                sizes[int(class_id)] += size
        if not sizes:
            raise ValueError(f"no pixel of {self.path} has a class: all are nodata.")
        self.ids = sorted(sizes)
        self.labels: list[Any] = [self.key.names.get(each, each) for each in self.ids]
        self.pixels, self.areas = np.transpose([sizes[each] for each in self.ids])

    def colours(self, labels: list[Any]) -> tuple[str, ...]:
        """The colour of each of some classes: the map's own, if it has one."""
        own = dict(zip(self.labels, map(self.key.colours.get, self.ids), strict=True))
        return class_colours(labels, [*map(own.get, labels)])

    def stripes(self) -> Iterator[tuple[slice, Indices]]:
        """Each stripe's rows, and its pixels' indices into `labels`; one more stands for none."""
        for rows, values, classified in self._read():
            yield rows, self._codes(values, classified)

    def codes_at(self, positions: Indices) -> Indices:
        """The same indices, for some pixels in reading order."""
        with reading(self.scene) as reader:
            values, lost = pixels_at(reader, positions)
        return self._codes(values[:, 0], (lost == 0) & (values[:, 0] != self.key.rejected))

    def on(self, grid: Grid) -> Self:
        """This map, read at the centres of another grid's pixels."""
        if self.scene.outlines and grid.key != self.grid.key:
            raise ValueError("with two grids, give a region or polygons for the first map only.")
        other = copy(self)
        other.scene, other.grid, other.ground = self.scene.on_grid(grid), grid, PixelAreas(grid)
        return other

    def _codes(self, values: NDArray[Any], classified: Mask) -> Indices:
        return np.where(classified, np.searchsorted(self.ids, values), len(self.ids))

    def _read(self) -> Iterator[tuple[slice, NDArray[Any], Mask]]:
        with reading(self.scene) as reader:
            for rows in stripe_rows(self.grid):
                values, lost = reader.read(Window(rows, self.grid.whole.columns))
                ids = values.ravel()
                yield rows, ids, (ids != self.key.rejected) & (lost is None or lost.ravel() == 0)


def on_one_grid(first: ClassMap, second: ClassMap) -> tuple[ClassMap, ClassMap]:
    """Both maps over the extent of the first, on its pixels unless the second's are as small."""
    grid, other = first.grid, second.on(first.grid)  # this refuses maps that don't overlap
    extent = footprint(grid, second.grid)
    as_fine = (np.ptp(extent, axis=0) > np.array([grid.width, grid.height]) - SAME_PLACE).all()
    if first.scene.outlines or not (as_fine and grid.is_placed):
        return first, other
    grid = second.grid.part(window_around(extent))
    return first.on(grid), second.on(grid)


def paired_stripes(first: ClassMap, second: ClassMap) -> Iterator[tuple[slice, Indices]]:
    """For maps on one grid, each pixel's flat index into their `cross_table`."""
    for (rows, ours), (_, theirs) in zip(first.stripes(), second.stripes(), strict=True):
        yield rows, ours * (len(second.ids) + 1) + theirs


def cross_table(first: ClassMap, second: ClassMap) -> Floats:
    """The pixels, then the areas, of each pair of classes. The last row and column are for none."""
    m, n = len(first.ids) + 1, len(second.ids) + 1
    parts = (
        first.ground.totals(pairs, m * n, rows) for rows, pairs in paired_stripes(first, second)
    )
    return np.reshape(sum(parts), (2, m, n))


def transition_name(before: Any, after: Any) -> str:
    """The name of a class in a map of change."""
    return f"{before} to {after}"


def _numbered(labels: Any) -> tuple[Any, MapKey]:
    """An array of text, as `predict` gives it, as ids and their names. Empty text is no class."""
    values = np.ma.filled(labels if isinstance(labels, np.ndarray) else labels.to_numpy(), "")
    names, codes = encode(values.ravel())
    ids = np.where(values == "", np.nan, codes.reshape(values.shape).astype(np.float32) + 1)
    if not isinstance(labels, np.ndarray):
        ids = labels.copy(data=ids).assign_attrs(_FillValue=np.nan)
    return ids, MapKey(dict(enumerate(names.tolist(), 1)), {})
