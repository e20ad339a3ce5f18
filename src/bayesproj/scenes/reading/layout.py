"""Which sources are stacked, which are tiles of one mosaic, and on what grid they are read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.reading.bands import Band, BandSource, is_numbered
from bayesproj.scenes.reading.coordinates import footprint, window_around
from bayesproj.scenes.reading.grid import Grid
from bayesproj.scenes.reading.naming import (
    is_terrain,
    name_bands,
    named_after_file,
    stem_of,
    told_apart,
)
from bayesproj.scenes.reading.series import series_dates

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


def separate(sources: Sequence[BandSource]) -> list[list[BandSource]]:
    """The groups of sources that adjoin or overlap, each of which is one scene.

    A layer with few bands, such as an elevation model, serves every group that it reaches, and
    does not join them.
    """
    groups: list[list[BandSource]] = []
    left = sorted(sources, key=lambda one: (-len(one.bands), is_terrain(stem_of(one))))
    layers: list[BandSource] = []
    while left:
        places = _places([*left, *layers])
        extents = np.array([extent for extent, _ in places])
        sizes = [sum(len(source.bands) for source in own) for _, own in places]
        reached, unreached = [0], np.arange(len(places)) > 0
        for at in reached:  # it grows
            if sizes[at] == 1 < sizes[0]:
                layers += [source for source in places[at][1] if source not in layers]
                continue
            touching = unreached & (_overlap(extents[at], extents) > -_LARGEST_SEAM).all(axis=1)
            reached += np.flatnonzero(touching).tolist()
            unreached &= ~touching
        found = {source for at in reached for source in places[at][1]}
        groups.append([source for source in sources if source in found])
        left = [source for source in left if source not in found]
    return sorted(groups, key=lambda group: sources.index(group[0]))


def _titled(band: Band) -> Band:
    """A file that was alone in its place needs a name, now that it has company."""
    if len(band.source.bands) > 1 or not (band.source.is_file and is_numbered(band.name)):
        return band
    return named_after_file(band, stem_of(band.source))


def _places(sources: Sequence[BandSource]) -> list[tuple[Floats, list[BandSource]]]:
    first = sources[0].grid
    by_grid = defaultdict(list)
    for source in sources:
        by_grid[(source.grid if source.grid.is_placed and first.is_placed else first).key].append(
            source
        )
    places: list[list[BandSource]] = []
    extents = np.empty((len(by_grid), 2, 2))
    for key, own in by_grid.items():
        extent = footprint(first if key == first.key else own[0].grid, first)
        known = extents[: len(places)]
        shared = _area(_overlap(extent, known))
        sizes = _area(extent[1] - extent[0]) + _area(known[:, 1] - known[:, 0])
        (alike,) = np.nonzero(shared >= _ONE_PLACE * (sizes - shared))
        if alike.size:
            places[alike[0]] = sorted(places[alike[0]] + own, key=sources.index)
        else:
            extents[len(places)] = extent
            places.append(own)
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
    dates = [series_dates([band.identity for band in tile.bands]) for tile in mosaic]
    for tile, own in zip(mosaic, dates, strict=True):
        step = min((b - a for a, b in pairwise(dates[0])), default=timedelta.max)
        if differing := [
            (a, b) for a, b in zip(own, dates[0], strict=False) if abs(a - b) > step / 2
        ]:
            raise ValueError(
                f"{tile.path} and {mosaic[0].path} are tiles of one mosaic, but of other dates: "
                f"{differing[0][0]} against {differing[0][1]}. Give each tile the same dates, or "
                "use the tiles one at a time."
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
            for band in sorted(by_source.values(), key=lambda band: is_terrain(band.name))
            for tile in band.tiles
            if crs[tile.source] == commonest
        ),
        key=lambda pair: (not pair[1].grid.is_placed, _rounded_pixel_area(pair[1].grid)),
    )
    grid = source.grid
    keys = {each.key for each in grids.values()}
    if len(keys) == 1 or not all(each.is_placed for each in grids.values()):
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
