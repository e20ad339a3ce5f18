"""The names and wavelengths that rasters give their bands."""

import re
from collections.abc import Iterator
from typing import Any

from bayesproj.scenes.reading import envi

_NANOMETRES = {"nanometers": 1, "nanometres": 1, "nm": 1, "micrometers": 1e3, "micrometres": 1e3}
_NANOMETRES |= {"microns": 1e3, "um": 1e3, "µm": 1e3, "millimeters": 1e6, "mm": 1e6}
_NANOMETRES |= {"angstroms": 0.1}
#: How GDAL and ENVI describe a band: "424 Nanometers", or "red (0.66 Micrometers)".
_DESCRIBED = re.compile(rf"(?:(.*?) \()?(\d+\.?\d*) ({'|'.join(_NANOMETRES)})\)?", re.IGNORECASE)


def described(dataset: Any, header: dict[str, str]) -> Iterator[tuple[str, float | None]]:
    """Each band's name, which may be empty, and its wavelength in nanometres."""
    names = dataset.descriptions
    if header:  # GDAL would append the wavelengths, and drops a unit such as Index
        names = envi.listed(dataset, header, "band_names") or [""] * dataset.count
    for number, description in enumerate(names, 1):
        name, wavelength = (description or "").strip(), _wavelength(dataset, header, number)
        if name.startswith(f"{dataset.tags(number).get('BANDNAME')}, "):
            name = name.partition(",")[0]  # GDAL's "B4, central wavelength 665 nm"
        if found := _DESCRIBED.fullmatch(name):
            name, wavelength = found[1] or "", wavelength or in_nanometres(found[2], found[3])
        yield name, wavelength


def _wavelength(dataset: Any, header: dict[str, str], number: int) -> float | None:
    tags = {key.lower(): value for key, value in dataset.tags(number).items()}
    if "wavelength" not in tags:
        imagery = dataset.tags(number, ns="IMAGERY")
        return in_nanometres(imagery.get("CENTRAL_WAVELENGTH_UM", ""), "um")
    unit = (header or tags).get("wavelength_units") or tags.get("wavelength_unit")
    if unit is None and in_nanometres(tags["wavelength"], "nm") == number:
        return None  # an index that lost its unit when the file was converted
    return in_nanometres(tags["wavelength"], unit)


def in_nanometres(number: Any, unit: str | None) -> float | None:
    """None unless it is a length."""
    try:
        value = float(number)
    except (TypeError, ValueError):
        return None
    unit = (unit or "unknown").strip().lower()
    if unit == "unknown":  # no sensor sees below 100 nm, and no optical one above 100 µm
        unit = "um" if value < 100 else "nm"
    factor = _NANOMETRES.get(unit)
    return round(value * factor, 6) if factor and value > 0 else None
