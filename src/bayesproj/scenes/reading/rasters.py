"""A raster that GDAL reads."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.drivers import raster_driver_extensions
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioIOError

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading import envi
from bayesproj.scenes.reading.bands import ON_BAD_BAND_LIST, PALETTED, Band, BandSource, Planes
from bayesproj.scenes.reading.gdal import failures, on_disk, open_dataset
from bayesproj.scenes.reading.grid import Grid, Window
from bayesproj.scenes.reading.wavelengths import described

_ALPHA_ROWS = 8, 512  # the fewest rows that decide, and the most that are searched for data
#: The masks that GDAL derives from nodata values and alpha bands, which are judged here instead.
_DERIVED = ([MaskFlags.all_valid], [MaskFlags.nodata], [MaskFlags.per_dataset, MaskFlags.alpha])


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
        self._turn: AbstractContextManager[Any] = nullcontext()
        if self._dataset is not None:
            if given.closed:
                raise ValueError(f"the dataset {given.name} is closed. Give its path instead.")
            self._turn = threading.Lock()
        self.path: str = envi.data_file(given) if self._dataset is None else given.name
        with self._reading(), self._describing() as dataset:
            _check_bands(dataset)
            header = envi.header_of(dataset)
            envi.check_length(dataset, header)
            self.grid = _grid_of(dataset)
            self.block = _block_of(dataset)
            self.files = tuple(map(on_disk, _files_behind(dataset, {})))
            self._alpha = self._find_alpha(dataset)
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
            with self._turn, self._reading():
                valid = (handle or self._dataset).read_masks(
                    [index + 1 for index in indices], window=window.ranges
                )
            valid[[not self._masks[index] for index in indices]] = 255
            hidden = hidden | (valid == 0)
        return hidden

    @contextmanager
    def _describing(self) -> Iterator[Any]:
        """GDAL copies an ENVI header into the .aux.xml, and prefers that copy ever after."""
        if self._dataset is not None:
            yield self._dataset
            return
        with _first_opening(self.path) as dataset:
            if dataset.driver != "ENVI":
                yield dataset
                return
        with rasterio.Env(GDAL_PAM_ENABLED=False), open_dataset(self.path) as dataset:
            yield dataset

    def _reading(self) -> AbstractContextManager[None]:
        return failures(f"can't read {self.path}", "Is it a raster file, and undamaged?")

    def _find_alpha(self, dataset: Any) -> int | None:
        """Writers call any fourth 8-bit band alpha, near infrared too, so its values decide."""
        if dataset.count < 2 or ColorInterp.alpha not in dataset.colorinterp:
            return None
        index: int = dataset.colorinterp.index(ColorInterp.alpha)
        values = _beside_data(dataset, index + 1)
        if not values.size or np.isin(values, (0, values.max())).mean() > 0.75:
            return index
        self.notes = (
            f"Band {index + 1} of {self.path} is marked as alpha, but holds measurements and is "
            "used as such.",
        )
        return None

    def _bands_of(self, dataset: Any, header: dict[str, str]) -> Iterator[Band]:
        reflectance = envi.reflectance_scale(dataset, header)
        paletted = dataset.count == 1 and dataset.colorinterp[0] == ColorInterp.palette
        if paletted:  # but a ramp of greys leaves the values as they are
            paletted = any(rgba[:3] != (at,) * 3 for at, rgba in dataset.colormap(1).items())
        columns = zip(
            dataset.dtypes,
            described(dataset, header),
            dataset.scales,
            dataset.offsets,
            dataset.nodatavals,
            envi.bad_bands(dataset, header),
            strict=True,
        )
        for index, (dtype, (name, wavelength), scale, offset, nodata, bad) in enumerate(columns):
            calibration = (scale or 1) * reflectance, offset * reflectance
            aside = ON_BAD_BAND_LIST if bad else PALETTED * paletted
            band = Band(self, index, np.dtype(dtype), name, wavelength, *calibration, nodata)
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
        if re.search(r"^/vsi|\w\w:", str(file)):  # a URL, or a part of a file
            raise
        if not file.exists():
            raise FileNotFoundError(f"{path} does not exist.") from None
        if file.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Give the files of its bands.") from None
        known = file.suffix[1:].lower() in raster_driver_extensions()
        if known or file != Path(path) or file.with_suffix(".hdr").exists():
            raise
        raise UnknownFormat(f"{path} is of an unknown format: GDAL can't open it.") from None


def _beside_data(dataset: Any, number: int) -> Planes:
    """A sample of one band, at pixels that are not fill: there the bands are not all equal."""
    fewest, most = _ALPHA_ROWS
    golden_steps = np.arange(1, most + 1) * (5**0.5 - 1) / 2 % 1  # evenly spread at any length
    found = [np.empty(0)]
    for row in dict.fromkeys((golden_steps * dataset.height).astype(int).tolist()):
        window = (row, row + 1), (0, dataset.width)
        planes = np.concatenate([dataset.read(at, window=window) for at in dataset.indexes])
        if (varied := (planes != planes[0]).any(axis=0)).any():
            found.append(planes[number - 1, varied])
        if len(found) > fewest:
            break
    return np.concatenate(found)


def _check_bands(dataset: Any) -> None:
    if dataset.count == 0:
        inside = ", ".join(dataset.subdatasets) or "none"
        raise ValueError(f"{dataset.name} has no bands of its own. Name its subdatasets: {inside}.")
    if any(dtype.startswith("complex") for dtype in dataset.dtypes):
        raise ValueError(f"{dataset.name} holds complex numbers. Convert them to amplitudes first.")


def _grid_of(dataset: Any) -> Grid:
    points, their_crs = dataset.gcps
    control = {"gcps": points, "crs": their_crs} if points else {}
    if dataset.rpcs:
        control["rpcs"] = dataset.rpcs
    unrectified = control or dataset.tags(ns="GEOLOCATION")
    place = dataset.transform, dataset.crs or None, control if unrectified else None
    return Grid(dataset.height, dataset.width, *place)


def _files_behind(dataset: Any, found: dict[str, None]) -> dict[str, None]:
    """GDAL lists the sources of a VRT, but not those of a VRT among them."""
    for name in dataset.files:
        if name not in found:
            found[name] = None
            if dataset.driver in ("VRT", "GTI") and name != dataset.name:
                with _source_of_vrt(name) as source:
                    if source is not None:
                        _files_behind(source, found)
    return found


def _block_of(dataset: Any) -> tuple[int, int]:
    """A VRT's own blocks are nominal: the work of decoding is in those of its sources."""
    if dataset.driver in ("VRT", "SENTINEL2") and len(dataset.files) > 1:
        with _source_of_vrt(dataset.files[-1]) as source:
            if source is not None:
                height, width = source.block_shapes[0]
                return height, dataset.width if width == source.width else width
    height, width = dataset.block_shapes[0]
    return height, width


def _source_of_vrt(name: str) -> Any:
    """It opens as None if it is raw binary, which the VRT itself describes, or is not local."""
    try:
        return open_dataset(name) if on_disk(name).is_file() else nullcontext()
    except OSError:
        return nullcontext()
