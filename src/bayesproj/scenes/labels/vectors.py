"""Reading labelled shapes from any vector file that GDAL knows."""

import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from bayesproj.runtime.arrays import Indices, Labels
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.limits import check_class_count
from bayesproj.scenes.labels.source import whole_numbers
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode_classes

_COMPANIONS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


class Vectors(NamedTuple):
    """Shapes that have a label, sorted classes, each shape's index into them, and the rest."""

    path: str
    shapes: NDArray[np.object_]
    labels: Labels
    codes: Indices
    crs: Any
    losses: tuple[Skipped, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        path = Path(self.path)
        if path.suffix.lower() != ".shp":
            return (path,)
        case = str.upper if path.suffix.isupper() else str.lower
        return tuple(path.with_suffix(case(suffix)) for suffix in _COMPANIONS)


def read_vectors(given: PathLike, field: str | None, layer: str | None) -> Vectors:
    path = os.fspath(given)
    if not Path(path).exists():
        raise FileNotFoundError(f"{path} does not exist.")
    try:
        layer, field = _locate(path, field, layer)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Non closed ring|.*winding order|Measured")
            about, _, encoded, (values,) = pyogrio.raw.read(
                path, layer=layer, columns=[field], force_2d=True, datetime_as_string=True
            )
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        cause = str(error).partition(";")[0].rstrip(". ")
        raise OSError(f"can't read {path}: {cause}. Is it whole, with its companions?") from None
    _check_length(Path(path))
    shapes = shapely.from_wkb(encoded, on_invalid="fix")
    no_shape = shapely.is_missing(shapes) | shapely.is_empty(shapes)
    no_label = np.array([value is None or value != value or value == "" for value in values], bool)
    kept = ~(no_shape | no_label)
    if not kept.any():
        raise ValueError(f"no shape in {path} has a value in the field {field!r}.")
    labels, codes = encode_classes(values[kept])
    check_class_count(len(labels))
    causes = {"no geometry": no_shape, f"no value in the field {field!r}": no_label & ~no_shape}
    losses = [Skipped(int(lost.sum()), "shape", why) for why, lost in causes.items() if lost.any()]
    crs = CRS.from_user_input(about["crs"]) if about["crs"] else None
    if crs is not None and not (crs.is_geographic or crs.is_projected):
        crs = None  # a GeoPackage's way to say that it has none
    return Vectors(path, shapes[kept], whole_numbers(labels), codes, crs, tuple(losses))


def _locate(path: str, field: str | None, layer: str | None) -> tuple[str, str]:
    """The layer and the field to read. pyogrio would take any layer, and drop a misspelt field."""
    names = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if not names or (layer is not None and layer not in names):
        wanted = "with shapes" if layer is None else repr(layer)
        raise ValueError(f"{path} has no layer {wanted}. Its layers: {', '.join(names) or 'none'}.")
    fields = {
        name: pyogrio.read_info(path, layer=name)["fields"].tolist()
        for name in ([layer] if layer else names)
    }
    known = list(dict.fromkeys(name for found in fields.values() for name in found))
    if field is None and len(known) == 1:
        field = known[0]
    if field not in known:  # as with a table's columns, case matters only where it must
        alike = [name for name in known if field and name.casefold() == field.casefold()]
        field = alike[0] if len(alike) == 1 else field
    if field is None or field not in known:
        problem = "needs a field of classes" if field is None else f"has no field {field!r}"
        raise ValueError(
            f"{path} {problem}. Its fields: {', '.join(known) or 'none'}. Name one with --label."
        )
    holders = [name for name, found in fields.items() if field in found]
    if len(holders) > 1:
        raise ValueError(
            f"several layers of {path} have the field {field!r}: {', '.join(holders)}. "
            "Name one with --layer."
        )
    return holders[0], field


def _check_length(path: Path) -> None:
    """A shapefile that ends early reads as if its last shapes had no geometry."""
    if path.suffix.lower() == ".shp":
        with path.open("rb") as file:
            needed = 2 * int.from_bytes(file.read(28)[24:], "big")
        if (length := path.stat().st_size) < needed:
            raise OSError(
                f"{path} is truncated: it holds {length:,} of {needed:,} bytes. Copy it again."
            )
