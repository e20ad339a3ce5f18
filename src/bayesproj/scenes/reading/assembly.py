"""From files and arrays to the bands of one scene, or of several that lie apart."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rasterio.io import DatasetReaderBase

from bayesproj.runtime.limits import check_feature_count
from bayesproj.scenes.reading import metadata
from bayesproj.scenes.reading.bands import ON_BAD_BAND_LIST, PALETTED, Band, BandSource
from bayesproj.scenes.reading.cubes import Cube, is_cube_file, load_cube
from bayesproj.scenes.reading.labelled_arrays import LabelledArray, is_xarray
from bayesproj.scenes.reading.layout import arrange, separate
from bayesproj.scenes.reading.masks import is_decoded, own_masks
from bayesproj.scenes.reading.naming import stacking_order
from bayesproj.scenes.reading.rasters import Raster, subdatasets
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.imagery import Imagery

_VECTOR_SUFFIXES = {".shp", ".gpkg", ".geojson", ".json", ".geojsonl", ".fgb", ".gml", ".kml"}
_VECTOR_SUFFIXES |= {".kmz", ".gdb", ".sqlite", ".tab", ".mif", ".zip", ".csv", ".tsv"}
_VECTOR_SUFFIXES |= {".parquet", ".geoparquet", ".pq"}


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
        paths = stacking_order(_without_companions(map(os.fspath, items)))
        items = [name for path in paths for name in subdatasets(path)]
    return [*map(_stacked, separate([*map(open_source, items)]))]


def scene_of(source: BandSource, imagery: Imagery) -> Scene:
    """One source, whose bands keep their names and are described by `imagery`. NaN is missing."""
    bands, source.is_raw = tuple(map(Band.described_as, source.bands, imagery.bands)), False
    options = {name: getattr(imagery, name) for name in Imagery.OPTIONS}
    return Scene((source,), bands, bands, source.grid, {}, **options).on_grid(source.grid)


def _stacked(sources: Sequence[BandSource]) -> Scene:
    check_feature_count(sum(len(source.bands) for source in sources))
    stack, quality = arrange(sources)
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
    files = dict.fromkeys(map(metadata.data_file, paths))
    companions = {f"{path}{suffix}" for path in files for suffix in (".aux.xml", ".ovr", ".msk")}
    return [path for path in files if path not in companions]
