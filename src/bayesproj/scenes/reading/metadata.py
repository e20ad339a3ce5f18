"""What GDAL leaves unread in a raster's metadata: wavelengths, and parts of an ENVI header."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

_DATA_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin")
_NANOMETRES = {"nanometers": 1, "nanometres": 1, "nm": 1, "micrometers": 1e3, "micrometres": 1e3}
_NANOMETRES |= {"microns": 1e3, "um": 1e3, "µm": 1e3, "millimeters": 1e6, "mm": 1e6}
_NANOMETRES |= {"angstroms": 0.1}
#: How GDAL and ENVI describe a band: "424 Nanometers", or "red (0.66 Micrometers)".
_DESCRIBED = re.compile(rf"(?:(.*?) \()?(\d+\.?\d*) ({'|'.join(_NANOMETRES)})\)?", re.IGNORECASE)


def data_file(path: str) -> str:
    """The path itself or, if it names a header, the data file beside it."""
    header = Path(path)
    if header.suffix.lower() != ".hdr" or not header.is_file():
        return path
    for suffix in (*_DATA_SUFFIXES, *map(str.upper, _DATA_SUFFIXES)):
        if (data := header.with_name(header.stem + suffix)).is_file():
            return str(data)
    raise FileNotFoundError(f"{path} is an ENVI header with no data file beside it. Name that.")


def header_of(dataset: Any) -> dict[str, str]:
    """The header's entries under lower-case keys; empty for other formats."""
    if dataset.driver != "ENVI":
        return {}
    return {key.lower(): value for key, value in dataset.tags(ns="ENVI").items()}


def listed(dataset: Any, header: dict[str, str], key: str) -> list[str]:
    """An entry with an item for each band, or no items if it has another number of them."""
    items = [item.strip() for item in header.get(key, "").strip("{} ,").split(",")]
    return items if key in header and len(items) == dataset.count else []


def bad_bands(dataset: Any, header: dict[str, str]) -> list[bool]:
    if "bbl" not in header:
        return [False] * int(dataset.count)
    flags = listed(dataset, header, "bbl")
    if not (flags and all(re.fullmatch(r"[\d.eE+]+", flag) for flag in flags)):
        raise ValueError(
            f"the bad-band list (bbl) of {dataset.name} needs a 0 or a 1 for each band."
        )
    return [float(flag) == 0 for flag in flags]


def check_length(dataset: Any, header: dict[str, str]) -> None:
    """Refuse a file that ends early, which GDAL would fill up with zeros."""
    path = Path(dataset.name)
    if not header or not path.is_file():
        return
    needed = dataset.count * dataset.height * dataset.width * np.dtype(dataset.dtypes[0]).itemsize
    needed += int(header.get("header_offset", 0))
    length = path.stat().st_size
    if header.get("file_compression", "0").strip() != "0":
        try:
            with gzip.open(path) as stream:
                length = stream.seek(0, io.SEEK_END)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise OSError(f"{path} is truncated or damaged: {error}. Copy it again.") from None
    if length < needed:
        raise OSError(f"{path} is truncated: it holds {length:,} of {needed:,} bytes.")


def reflectance_scale(dataset: Any, header: dict[str, str]) -> float:
    """What turns values into reflectance after their gains and offsets; 1 if nothing is said.

    Some writers state the one factor twice, the second time as every band's gain.
    """
    try:
        scale = 1 / float(header.get("reflectance_scale_factor", 1))
    except (ValueError, ZeroDivisionError):
        return 1.0
    return 1.0 if np.allclose(dataset.scales, scale, atol=0) else scale


def described(dataset: Any, header: dict[str, str]) -> Iterator[tuple[str, float | None]]:
    """Each band's name, which may be empty, and its wavelength in nanometres."""
    names = dataset.descriptions
    if header:  # GDAL would append the wavelengths, and drops a unit such as Index
        names = listed(dataset, header, "band_names") or [""] * dataset.count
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
