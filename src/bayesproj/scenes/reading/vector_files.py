"""Shapes and their fields: from a vector file, a GeoDataFrame, or a table of points."""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from bayesproj.scenes.reading.gdal import on_disk

Geometries: TypeAlias = NDArray[np.object_]

_COMPANIONS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".tab": (".dat", ".map", ".id")}
_COMPANIONS |= {".mif": (".mid",)}
_TABLES = ".csv", ".tsv"
_COORDINATES = [("lon|lng|long|(decimal)?longitude", "lat|(decimal)?latitude"), ("x", "y")]


class VectorLayer(NamedTuple):
    """Shapes, of which some may be None, with their feature ids and the values of their fields."""

    shapes: Geometries
    ids: NDArray[Any]
    fields: dict[str, NDArray[Any]]
    crs: Any


class VectorSource(NamedTuple):
    """The `layers` that have shapes, with the names of their fields, and a function to read one.

    The layers of a KML file are its folders.
    """

    path: str
    files: tuple[Path, ...]
    layers: dict[str, list[str]]
    read: Callable[[str], VectorLayer]
    has_folders: bool = False


def open_vectors(given: Any) -> VectorSource:
    if not isinstance(given, str | os.PathLike):
        layer = _from_memory(path := f"the {type(given).__name__}", given)
        return VectorSource(path, (), {"": [*layer.fields]}, lambda _: layer)
    if not (file := on_disk(path := os.fspath(given))).exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if (suffix := file.suffix.lower()).endswith(("parquet", ".pq")):
        layer = _from_parquet(path)
        return VectorSource(path, (file,), {"": [*layer.fields]}, lambda _: layer)
    with _pyogrio(path) as pyogrio:
        names = [name for name, shape in pyogrio.list_layers(path) if shape or suffix in _TABLES]
        layers = {name: pyogrio.read_info(path, layer=name)["fields"].tolist() for name in names}
    if not layers:
        raise ValueError(f"{path} has no layer with shapes.")
    if suffix == ".shp":  # one that ends early would read as if its last shapes had no geometry
        with file.open("rb") as stream:
            if file.stat().st_size < 2 * int.from_bytes(stream.read(28)[24:], "big"):
                raise OSError(f"{path} is truncated. Copy it again.")
    case = str.upper if file.suffix.isupper() else str.lower
    files = file, *(file.with_suffix(case(other)) for other in _COMPANIONS.get(suffix, ()))
    return VectorSource(path, files, layers, partial(_from_file, path), suffix in (".kml", ".kmz"))


@contextmanager
def _pyogrio(path: str) -> Iterator[Any]:
    """The module, which is slow to import, with its failures as errors that name the file."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Non closed ring|.*winding order|Measured")
            yield pyogrio
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        cause = str(error).partition(";")[0].rstrip(". ")
        raise OSError(f"can't read {path}: {cause}. Is it whole, with its companions?") from None


def _from_file(path: str, layer: str) -> VectorLayer:
    with _pyogrio(path) as pyogrio:
        about, ids, encoded, values = pyogrio.raw.read(
            path, layer=layer, force_2d=True, return_fids=True, datetime_as_string=True
        )
    fields = dict(zip(about["fields"], values, strict=True))
    if encoded is None:
        return _points(path, {name: _typed(texts) for name, texts in fields.items()})
    return VectorLayer(shapely.from_wkb(encoded, on_invalid="fix"), ids, fields, _crs(about["crs"]))


def _from_memory(name: str, given: Any) -> VectorLayer:
    """One of shapely's geometries, a GeoSeries, a GeoDataFrame, or a DataFrame of points."""
    if isinstance(given, shapely.Geometry):
        return VectorLayer(np.array([given]), np.zeros(1, int), {}, None)
    has_shapes, fields = hasattr(type(given), "__geo_interface__"), {}
    for title in getattr(given, "columns", ()):
        if not (has_shapes and title == given.geometry.name):
            column = given[title]
            plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
            values = column if plain else column.astype(object).where(column.notna(), None)
            fields[str(title)] = values.to_numpy()
    numbered = given.index.dtype.kind in "iu" and given.index.is_unique
    ids = given.index.to_numpy() if numbered else np.arange(len(given))
    if not has_shapes:
        return _points(name, fields)._replace(ids=ids)
    shapes = shapely.force_2d(given.geometry.to_numpy())
    return VectorLayer(shapes, ids, fields, _crs(given.crs and given.crs.to_wkt()))


