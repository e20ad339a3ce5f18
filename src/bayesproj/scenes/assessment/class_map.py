"""Any raster of class ids, read in stripes: its classes, their names and their areas."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Floats, Indices, Labels, Mask
from bayesproj.runtime.limits import MAX_CLASSES
from bayesproj.scenes.assessment.ground import PixelAreas
from bayesproj.scenes.assessment.key import MapKey, read_key
from bayesproj.scenes.labels.placed import stripe_rows
from bayesproj.scenes.reading.coordinates import footprint, window_around
from bayesproj.scenes.reading.grid import SAME_PLACE, Grid, Window
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.reader import reading
from bayesproj.scenes.reading.resampling import Resampling
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.labels import encode


class ClassSizes(NamedTuple):
    """The classes that occur in a map: their sorted ids, their pixels and their areas."""

    ids: Labels
    pixels: Indices
    areas: Floats


class ClassMap:
    """A map to assess, sample or compare. Nodata and rejected pixels have no class."""

    def __init__(self, source: Any) -> None:
        key = None
        if getattr(source, "dtype", np.dtype(int)).kind in "UO":
            source, key = _numbered(source)
        if isinstance(source, np.ndarray) and source.ndim == 2:
            source = source[:, :, None]
        self.scene = open_scene(source)
        self.path = self.scene.sources[0].path
        if len(self.scene.bands) != 1:
            raise ValueError(
                f"{self.path} has {len(self.scene.bands)} bands, but a class map has one, which "
                "holds a class id for each pixel."
            )
        self.key = key or read_key(self.scene)
        self.ground = PixelAreas(self.grid)

    @property
    def grid(self) -> Grid:
        return self.scene.grid

    @property
    def labels(self) -> list[Any]:
        """The classes that occur, by name if the map has names."""
        return [self.key.names.get(each, each) for each in self.sizes.ids.tolist()]

    @cached_property
    def sizes(self) -> ClassSizes:
        pixels: Counter[Any] = Counter()
        areas: Counter[Any] = Counter()
        for rows, values, classified in self._read():
            ids, codes = encode(values[classified])
            if (ids % 1).any() or len(ids) > MAX_CLASSES or len(pixels) > MAX_CLASSES:
                raise ValueError(
                    f"{self.path} holds measurements, but a class map holds whole numbers, and at "
                    f"most {MAX_CLASSES:,} different ones."
                )
            sums = self.ground.totals(codes, len(ids), rows, classified)
            for totals, added in zip((pixels, areas), sums, strict=True):
                totals.update(dict(zip(map(int, ids.tolist()), added.tolist(), strict=True)))
        if not pixels:
            raise ValueError(f"no pixel of {self.path} has a class: all are nodata.")
        found = sorted(pixels)
        columns = found, [*map(pixels.get, found)], [*map(areas.get, found)]
        return ClassSizes(*map(np.array, columns))

    def stripes(self) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Each stripe's rows, and its pixels' indices into `labels`; one more stands for none."""
        ids = self.sizes.ids
        for rows, values, classified in self._read():
            if values.dtype in (np.uint8, np.uint16):  # a table of all values is quicker
                table = np.searchsorted(ids, np.arange(np.iinfo(values.dtype).max + 1))
                codes = table.astype(np.uint16).take(values)
            else:
                codes = np.searchsorted(ids, values).astype(np.uint16)
            codes[~classified] = len(ids)
            yield rows, codes

    def on(self, grid: Grid) -> Self:
        """This map, read at the centres of another grid's pixels."""
        if grid is self.grid:
            return self
        other = copy(self)
        other.scene, other.ground = _regridded(self.scene, grid), PixelAreas(grid)
        other.sizes = self.sizes  # so that its classes keep their order
        return other

    def _read(self) -> Iterator[tuple[slice, NDArray[Any], Mask]]:
        with reading(self.scene) as reader:
            for rows in stripe_rows(self.grid):
                values, lost = reader.read(Window(rows, slice(0, self.grid.width)))
                ids = values.ravel()
                classified = np.ones(len(ids), bool) if lost is None else lost.ravel() == 0
                if self.key.rejected is not None:
                    classified &= ids != self.key.rejected
                yield rows, ids, classified


def on_one_grid(first: ClassMap, second: ClassMap) -> tuple[ClassMap, ClassMap]:
    """Both maps over the extent of the first, on its pixels unless the second's are as small."""
    grid, other = first.grid, second.on(first.grid)  # this refuses maps that don't overlap
    extent = footprint(grid, second.grid)
    as_fine = (np.ptp(extent, axis=0) > np.array([grid.width, grid.height]) - SAME_PLACE).all()
    if not (as_fine and grid.is_placed and not first.scene.outlines):
        return first, other
    grid = second.grid.part(window_around(extent))
    return first.on(grid), second.on(grid)


def paired_stripes(first: ClassMap, second: ClassMap) -> Iterator[tuple[slice, Indices]]:
    """For maps on one grid, each pixel's flat index into their `cross_table`."""
    others = second.stripes()
    for rows, ours in first.stripes():
        theirs = ours if second is first else next(others)[1]
        yield rows, ours.astype(np.intp) * (len(second.labels) + 1) + theirs


def cross_table(first: ClassMap, second: ClassMap) -> tuple[Indices, Floats]:
    """The pixels and the area of each pair of classes. The last row and column are for no class."""
    shape = len(first.labels) + 1, len(second.labels) + 1
    pixels, areas = np.zeros(shape, np.intp), np.zeros(shape)
    for rows, pairs in paired_stripes(first, second):
        counts, sums = first.ground.totals(pairs, pixels.size, rows)
        pixels, areas = pixels + counts.reshape(shape), areas + sums.reshape(shape)
    return pixels, areas


def _regridded(scene: Scene, grid: Grid) -> Scene:
    resampling = {source: Resampling(source, grid) for source in scene.resampling}
    return replace(scene, grid=grid, resampling=resampling)


def _numbered(labels: Any) -> tuple[Any, MapKey]:
    """An array of text, as `predict` gives it, as ids and their names. Empty text is no class."""
    values = np.ma.filled(labels if isinstance(labels, np.ndarray) else labels.to_numpy(), "")
    names, codes = encode(values.ravel())
    ids = np.where(values == "", np.nan, codes.reshape(values.shape).astype(np.float32) + 1)
    if not isinstance(labels, np.ndarray):
        ids = labels.copy(data=ids).assign_attrs(_FillValue=np.nan)
    return ids, MapKey(dict(enumerate(names.tolist(), 1)), {})
