"""Which files and arrays are stacked, which are tiles of a mosaic, and on what grid."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from rasterio.io import DatasetReaderBase

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.limits import check_feature_count
from bayesproj.scenes.reading import naming
from bayesproj.scenes.reading.bands import (
    ON_BAD_BAND_LIST,
    PALETTED,
    Band,
    Bands,
    BandSource,
    is_numbered,
)
from bayesproj.scenes.reading.cubes import Cube, is_cube_file, load_cube
from bayesproj.scenes.reading.grid import Grid, footprint, window_around
from bayesproj.scenes.reading.labelled_arrays import LabelledArray, is_xarray
from bayesproj.scenes.reading.masks import is_decoded, own_masks
from bayesproj.scenes.reading.rasters import Raster, data_file, subdatasets
from bayesproj.scenes.reading.scene import Scene
from bayesproj.scenes.reading.series import series_dates
from bayesproj.statistics.dataset import Imagery

_VECTOR_SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".geojsonl", ".fgb", ".gml", ".kml"}
_VECTOR_SUFFIXES |= {".kmz", ".gdb", ".sqlite", ".tab", ".mif", ".zip", ".csv", ".tsv"}
_VECTOR_SUFFIXES |= {".parquet", ".geoparquet", ".pq"}
#: Files that share this much of their joint extent show one place, and are stacked. Two dates of
#: one Landsat scene differ by a few percent.
_ONE_PLACE = 0.9
_LARGEST_SEAM = 2  # pixels between tiles that still adjoin

#: The extent of one place, in the pixels of the first source, and its bands.
_Tile: TypeAlias = tuple[Floats, list[Band]]


def open_source(given: Any, dimensions: int = 3) -> BandSource:
    """`dimensions` tells which variable of a MATLAB file is meant."""
    if isinstance(given, str | os.PathLike):
        path = os.fspath(given)
        return load_cube(path, dimensions) if is_cube_file(path) else Raster(path)
    if isinstance(given, DatasetReaderBase):
        return Raster(given)
    return LabelledArray(given) if is_xarray(given) else Cube(given)


def is_vector(given: Any) -> bool:
    if isinstance(given, str | os.PathLike):
        return Path(given).suffix.lower() in _VECTOR_SUFFIXES
    return hasattr(type(given), "__geo_interface__") or hasattr(type(given), "itertuples")


def assemble(given: Any) -> list[Scene]:
    """A scene for each group of sources that touch, before any option or grid is applied."""
    is_array = hasattr(given, "shape") and not isinstance(given, DatasetReaderBase)
    if is_array and not is_xarray(given) and len(given.shape) != 3:
        raise ValueError(
            f"a scene has the shape (rows, columns, bands), but the array has {given.shape}."
        )
    is_one = (
        is_array or is_xarray(given) or isinstance(given, str | os.PathLike | DatasetReaderBase)
    )
    if not (items := [given] if is_one else list(given)):
        raise ValueError("the list of a scene's files is empty. Does the pattern match any?")
    if all(isinstance(item, str | os.PathLike) for item in items):
        paths = naming.stacking_order(_without_companions(map(os.fspath, items)))
        items = [name for path in paths for name in subdatasets(path)]
    return [*map(_stacked, _separate([*map(open_source, items)]))]


def scene_of(source: BandSource, imagery: Imagery) -> Scene:
    """One source, whose bands keep their names and are described by `imagery`. NaN is missing."""
    bands, source.is_raw = tuple(map(Band.described_as, source.bands, imagery.bands)), False
    options = {name: getattr(imagery, name) for name in Imagery.OPTIONS}
    return Scene((source,), bands, bands, source.grid, {}, **options).on_grid(source.grid)


def _stacked(sources: Sequence[BandSource]) -> Scene:
    check_feature_count(sum(len(source.bands) for source in sources))
    stack, quality = _arrange(sources)
    if all(band.quality for band in stack):  # with nothing to mask, they are what is meant
        stack, quality = [replace(band, quality=None) for band in stack], []
    if all(band.aside not in ("", ON_BAD_BAND_LIST, PALETTED) for band in stack):
        stack = [band if band.quality else replace(band, aside="") for band in stack]
    bands = [band for band in stack if not band.aside]
    bands = bands or [band for band in stack if band.aside == PALETTED]  # a class map, perhaps
    masks = (replace(m, is_given=False) for m in own_masks([*filter(is_decoded, quality)], bands))
    return Scene(tuple(sources), tuple(stack), tuple(bands), sources[0].grid, {}, masks=(*masks,))


def _without_companions(paths: Iterable[str]) -> list[str]:
    """A pattern such as scene.* takes in an ENVI header, and what a GIS keeps beside a file."""
    files = dict.fromkeys(map(data_file, paths))
    companions = {f"{path}{suffix}" for path in files for suffix in (".aux.xml", ".ovr", ".msk")}
    return [path for path in files if path not in companions]


def _arrange(sources: Sequence[BandSource]) -> tuple[list[Band], list[Band]]:
    """The stack of named bands, in the sources' order, and the quality layers of every tile."""
    tiles = [(extent, naming.name_bands(place)) for extent, place in _places(sources)]
    mosaics: list[list[_Tile]] = []
    for tile in tiles:
        if mosaic := next((each for each in mosaics if _same_bands(each[0], tile)), None):
            mosaic.append(tile)
        else:
            mosaics.append([tile])
    stack = [band for mosaic in mosaics for band in _joined(*(bands for _, bands in mosaic))]
    if len(mosaics) > 1:
        stack = naming.told_apart(
            sorted(map(naming.titled, stack), key=lambda b: sources.index(b.source))
        )
    return stack, [band for _, bands in tiles for band in bands if band.quality]


