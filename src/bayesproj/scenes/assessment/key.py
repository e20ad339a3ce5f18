"""The names and colours that a class map carries, whichever program wrote it."""

from typing import Any, NamedTuple
from xml.etree import ElementTree

import rasterio.shutil
from rasterio.enums import ColorInterp
from rasterio.io import MemoryFile

from bayesproj.scenes.mapping.legend import NAME_TAG, REJECTED_TAG
from bayesproj.scenes.reading.cubes import Cube
from bayesproj.scenes.reading.gdal import failures, open_dataset
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.labels import as_number

_NAME_USAGE, _VALUE_USAGE, _TEXT = "2", "5", "2"  # GDAL's numbers, in an attribute table


class MapKey(NamedTuple):
    """Names and colours by class id, and the id that stands for a rejected pixel."""

    names: dict[Any, str]
    colours: dict[Any, str]
    rejected: int | None = None


def read_key(scene: Scene) -> MapKey:
    """The key of a scene's one band, without names that repeat the ids or each other."""
    source = scene.bands[0].source
    if isinstance(source, Cube) or not source.files:
        return MapKey({}, {})
    path = source.path if source.is_file else source.files[0]  # xarray's, as it was opened
    with failures(f"can't read {path}", "Is it undamaged?"), open_dataset(path) as dataset:
        tags = dataset.tags(1)
        palette = dataset.colormap(1) if dataset.colorinterp[0] == ColorInterp.palette else {}
        # rasterio has no call for categories or attribute tables, but GDAL copies them to a VRT.
        with MemoryFile(ext=".vrt") as copy:
            rasterio.shutil.copy(dataset, copy.name, driver="VRT")
            band = ElementTree.fromstring(copy.read())
    names: dict[Any, Any] = {at: item.text for at, item in enumerate(band.iter("Category"))}
    names |= _attribute_names(band)
    names |= {
        as_number(tag.removeprefix(NAME_TAG)): name
        for tag, name in tags.items()
        if tag.startswith(NAME_TAG)
    }
    rejected = as_number(tags.get(REJECTED_TAG))
    names = {at: name for at, name in names.items() if name and name != str(at) and at != rejected}
    return MapKey(
        names if len(set(names.values())) == len(names) else {},
        {at: f"#{bytes(colour[:3]).hex()}" for at, colour in palette.items()},
        None if rejected is None else int(rejected),
    )


def _attribute_names(band: ElementTree.Element) -> dict[Any, str | None]:
    fields = list(band.iter("FieldDefn"))
    uses, types = ([field.findtext(tag) for field in fields] for tag in ("Usage", "Type"))
    if _VALUE_USAGE not in uses or _TEXT not in types:
        return {}
    name = uses.index(_NAME_USAGE) if _NAME_USAGE in uses else types.index(_TEXT)
    return {
        as_number(row[uses.index(_VALUE_USAGE)].text): row[name].text for row in band.iter("Row")
    }
