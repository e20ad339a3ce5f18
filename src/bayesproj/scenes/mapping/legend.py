"""How classes appear in a map: their ids, its type, their colours and their names."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import rasterio.shutil
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Labels
from bayesproj.runtime.colours import class_colours, parse_colour, to_rgb
from bayesproj.runtime.wording import listing
from bayesproj.scenes.reading.cubes import Cube
from bayesproj.scenes.reading.gdal import failures, open_dataset
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.labels import as_number, match, show

SIDECAR = ".aux.xml"
#: The names travel inside the file too, in case it is sent on without its sidecar.
_NAME_TAG, _REJECTED_TAG, _CONTEXT_TAG = "CLASS_", "REJECTED", "CONTEXT"

_TYPES = (np.uint8, np.uint16, np.int16, np.int32, np.uint32, np.int64)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")  # XML can't hold these
_LARGEST_NODATA = 2**53  # GDAL keeps nodata as a double


@dataclass(frozen=True, eq=False)
class Legend:
    """The id of each class in a map, and the ids of nodata and of rejected pixels.

    Labels that are whole numbers are their own ids. Others are numbered from 1, in order. `context`
    describes the spatial context that the map was made with.
    """

    labels: Labels
    ids: NDArray[np.integer[Any]]
    nodata: int
    rejected: int | None
    colours: Sequence[str | None] | None = None
    context: str | None = None

    @staticmethod
    def of(
        labels: Labels, rejects: bool = False, colours: Any = None, context: str | None = None
    ) -> "Legend":
        given = labels.tolist()
        ids = list(range(1, len(given) + 1))
        if all(not isinstance(item, str) or _WHOLE_NUMBER.fullmatch(item) for item in given):
            ids = [int(item) for item in given]
        for dtype in _TYPES:
            limits = np.iinfo(dtype)
            top, taken = min(limits.max, _LARGEST_NODATA), set(ids)
            candidates = (0, *range(top, max(top - len(ids) - 2, 0), -1))
            free = [value for value in candidates if value not in taken]
            if limits.min <= min(ids) and max(ids) <= limits.max and len(free) > rejects:
                rejected = free[1] if rejects else None
                return Legend(labels, np.array(ids, dtype), free[0], rejected, colours, context)
        raise ValueError(f"the class id {max(ids, key=abs)} does not fit a map. Renumber it.")

    @property
    def values(self) -> NDArray[np.integer[Any]]:
        """What a class number becomes in the map; then a rejected pixel, then a missing one."""
        others = [self.rejected or self.nodata, self.nodata]
        return np.concatenate([self.ids, np.array(others, self.ids.dtype)])

    @property
    def has_palette(self) -> bool:
        """Whether a GeoTIFF of this type can hold a colour table."""
        return self.ids.dtype in (np.uint8, np.uint16)

    @property
    def names(self) -> dict[int, str]:
        names = [_UNPRINTABLE.sub(" ", str(label)) for label in self.labels.tolist()]
        by_id = dict(zip(self.ids.tolist(), names, strict=True))
        return by_id if self.rejected is None else by_id | {self.rejected: "rejected"}

    def describe(self, dataset: Any) -> None:
        """Put the names, the colours and the context into a GeoTIFF."""
        tags = {f"{_NAME_TAG}{value}": name for value, name in self.names.items()}
        others = {_REJECTED_TAG: self.rejected, _CONTEXT_TAG: self.context}
        dataset.update_tags(1, **tags, **{tag: value for tag, value in others.items() if value})
        if self.has_palette:
            colours = [*class_colours(self.labels.tolist(), self.colours), "#000000"]
            palette = {
                at: (*to_rgb(own), 255) for at, own in zip(self.names, colours, strict=False)
            }
            dataset.write_colormap(1, palette | {self.nodata: (0, 0, 0, 0)})

    def add_names(self, sidecar: Path) -> None:
        """Put the names into the sidecar as categories, which is where QGIS looks for them."""
        root = ElementTree.fromstring(sidecar.read_bytes() if sidecar.exists() else "<PAMDataset/>")
        band, names = ElementTree.SubElement(root, "PAMRasterBand", band="1"), self.names
        categories = ElementTree.SubElement(band, "CategoryNames")
        for value in range(max(names) + 1):
            ElementTree.SubElement(categories, "Category").text = names.get(value)
        sidecar.write_bytes(ElementTree.tostring(root, encoding="utf-8"))


def colours_by_label(given: Mapping[Any, str], classes: Labels) -> dict[Any, str]:
    """Each as "#rrggbb", under its class's own spelling."""
    labels, known = match(given, classes), classes.tolist()
    if odd := [label for label in labels if label not in known]:
        raise ValueError(
            f"there is a colour for {show(odd[0])}, but the classes are {listing(known)}."
        )
    return dict(zip(labels, map(parse_colour, given.values()), strict=True))


