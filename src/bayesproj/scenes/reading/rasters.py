"""A raster that GDAL reads."""

import gzip
import io
import re
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.drivers import raster_driver_extensions
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioIOError

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading.bands import ON_BAD_BAND_LIST, PALETTED, Band, BandSource, Planes
from bayesproj.scenes.reading.gdal import failures, on_disk, open_dataset
from bayesproj.scenes.reading.grid import Grid, Window, golden_steps

_DATA_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin")
_NANOMETRES = {"nanometers": 1, "nanometres": 1, "nm": 1, "micrometers": 1e3, "micrometres": 1e3}
_ALPHA_ROWS = 512  # the most that are searched for data, to tell a true alpha band
#: The masks that GDAL derives from nodata values and alpha bands, which are judged here instead.
_DERIVED = ([MaskFlags.all_valid], [MaskFlags.nodata], [MaskFlags.per_dataset, MaskFlags.alpha])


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


class UnknownFormat(OSError):
    """A file that neither GDAL nor its name shows to be a raster."""


class Raster(BandSource):
    """A path, or an open rasterio dataset.

    Each thread opens a path for itself. An open dataset may have no file that could be opened
    again, so threads take turns with it.
    """

    is_file = True

    def __init__(self, given: Any) -> None:
        self._dataset: Any = None if isinstance(given, str) else given
        self._turn: Any = nullcontext() if self._dataset is None else threading.Lock()
        if getattr(given, "closed", False):
            raise ValueError(f"the dataset {given.name} is closed. Give its path instead.")
        self.path: str = data_file(given) if self._dataset is None else given.name
        with self._reading(), self._describing() as dataset:
            if not dataset.count:
                inside = ", ".join(dataset.subdatasets) or "none"
                raise ValueError(f"{self.path} has no bands. Name its subdatasets: {inside}.")
            if any(dtype.startswith("complex") for dtype in dataset.dtypes):
                raise ValueError(f"{self.path} holds complex numbers. Convert them to amplitudes.")
            header = header_of(dataset)
            check_length(dataset, header)
            files: dict[str, None] = {}
            self.grid, self.block = _grid_of(dataset), _files_and_block(dataset, files)
            self.files, self._alpha = tuple(map(on_disk, files)), self._find_alpha(dataset)
            self._masks = [flags not in _DERIVED for flags in dataset.mask_flag_enums]
            self._one_mask = MaskFlags.per_dataset in dataset.mask_flag_enums[0]
            self.has_masks = self._alpha is not None or any(self._masks)
            self.bands = [b for b in self._bands_of(dataset, header) if b.index != self._alpha]

    def open(self) -> Any:
        with self._reading():
            return open_dataset(self.path) if self._dataset is None else None

    def read(
        self, handle: Any, indices: Sequence[int], window: Window, out: Planes | None = None
    ) -> Planes:
        numbers = [index + 1 for index in indices]
        with self._turn, self._reading():
            planes: Planes = (handle or self._dataset).read(numbers, out, window.ranges)
        return planes

    def hidden(self, handle: Any, indices: Sequence[int], window: Window) -> Mask:
        hidden = super().hidden(handle, indices, window)
        if self._alpha is not None:
            hidden = self.read(handle, [self._alpha], window) == 0
        if any(self._masks[index] for index in indices):
            indices = indices[:1] if self._one_mask else indices
            numbers = [index + 1 for index in indices]
            with self._turn, self._reading():
                valid = (handle or self._dataset).read_masks(numbers, window=window.ranges)
            valid[[not self._masks[index] for index in indices]] = 255
            hidden = hidden | (valid == 0)
        return hidden

    def _describing(self) -> Any:
        """GDAL copies an ENVI header into the .aux.xml, and prefers that copy ever after."""
        if self._dataset is not None:
            return nullcontext(self._dataset)
        if (dataset := _first_opening(self.path)).driver != "ENVI":
            return dataset
        dataset.close()
        with rasterio.Env(GDAL_PAM_ENABLED=False):
            return open_dataset(self.path)

    def _reading(self) -> AbstractContextManager[None]:
        return failures(f"can't read {self.path}", "Is it a raster file, and undamaged?")

    def _find_alpha(self, dataset: Any) -> int | None:
        """Writers call any fourth 8-bit band alpha, near infrared too, so its values decide."""
        if dataset.count < 2 or ColorInterp.alpha not in dataset.colorinterp:
            return None
        index: int = dataset.colorinterp.index(ColorInterp.alpha)
        if not _holds_measurements(dataset, index):
            return index
        self.notes = (f"Band {index + 1} of {self.path} is used, though marked as alpha.",)
        return None

    def _bands_of(self, dataset: Any, header: dict[str, str]) -> Iterator[Band]:
        reflectance = reflectance_scale(dataset, header)
        paletted = dataset.count == 1 and dataset.colorinterp[0] == ColorInterp.palette
        if paletted:  # but a ramp of greys leaves the values as they are
            paletted = any(rgba[:3] != (at,) * 3 for at, rgba in dataset.colormap(1).items())
        bad = bad_bands(dataset, header)
        for index, (name, wavelength) in enumerate(described(dataset, header)):
            scale, offset = dataset.scales[index] or 1, dataset.offsets[index]
            units = scale * reflectance, offset * reflectance, dataset.nodatavals[index]
            aside = ON_BAD_BAND_LIST if bad[index] else PALETTED * paletted
            band = Band(self, index, np.dtype(dataset.dtypes[index]), name, wavelength, *units)
            tags = {} if offset else dataset.tags(index + 1)  # of GDAL's Sentinel-2 driver
            added = tags.get("BOA_ADD_OFFSET") or tags.get("RADIO_ADD_OFFSET") or 0
            yield replace(band, aside=aside, product_offset=float(added))


