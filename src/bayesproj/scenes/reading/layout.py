"""Which sources are stacked, which are tiles of one mosaic, and on what grid they are read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.reading.bands import Band, BandSource, is_numbered
from bayesproj.scenes.reading.coordinates import footprint, window_around
from bayesproj.scenes.reading.grid import Grid, show_bounds, show_crs
from bayesproj.scenes.reading.naming import (
    is_terrain,
    name_bands,
    named_after_file,
    stem_of,
    told_apart,
)

#: Files that share this much of their joint extent show one place, and are stacked. Two dates of
#: one Landsat scene differ by a few percent.
_ONE_PLACE = 0.9
_LARGEST_SEAM = 2  # pixels between tiles that still adjoin


class _Tile(NamedTuple):
    """The bands of one place, and its extent in the pixels of the first source."""

    extent: Floats
    bands: list[Band]

    @property
    def names(self) -> frozenset[str]:
        bands = [band for band in self.bands if not band.quality]
        return frozenset(band.name for band in [b for b in bands if not b.aside] or bands)

    @property
    def path(self) -> str:
        return self.bands[0].source.path


def arrange(sources: Sequence[BandSource]) -> tuple[list[Band], list[Band]]:
    """The stack of named bands, in the sources' order, and the quality layers of every tile."""
    tiles = [_Tile(extent, name_bands(place)) for extent, place in _places(sources)]
    mosaics: list[list[_Tile]] = []
    for tile in tiles:
        alike = (each for each in mosaics if _same_bands(each[0], tile))
        if (mosaic := next(alike, None)) is None:
            mosaics.append([tile])
        else:
            mosaic.append(tile)
    stack = [band for mosaic in mosaics for band in _joined(mosaic)]
    if len(mosaics) > 1:
        order = {source: at for at, source in enumerate(sources)}
        stack = told_apart(sorted(map(_titled, stack), key=lambda band: order[band.source]))
    return stack, [band for tile in tiles for band in tile.bands if band.quality]


def _titled(band: Band) -> Band:
    """A file that was alone in its place needs a name, now that it has company."""
    if len(band.source.bands) > 1 or not (band.source.is_file and is_numbered(band.name)):
        return band
    return named_after_file(band, stem_of(band.source))


def _places(sources: Sequence[BandSource]) -> list[tuple[Floats, list[BandSource]]]:
    first = sources[0].grid
    places: list[list[BandSource]] = []
    extents = np.empty((len(sources), 2, 2))
    for source in sources:
        own = source.grid if source.grid.is_placed and first.is_placed else first
        extent, known = footprint(own, first), extents[: len(places)]
        shared = _area(_overlap(extent, known))
        sizes = _area(extent[1] - extent[0]) + _area(known[:, 1] - known[:, 0])
        (alike,) = np.nonzero(shared >= _ONE_PLACE * (sizes - shared))
        if alike.size:
            places[alike[0]].append(source)
        else:
            extents[len(places)] = extent
            places.append([source])
    return list(zip(extents, places, strict=False))


def _overlap(first: Floats, others: Floats) -> Floats:
    """The width and height that an extent shares with others; negative where they lie apart."""
    lows, highs = np.maximum(first[0], others[..., 0, :]), np.minimum(first[1], others[..., 1, :])
    return np.asarray(highs - lows)


def _area(sides: Floats) -> Floats:
    return np.asarray(sides.clip(0).prod(axis=-1))


def _same_bands(first: _Tile, second: _Tile) -> bool:
    if len(first.bands) == len(second.bands) == 1 and is_numbered(first.bands[0].name):
        # Nothing names them, so only their layout tells two tiles from an elevation and a slope.
        shared = _area(_overlap(first.extent, second.extent))
        apart = all(2 * shared < _area(np.ptp(tile.extent, axis=0)) for tile in (first, second))
        return (
            apart and first.bands[0].dtype == second.bands[0].dtype and first.names == second.names
        )
    common = {name for name in first.names & second.names if not is_numbered(name)}
    if common and first.names != second.names:
        first, second = (first, second) if first.names - second.names else (second, first)
        raise ValueError(
            f"{first.path} and {second.path} look like tiles of one mosaic, but the second has "
            f"no band {min(first.names - second.names)}. Give every tile the same bands."
        )
    return bool(first.names) and first.names == second.names


def _joined(mosaic: Sequence[_Tile]) -> list[Band]:
    """The first tile's bands, each with its like in the others."""
    if len(mosaic) == 1:
        return mosaic[0].bands
    extents = np.array([tile.extent for tile in mosaic])
    reached, unreached = [0], np.arange(len(mosaic)) > 0
    for at in reached:  # it grows
        touching = unreached & (_overlap(extents[at], extents) > -_LARGEST_SEAM).all(axis=1)
        reached += np.flatnonzero(touching).tolist()
        unreached &= ~touching
    if apart := [mosaic[at] for at in np.flatnonzero(unreached).tolist()]:
        first, other = (tile.bands[0].source.grid for tile in (mosaic[0], apart[0]))
        raise ValueError(
            f"{apart[0].path} neither adjoins nor overlaps {mosaic[0].path}: it spans "
            f"{show_bounds(other.bounds)} ({show_crs(other.crs)}), against "
            f"{show_bounds(first.bounds)} ({show_crs(first.crs)}). Map them one at a time."
        )
    others = [{band.name: band for band in tile.bands} for tile in mosaic[1:]]
    return [
        replace(band, other_tiles=tuple(each[band.name] for each in others if band.name in each))
        for band in mosaic[0].bands
    ]


def grid_for(bands: Sequence[Band]) -> Grid:
    """The finest grid in the CRS that most bands have, over all the tiles of a mosaic.

    It ends with the ground that most bands show, though an elevation model may go far beyond.
    """
    grids = {tile.source: tile.source.grid for band in bands for tile in band.tiles}
    crs = {source: grid.crs and grid.crs.to_wkt() for source, grid in grids.items()}
    ((commonest, _),) = Counter(crs[band.source] for band in bands).most_common(1)
    by_source = {band.source: band for band in bands}
    finest, source = min(
        (
            (band, tile.source)
            for band in sorted(by_source.values(), key=is_terrain)
            for tile in band.tiles
            if crs[tile.source] == commonest
        ),
        key=lambda pair: (not pair[1].grid.is_placed, _rounded_pixel_area(pair[1].grid)),
    )
    grid = source.grid
    if len(grids) == 1 or not all(each.is_placed for each in grids.values()):
        return grid
    extents = {source: _extent_of(band, grid) for source, band in by_source.items()}
    areas = {source: float(_area(np.ptp(extent, axis=0))) for source, extent in extents.items()}
    usual = sorted((band.source for band in bands), key=areas.__getitem__)[(len(bands) - 1) // 2]
    if areas[usual] < _ONE_PLACE * areas[finest.source]:
        return grid.part(window_around(extents[usual]))
    return grid.part(window_around(extents[finest.source])) if finest.other_tiles else grid


def _extent_of(band: Band, grid: Grid) -> Floats:
    corners = np.concatenate([footprint(tile.source.grid, grid) for tile in band.tiles])
    return np.stack([corners.min(axis=0), corners.max(axis=0)])


def _rounded_pixel_area(grid: Grid) -> float:
    return float(f"{np.prod(grid.pixel_size):.4g}")
