"""Shapes and their fields, from any vector file that GDAL knows or from a GeoDataFrame."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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


class VectorLayer(NamedTuple):
    """Shapes, of which some may be None, with their feature ids and the values of their fields."""

    shapes: Geometries
    ids: NDArray[Any]
    fields: dict[str, NDArray[Any]]
    crs: Any


class VectorFile:
    """Its `layers` that have shapes, with the names of their fields."""

    def __init__(self, given: Any) -> None:
        import pyogrio  # it loads every data frame library that it finds

        self.path: str = os.fspath(given)
        file = on_disk(self.path)
        if not file.exists():
            raise FileNotFoundError(f"{self.path} does not exist.")
        case = str.upper if file.suffix.isupper() else str.lower
        suffixes = _COMPANIONS.get(file.suffix.lower(), ())
        self.files: tuple[Path, ...] = (file, *(file.with_suffix(case(s)) for s in suffixes))
        self.has_folders = file.suffix.lower() in (".kml", ".kmz")
        with self._reading():
            self.layers: dict[str, list[str]] = {
                name: pyogrio.read_info(self.path, layer=name)["fields"].tolist()
                for name, geometry in pyogrio.list_layers(self.path)
                if geometry
            }
        _check_length(file)

    def read(self, layer: str, fields: Sequence[str] | None = None) -> VectorLayer:
        import pyogrio

        with self._reading():
            about, ids, encoded, values = pyogrio.raw.read(
                self.path,
                layer=layer,
                columns=fields,
                force_2d=True,
                return_fids=True,
                datetime_as_string=True,
            )
        columns = dict(zip(about["fields"], values, strict=True))
        return VectorLayer(
            shapely.from_wkb(encoded, on_invalid="fix"), ids, columns, _crs(about["crs"])
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from pyogrio.errors import DataLayerError, DataSourceError

        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Non closed ring|.*winding order|Measured")
                yield
        except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
            cause = str(error).partition(";")[0].rstrip(". ")
            raise OSError(
                f"can't read {self.path}: {cause}. Is it whole, with its companions?"
            ) from None


class VectorFrame:
    """A GeoDataFrame, a GeoSeries or one of shapely's geometries, as a file of one layer."""

    files: tuple[Path, ...] = ()
    has_folders = False

    def __init__(self, given: Any) -> None:
        self.path, self._given = f"the {type(given).__name__}", given
        names = getattr(given, "columns", ())
        self._columns = {str(name): name for name in names if name != given.geometry.name}
        self.layers = {"": list(self._columns)}

    def read(self, layer: str, fields: Sequence[str] | None = None) -> VectorLayer:
        given = self._given
        if isinstance(given, shapely.Geometry):
            return VectorLayer(np.array([given]), np.zeros(1, int), {}, None)
        columns = {}
        for name in self._columns if fields is None else fields:
            column = given[self._columns[name]]
            plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
            values = column if plain else column.astype(object).where(column.notna(), None)
            columns[name] = values.to_numpy()
        numbered = given.index.dtype.kind in "iu" and given.index.is_unique
        ids = given.index.to_numpy() if numbered else np.arange(len(given))
        shapes = shapely.force_2d(given.geometry.to_numpy())
        return VectorLayer(shapes, ids, columns, _crs(given.crs and given.crs.to_wkt()))


def open_vectors(given: Any) -> VectorFile | VectorFrame:
    vectors = VectorFile(given) if isinstance(given, str | os.PathLike) else VectorFrame(given)
    if not vectors.layers:
        raise ValueError(f"{vectors.path} has no layer with shapes.")
    return vectors


def _crs(text: str | None) -> Any:
    """A GeoPackage says that it has no CRS by naming one that is not on the ground."""
    crs = CRS.from_user_input(text) if text else None
    return crs if crs is not None and (crs.is_geographic or crs.is_projected) else None


def _check_length(path: Path) -> None:
    """A shapefile that ends early reads as if its last shapes had no geometry."""
    if path.suffix.lower() == ".shp":
        with path.open("rb") as file:
            needed = 2 * int.from_bytes(file.read(28)[24:], "big")
        if (length := path.stat().st_size) < needed:
            raise OSError(
                f"{path} is truncated: it holds {length:,} of {needed:,} bytes. Copy it again."
            )