def subdatasets(path: str) -> list[str]:
    """A whole Sentinel-2 product as GDAL's name for each resolution; else the path itself."""
    if not re.search(r"(\.SAFE/?|MTD_MSIL..\.xml|MSIL[^/]*\.zip)$", path):
        return [path]
    path = str(next(Path(path).glob("MTD_MSIL*.xml"), path))
    with failures(f"can't read {path}", "Is the product whole?"), _first_opening(path) as product:
        return [name for name in product.subdatasets if re.search(r":\d+m:", name)] or [path]


def _first_opening(path: str) -> Any:
    """A failure is put down to damage only if a raster could be there."""
    try:
        return open_dataset(path)
    except RasterioIOError:
        file = on_disk(path)
        if not (file.exists() or re.search(r"^/vsi|\w\w:", path)):  # a URL, or a part of a file
            raise FileNotFoundError(f"{path} does not exist.") from None
        if file.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Give the files of its bands.") from None
        known = file.suffix[1:].lower() in raster_driver_extensions()
        if known or not Path(path).is_file() or file.with_suffix(".hdr").exists():
            raise
        raise UnknownFormat(f"{path} is of an unknown format: GDAL can't open it.") from None


def _holds_measurements(dataset: Any, index: int) -> bool:
    """Whether a band has more than two values, in the first rows found that are not all fill."""
    found = np.empty(0)
    for row in dict.fromkeys((golden_steps(_ALPHA_ROWS) * dataset.height).astype(int).tolist()):
        window = (row, row + 1), (0, dataset.width)
        planes = np.concatenate([dataset.read(at, window=window) for at in dataset.indexes])
        found = np.append(found, planes[index, (planes != planes[0]).any(axis=0)])
        if found.size > 8 * dataset.width:
            break
    return bool(found.size and np.isin(found, (0, found.max())).mean() <= 0.75)


def _grid_of(dataset: Any) -> Grid:
    points, their_crs = dataset.gcps
    control = {"gcps": points, "crs": their_crs} if points else {}
    if dataset.rpcs:
        control["rpcs"] = dataset.rpcs
    unrectified = control or dataset.tags(ns="GEOLOCATION")
    place = dataset.transform, dataset.crs or None, control if unrectified else None
    return Grid(dataset.height, dataset.width, *place)


def _files_and_block(dataset: Any, found: dict[str, None]) -> tuple[int, int]:
    """Add every file behind a dataset to `found`, and return the block that is decoded at once.

    GDAL lists the sources of a VRT, but not those of a VRT among them. Its own blocks are nominal.
    """
    height, width = dataset.block_shapes[0] if dataset.count else (0, 0)
    for name in [name for name in dataset.files if name not in found]:
        found[name] = None
        is_virtual = dataset.driver in ("VRT", "GTI", "SENTINEL2") and name != dataset.name
        if is_virtual and on_disk(name).is_file():
            # A source that can't be opened is raw binary, which the VRT itself describes.
            with suppress(OSError), open_dataset(name) as source:
                rows, columns = _files_and_block(source, found)
                if source.count:
                    height, width = rows, dataset.width if columns == source.width else columns
    return height, width
