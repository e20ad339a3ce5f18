"""How classes appear in a map: their ids, its type, their colours and their names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from bayesproj.model.fitted import FittedModel
from bayesproj.runtime.arrays import Labels
from bayesproj.runtime.colours import class_colours, parse_colour, to_rgb
from bayesproj.runtime.quoting import listing
from bayesproj.statistics.labels import match, show

SIDECAR = ".aux.xml"
#: The names travel inside the file too, in case it is sent on without its sidecar.
NAME_TAG, REJECTED_TAG = "CLASS_", "REJECTED"

_TYPES = (np.uint8, np.uint16, np.int16, np.int32, np.uint32, np.int64)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")  # XML can't hold these
_LARGEST_NODATA = 2**53  # GDAL keeps nodata as a double


@dataclass(frozen=True, eq=False)
class Legend:
    """The id of each class in a map, and two more that no class has.

    Labels that are whole numbers are their own ids. Others are numbered from 1, in order.
    """

    labels: Labels
    ids: NDArray[np.integer[Any]]
    nodata: int
    rejected: int | None
    colours: Sequence[str | None] | None = None

    @staticmethod
    def of(
        labels: Labels, rejects: bool = False, colours: Sequence[str | None] | None = None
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
                return Legend(labels, np.array(ids, dtype), free[0], rejected, colours)
        raise ValueError(
            f"the class id {max(ids, key=abs)} does not fit a 64-bit map. Renumber it."
        )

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

    @property
    def palette(self) -> dict[int, tuple[int, ...]]:
        colours = [*class_colours(self.labels.tolist(), self.colours), "#000000"]
        opaque = [(*to_rgb(colour), 255) for colour in colours]
        return dict(zip(self.names, opaque, strict=False)) | {self.nodata: (0, 0, 0, 0)}

    def look_up(self, codes: NDArray[Any]) -> NDArray[Any]:
        """`values[codes]`. Most ids are their codes plus one number, and adding is far quicker."""
        values = self.values
        if values.dtype != codes.dtype:
            return values.take(codes)
        ids = codes + values[0]
        for code in np.flatnonzero(values != values[0] + np.arange(len(values), dtype=ids.dtype)):
            np.copyto(ids, values[code], where=codes == int(code))
        return np.asarray(ids)

    def describe(self, dataset: Any) -> None:
        """Put the names and the colours into a GeoTIFF."""
        tags = {f"{NAME_TAG}{value}": name for value, name in self.names.items()}
        dataset.update_tags(1, **tags, **({REJECTED_TAG: self.rejected} if self.rejected else {}))
        if self.has_palette:
            dataset.write_colormap(1, self.palette)

    def names_as_xml(self) -> ElementTree.Element:
        """Where QGIS looks for names in the sidecar: categories, or an attribute table."""
        band = ElementTree.Element("PAMRasterBand", band="1")
        names, palette = self.names, self.palette
        if self.has_palette:
            categories = ElementTree.SubElement(band, "CategoryNames")
            for value in range(max(names) + 1):
                ElementTree.SubElement(categories, "Category").text = names.get(value)
        else:
            table = ElementTree.SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
            # Each field's name, then GDAL's numbers for its type and its use.
            fields = ("Value", 1, 5), ("Class", 2, 2), ("R", 0, 6), ("G", 0, 7), ("B", 0, 8)
            for at, field in enumerate(fields):
                definition = ElementTree.SubElement(table, "FieldDefn", index=str(at))
                for tag, text in zip(("Name", "Type", "Usage"), field, strict=True):
                    ElementTree.SubElement(definition, tag).text = str(text)
            for at, (value, name) in enumerate(names.items()):
                row = ElementTree.SubElement(table, "Row", index=str(at))
                for cell in (value, name, *palette[value][:3]):
                    ElementTree.SubElement(row, "F").text = str(cell)
        return band


def legend_colours(model: FittedModel, given: Mapping[Any, str] | None) -> list[str | None]:
    """The model's colours, with those given by label in their place."""
    labels, chosen = model.classes_.tolist(), colours_by_label(given or {}, model.classes_)
    return [*map(chosen.get, labels, model.colours or [None] * len(labels))]


def colours_by_label(given: Mapping[Any, str], classes: Labels) -> dict[Any, str]:
    """Each as "#rrggbb", under its class's own spelling."""
    labels, known = match(given, classes), classes.tolist()
    if odd := [label for label in labels if label not in known]:
        raise ValueError(
            f"there is a colour for {show(odd[0])}, but the classes are {listing(known)}."
        )
    return dict(zip(labels, map(parse_colour, given.values()), strict=True))