class MapKey(NamedTuple):
    """Names and colours by class id, the id of a rejected pixel, and the spatial context used."""

    names: dict[Any, str]
    colours: dict[Any, str]
    rejected: float = math.nan
    context: str | None = None


def read_key(scene: Scene) -> MapKey:
    """The key of any program's map, without names that repeat the ids or each other."""
    source = scene.bands[0].source
    if isinstance(source, Cube) or not source.files:
        return MapKey({}, {})
    path = source.path if source.is_file else source.files[0]  # xarray's, as it was opened
    with failures(f"can't read {path}", "Is it undamaged?"), open_dataset(path) as dataset:
        tags = dataset.tags(1)
        palette = dataset.colormap(1) if dataset.colorinterp[0].name == "palette" else {}
        # rasterio has no call for categories or attribute tables, but GDAL copies them to a VRT.
        with rasterio.MemoryFile(ext=".vrt") as copy:
            rasterio.shutil.copy(dataset, copy.name, driver="VRT")
            band = ElementTree.fromstring(copy.read())
    names: dict[Any, Any] = {at: item.text for at, item in enumerate(band.iter("Category"))}
    for table in band.iter("GDALRasterAttributeTable"):
        names |= _attribute_names(table)
    own = [tag for tag in tags if tag.startswith(_NAME_TAG)]
    names |= {as_number(tag.removeprefix(_NAME_TAG)): tags[tag] for tag in own}
    rejected = int(as_number(tags.get(_REJECTED_TAG)) or 0) or math.nan
    names = {at: name for at, name in names.items() if name and name != str(at) and at != rejected}
    colours = {at: f"#{bytes(colour[:3]).hex()}" for at, colour in palette.items()}
    are_distinct = len(set(names.values())) == len(names)
    return MapKey(names if are_distinct else {}, colours, rejected, tags.get(_CONTEXT_TAG))


def _attribute_names(table: ElementTree.Element) -> dict[Any, str | None]:
    """The names in an attribute table. Without a column of values, its rows count through them."""
    fields, rows = list(table.iter("FieldDefn")), list(table.iter("Row"))

    def column(*criteria: tuple[str, str]) -> list[str | None]:
        """The cells of the first column that meets the first criterion that any meets."""
        for tag, wanted in criteria:
            for at, field in enumerate(fields):
                if field.findtext(tag, "").casefold() == wanted:
                    return [row[at].text for row in rows]
        return []

    # In GDAL's numbers, the usages 5, 3 and 2 are MinMax, Min and Name, and the type 2 is text.
    ids: list[Any] = [*map(as_number, column(("Usage", "5"), ("Usage", "3"), ("Name", "value")))]
    first, step = float(table.get("Row0Min", 0)), float(table.get("BinSize", 1))
    ids = ids or [math.ceil(first + step * at) for at in range(len(rows))]
    return dict(zip(ids, column(("Usage", "2"), ("Type", "2")), strict=False))
