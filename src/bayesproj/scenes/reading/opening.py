"""From what a user gives to a `Scene`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.io import DatasetReaderBase

from bayesproj.runtime.limits import check_feature_count
from bayesproj.scenes.reading import envi
from bayesproj.scenes.reading.bands import (
    ON_BAD_BAND_LIST,
    PALETTED,
    Band,
    BandChoice,
    BandSource,
    choose_bands,
)
from bayesproj.scenes.reading.cubes import Cube, is_cube_file, load_cube
from bayesproj.scenes.reading.gdal import on_disk
from bayesproj.scenes.reading.grid import Grid
from bayesproj.scenes.reading.labelled_arrays import LabelledArray, is_xarray
from bayesproj.scenes.reading.layout import arrange, grid_for
from bayesproj.scenes.reading.masks import DECODED, MaskLayer, MaskValues, own_masks, parse_values
from bayesproj.scenes.reading.naming import name_bands, stacking_order
from bayesproj.scenes.reading.rasters import Raster
from bayesproj.scenes.reading.resampling import Resampling
from bayesproj.scenes.reading.scene import NodataSetting, Scene, SceneLike

_VECTOR_SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".geojsonl", ".fgb", ".gml", ".kml"}
_VECTOR_SUFFIXES |= {".kmz", ".gdb", ".sqlite", ".tab", ".mif", ".zip", ".csv"}


def open_scene(
    source: SceneLike,
    *,
    bands: BandChoice | None = None,
    nodata: float | str | Sequence[float | str] | None = "declared",
    mask: Any = "quality",
    mask_values: MaskValues | None = None,
    region: Any = None,
    gaps: bool = False,
) -> Scene:
    """Describe a scene. Pixels are read later, a window at a time.

    Parameters
    ----------
    source : path, list of paths, array, xarray object or open rasterio dataset
        Files of one place are stacked on the finest grid, and files with the same bands that
        adjoin or overlap are one mosaic. A plain array is (rows, columns, bands).
    bands : str or list, optional
        Those to use, as in `[1, 2, "B8A"]` or "1-5,7,400-900nm". By default all are, but for
        quality layers, by-products and those on an ENVI header's bad-band list.
    nodata : float, list of floats or None, optional
        The stored values that mark a missing pixel, in place of what the files declare. None
        ignores what they declare, masks included, and looks for no undeclared fill. NaN and
        infinity are always missing.
    mask : band, raster or polygons, or a list of these, optional
        What else leaves pixels out: the number or name of one of the scene's bands, a raster on
        any grid ("clouds.tif", or "stack.tif:8" for one band of it), or polygons. QA_PIXEL and SCL
        among the bands mask fill, cloud and shadow unless this is None.
    mask_values : str or list of numbers, optional
        The values of `mask` that leave a pixel out, as in "3,8-10". By default all but 0 do.
        Without `mask`, they replace the codes of the scene's quality layer.
    region : path, GeoDataFrame or shapely geometry, optional
        Polygons, outside which no pixel is read, trained on or mapped.
    gaps : bool
        Whether a pixel that lacks some bands is used with those that it has.

    Returns
    -------
    Scene
        With `shape`, `names` and `wavelengths`. Every function that takes a scene takes it.

    Examples
    --------
    >>> import numpy as np
    >>> open_scene(np.ones((30, 40, 5)), bands="2-4").shape
    (30, 40, 3)
    """
    scene = source if isinstance(source, Scene) else _assembled(source)
    masks = [*mask] if isinstance(mask, list | tuple) else [mask]
    outlines = [(region, True)] * (region is not None) + [(m, False) for m in masks if is_vector(m)]
    masks = [None if _is_word(each, "none") else each for each in masks if not is_vector(each)]
    for each in sorted(masks, key=lambda each: each is not None) or ["quality"]:
        if mask_values is not None or not _is_word(each, "quality"):
            scene = _masked(scene, each, mask_values)
    if bands is not None:
        scene = replace(scene, bands=choose_bands(scene.stack, bands), chosen=True)
    if scene is not source:
        scene = _on_finest_grid(scene)
    if outlines:
        from bayesproj.scenes.reading.outlines import Outlines

        placed = [Outlines(given, scene.grid, is_region) for given, is_region in outlines]
        scene = replace(scene, outlines=(*scene.outlines, *placed))
    if not _is_word(nodata, "declared"):
        scene = replace(scene, nodata=_parse_nodata(nodata))
    return replace(scene, gaps=True) if gaps else scene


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
    return hasattr(type(given), "__geo_interface__")


def _is_word(given: Any, word: str) -> bool:
    return isinstance(given, str) and given.lower() == word


def _parse_nodata(given: Any) -> NodataSetting:
    items = given.split(",") if isinstance(given, str) else np.ravel(given).tolist()
    if given is None or any(_is_word(item, "none") for item in items):
        return None
    try:
        return tuple(map(float, items))
    except ValueError:
        raise ValueError(
            f"a scene holds only numbers, so {','.join(map(str, items))!r} can't be its nodata. "
            "Give numbers, such as 0,-9999, or none."
        ) from None


def _assembled(given: Any) -> Scene:
    if isinstance(given, str | os.PathLike | DatasetReaderBase) or is_xarray(given):
        given = [given]
    elif hasattr(given, "shape"):
        if len(given.shape) != 3:
            raise ValueError(
                f"a scene has the shape (rows, columns, bands), but the array has {given.shape}."
            )
        given = [given]
    items = list(given)
    if not items:
        raise ValueError("the list of a scene's files is empty. Does the pattern match any?")
    if all(isinstance(item, str | os.PathLike) for item in items):
        items = stacking_order(_without_companions(map(os.fspath, items)))
    sources = tuple(map(open_source, items))
    check_feature_count(sum(len(source.bands) for source in sources))
    stack, quality = arrange(sources)
    if all(band.quality for band in stack):  # with nothing to mask, they are what is meant
        stack, quality = [replace(band, quality="") for band in stack], []
    if all(band.aside not in ("", ON_BAD_BAND_LIST, PALETTED) for band in stack):
        stack = [band if band.quality else replace(band, aside="") for band in stack]
    bands = [band for band in stack if not band.aside]
    bands = bands or [band for band in stack if band.aside == PALETTED]  # a class map, perhaps
    masks = own_masks([layer for layer in quality if layer.quality in DECODED], bands)
    return Scene(sources, tuple(stack), tuple(bands), sources[0].grid, {}, masks=tuple(masks))


def _without_companions(paths: Iterable[str]) -> list[str]:
    """A pattern such as scene.* takes in an ENVI header, and what a GIS keeps beside a file."""
    files = dict.fromkeys(map(envi.data_file, paths))
    companions = {f"{path}{suffix}" for path in files for suffix in (".aux.xml", ".ovr", ".msk")}
    return [path for path in files if path not in companions]


def _masked(scene: Scene, mask: Any, values: MaskValues | None) -> Scene:
    ranges = None if values is None else parse_values(values)
    if mask is None or _is_word(mask, "quality"):
        if ranges is not None and (mask is None or not scene.masks):
            raise ValueError("values to mask need a raster or a band. Name it with --mask.")
        kept = () if mask is None else scene.masks
        return replace(scene, masks=tuple(replace(layer, values=ranges) for layer in kept))
    named = _mask_bands(scene, mask)
    tiles = [tile for band in named for tile in band.tiles]
    if named[0].source in scene.sources and len(tiles) * len(named[0].source.bands) > 1:
        added = own_masks(tiles, [band for band in scene.stack if band not in named], ranges)
    else:
        added = [MaskLayer(band, ranges) for band in named]
    replaced = {(tile.source, tile.index) for tile in tiles}
    kept = tuple(m for m in scene.masks if (m.band.source, m.band.index) not in replaced)
    return replace(scene, masks=(*kept, *added))


def _mask_bands(scene: Scene, mask: Any) -> Sequence[Band]:
    """Bands of the scene, or of another source: "8", "SCL", "clouds.tif" or "stack.tif:8"."""
    choice = None
    if isinstance(mask, int | str | os.PathLike):
        mask = str(mask)
        if not (on_disk(mask).exists() or is_cube_file(mask)):
            path, _, choice = mask.rpartition(":")
            if not path and not Path(mask).suffix:
                names = {band.name for band in choose_bands(scene.stack, mask)}  # on every date
                return [band for band in scene.stack if names & {band.name, band.shared_name}]
            mask, choice = (path, choice) if path and on_disk(path).is_file() else (mask, None)
    source = open_source(mask, dimensions=2)
    same = [own for own in scene.sources if _same_file(own, source)]
    bands = [band for band in scene.stack if any(tile.source in same for tile in band.tiles)]
    bands = bands or name_bands([source])
    if choice is None and len(bands) > 1:
        raise ValueError(
            f"{source.path} has {len(bands)} bands, and a mask is one. Name it, as in "
            f"{source.path}:{len(bands)}."
        )
    return bands if choice is None else choose_bands(bands, choice)


def _same_file(first: BandSource, second: BandSource) -> bool:
    paths = [os.path.realpath(source.path) for source in (first, second)]
    return first.is_file and second.is_file and paths[0] == paths[1]


def _on_finest_grid(scene: Scene) -> Scene:
    """Leave out what is no feature, and lay every source on the grid of what is left."""
    bands = tuple(b for b in scene.bands if not (b.quality or scene.is_mask(b)))
    if not bands:
        raise ValueError(
            "no band is left: each is a mask, a quality layer or on the header's bad-band list. "
            "Give other files, or name some bands with --bands."
        )
    # Polygons that are placed already hold the grid as it is.
    grid = scene.grid if scene.outlines else grid_for(bands)
    sources = [*scene.sources, *(layer.band.source for layer in scene.masks)]
    return replace(scene, bands=bands, grid=grid, resampling=_laid_on(grid, sources))


def _laid_on(grid: Grid, sources: Iterable[BandSource]) -> dict[BandSource, Resampling]:
    """Sources on one grid share the work of resampling."""
    shared: dict[Any, Resampling] = {}
    laid = {}
    for source in sources:
        own = source.grid
        place = own.whole.shape, own.transform[:6], own.crs and own.crs.to_wkt()
        key = place if own.is_placed else source
        laid[source] = shared[key] = shared.get(key) or Resampling(source, grid)
    return laid