def _from_parquet(path: str) -> VectorLayer:
    """GeoParquet, for which pyogrio's GDAL has no driver, or a plain table of points."""
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(path).read()
    except pyarrow.ArrowException as error:
        raise OSError(f"can't read {path}: {str(error).rstrip('.')}. Is it whole?") from None
    flat = [field.name for field in table.schema if not pyarrow.types.is_nested(field.type)]
    fields = {name: table[name].to_numpy() for name in flat if not name.startswith("__index")}
    if not (about := json.loads((table.schema.metadata or {}).get(b"geo", "{}"))):
        return _points(path, fields)
    geometry = about["columns"][about["primary_column"]]
    if geometry["encoding"] != "WKB":
        raise ValueError(f"{path} holds its shapes as GeoArrow. Save it with them encoded as WKB.")
    shapes = shapely.force_2d(shapely.from_wkb(fields[about["primary_column"]], on_invalid="fix"))
    crs = geometry.get("crs", "OGC:CRS84")  # by default longitude and latitude; null is no CRS
    fields = {name: values for name, values in fields.items() if name not in about["columns"]}
    crs = _crs(json.dumps(crs) if isinstance(crs, dict) else crs)
    return VectorLayer(shapes, np.arange(1, len(shapes) + 1), fields, crs)


def _points(path: str, fields: dict[str, NDArray[Any]]) -> VectorLayer:
    """From columns of WGS 84 longitudes and latitudes, or of x and y in the scene's own CRS."""
    for patterns in _COORDINATES:
        found = [[n for n in fields if re.fullmatch(p, n.strip().lower())] for p in patterns]
        if all(found):
            break
    else:
        raise ValueError(
            f"{path} has no shapes, and no columns of longitude and latitude, or of x and y. "
            f"Its columns: {', '.join(fields)}."
        )
    x, y = (each[0] for each in found)
    texts = np.char.replace(np.array([fields.pop(x), fields.pop(y)], str).T, ",", ".")
    try:
        points = np.where(np.isin(texts, ("", "None", "NA")), "nan", texts).astype(float)
    except ValueError as error:
        raise ValueError(f"{x} and {y} in {path} must be numbers: {error}.") from None
    in_degrees = not (np.abs(points) > (360, 90)).any()
    if patterns == _COORDINATES[0] and not in_degrees:
        raise ValueError(
            f"{x} and {y} in {path} are not degrees: a latitude lies within ±90. Are the two "
            "swapped? Name the columns x and y if they are in the scene's CRS."
        )
    shapes = shapely.points(np.nan_to_num(points))
    shapes[~np.isfinite(points).all(axis=1)] = None
    crs = CRS.from_epsg(4326) if in_degrees else None
    return VectorLayer(shapes, np.arange(1, len(shapes) + 1), fields, crs)


def _typed(texts: NDArray[Any]) -> NDArray[Any]:
    """A column of text as whole numbers if that loses nothing: 7 is a number, and 007 is not."""
    if not all(re.fullmatch(r"|0|-?[1-9]\d{0,14}", text or "") for text in texts):
        return texts
    return np.array([int(text) if text else np.nan for text in texts])


def _crs(text: str | None) -> Any:
    """A GeoPackage says that it has no CRS by naming one that is not on the ground."""
    crs = CRS.from_user_input(text) if text else None
    return crs if crs is not None and (crs.is_geographic or crs.is_projected) else None