def _separate(sources: Sequence[BandSource]) -> list[list[BandSource]]:
    """The groups of sources that adjoin or overlap, each of which is one scene.

    A layer of one band, such as an elevation model, serves every group that it reaches, and
    does not join them.
    """
    groups: list[list[BandSource]] = []
    left = sorted(
        sources, key=lambda one: (-len(one.bands), naming.is_terrain(naming.stem_of(one)))
    )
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


def _places(sources: Sequence[BandSource]) -> list[tuple[Floats, list[BandSource]]]:
    first = sources[0].grid
    places: list[list[BandSource]] = []
    extents = np.empty((len(sources), 2, 2))
    footprints: dict[Hashable, Floats] = {}
    for source in sources:
        own = source.grid if source.grid.is_placed and first.is_placed else first
        if own.key not in footprints:
            footprints[own.key] = footprint(own, first)
        extent, known = footprints[own.key], extents[: len(places)]
        shared = _area(_overlap(extent, known))
        sizes = _area(extent[1] - extent[0]) + _area(known[:, 1] - known[:, 0])
        at = int(np.argmax([*(shared >= _ONE_PLACE * (sizes - shared)), True]))
        if at == len(places):
            extents[at] = extent
            places.append([])
        places[at].append(source)
    return list(zip(extents, places, strict=False))


def _overlap(first: Floats, others: Floats) -> Floats:
    """The width and height that an extent shares with others; negative where they lie apart."""
    lows, highs = np.maximum(first[0], others[..., 0, :]), np.minimum(first[1], others[..., 1, :])
    return np.asarray(highs - lows)


def _area(sides: Floats) -> Floats:
    return np.asarray(sides.clip(0).prod(axis=-1))


def _same_bands(first: _Tile, second: _Tile) -> bool:
    (here, ours), (there, theirs) = first, second
    names = [_measured_names(ours), _measured_names(theirs)]
    if len(ours) == len(theirs) == 1 and is_numbered(ours[0].name):
        # Nothing names them, so only their layout tells two tiles from an elevation and a slope.
        smaller = min(float(_area(np.ptp(extent, axis=0))) for extent in (here, there))
        if 2 * _area(_overlap(here, there)) >= smaller or ours[0].dtype != theirs[0].dtype:
            return False
    if names[0] != names[1] and not all(map(is_numbered, names[0] & names[1])):
        raise ValueError(
            f"{ours[0].source.path} and {theirs[0].source.path} look like tiles of one mosaic, but "
            f"only one has the band {min(names[0] ^ names[1])}. Give every tile the same bands."
        )
    return bool(names[0]) and names[0] == names[1]


def _measured_names(bands: Bands) -> set[str]:
    return {b.name for b in bands if not b.aside} or {b.name for b in bands if not b.quality}


def _joined(first: Bands, *others: Bands) -> list[Band]:
    """The first tile's bands, each with its like in the others. In a series, their dates agree."""
    by_name, joined = [{band.name: band for band in tile} for tile in others], []
    dates = series_dates([band.identity for band in first])
    for band in first:
        tiles = tuple(tile[band.name] for tile in by_name if band.name in tile)
        for day in (tile.date for tile in tiles if tile.date and band.date in dates):
            if min(dates, key=lambda own: abs(own - day)) != band.date:
                raise ValueError(
                    f"{band.source.path} is of {band.date}, but the tile that it would join is of "
                    f"{day}. Give every tile the same dates, or use one at a time."
                )
        joined.append(replace(band, other_tiles=tiles))
    return joined


def grid_for(bands: Bands) -> Grid:
    """The finest grid in the CRS that most bands have, over all the tiles of a mosaic.

    It ends with the ground that most bands show, though an elevation model may go far beyond.
    """
    grids = [tile.source.grid for band in bands for tile in band.tiles]
    if len({grid.key for grid in grids}) == 1 or not all(grid.is_placed for grid in grids):
        return max(grids, key=lambda grid: grid.is_placed)
    ((crs, _),) = Counter(str(band.source.grid.crs) for band in bands).most_common(1)
    offered = [(b, t.source.grid) for b in bands for t in b.tiles if str(t.source.grid.crs) == crs]
    finest, grid = min(
        offered, key=lambda pair: (_pixel_area(pair[1]), naming.is_terrain(pair[0].name))
    )
    extents = {
        band.source: _extent_of(band, grid) for band in {b.source: b for b in bands}.values()
    }
    areas = {source: float(_area(np.ptp(extent, axis=0))) for source, extent in extents.items()}
    usual = sorted((band.source for band in bands), key=areas.__getitem__)[(len(bands) - 1) // 2]
    if areas[usual] < _ONE_PLACE * areas[finest.source]:
        return grid.part(window_around(extents[usual]))
    return grid.part(window_around(extents[finest.source])) if finest.other_tiles else grid


def _extent_of(band: Band, grid: Grid) -> Floats:
    corners = np.concatenate([footprint(tile.source.grid, grid) for tile in band.tiles])
    return np.stack([corners.min(axis=0), corners.max(axis=0)])


def _pixel_area(grid: Grid) -> float:
    """Rounded, so that the last digits of a transform choose no grid."""
    return float(f"{np.prod(grid.pixel_size):.4g}")
