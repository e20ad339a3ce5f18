"""A raster file that GDAL reads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading import envi
from bayesproj.scenes.reading.bands import Band
from bayesproj.scenes.reading.gdal import failures, open_dataset
from bayesproj.scenes.reading.grid import Grid, Window

_NANOMETRES = {"nanometers": 1, "nanometres": 1, "nm": 1, "micrometers": 1e3, "micrometres": 1e3}
_NANOMETRES |= {"microns": 1e3, "um": 1e3, "µm": 1e3, "millimeters": 1e6, "mm": 1e6}
#: How GDAL and ENVI describe a band: "424 Nanometers", or "red (0.66 Micrometers)".
_DESCRIBED = re.compile(rf"(?:(.*?) \()?(\d+\.?\d*) ({'|'.join(_NANOMETRES)})\)?", re.IGNORECASE)
_ALPHA_ROWS = 5


class RasterFile:
    """The description of a file. It holds no handle: each reader `open`s its own.

    Attributes
    ----------
    block : the rows and columns that are decoded together
    files : the file and its companions, such as a header or the sources of a VRT
    """

    def __init__(self, path: str, number: int = 0) -> None:
        self.path = envi.data_file(path)
        self.notes: tuple[str, ...] = ()
        with self.reading(), open_dataset(self.path) as dataset:
            _check_bands(dataset)
            header = envi.header_of(dataset)
            envi.check_length(dataset, header)
            self.grid = _grid_of(dataset)
            self.block = _block_of(dataset)
            self.files = tuple(map(Path, dataset.files))
            self._alpha = self._find_alpha(dataset)
            self._has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
            bands = _bands_of(dataset, number, header)
            self.bands = [band for band in bands if band.index != self._alpha]

    def open(self) -> Any:
        with self.reading():
            return open_dataset(self.path)

    def read(self, handle: Any, indices: Sequence[int], window: Window) -> NDArray[Any]:
        """Bands of one type, as (rows, columns, bands) over memory that is band after band."""
        with self.reading():
            planes: NDArray[Any] = handle.read(
                [index + 1 for index in indices], window=window.ranges
            )
        return np.moveaxis(planes, 0, 2)

    def hidden(self, handle: Any, window: Window) -> Mask | None:
        """The pixels that a mask or an alpha band hides, if the file has either."""
        if self._alpha is None and not self._has_mask:
            return None
        with self.reading():
            if self._alpha is None:
                return np.asarray(handle.read_masks(1, window=window.ranges) == 0)
            return np.asarray(handle.read(self._alpha + 1, window=window.ranges) == 0)

    def reading(self) -> AbstractContextManager[None]:
        return _reading(self.path)

    def _find_alpha(self, dataset: Any) -> int | None:
        """Writers call any fourth 8-bit band alpha, near infrared too, so its values decide."""
        if dataset.count < 2 or dataset.colorinterp[-1] != ColorInterp.alpha:
            return None
        rows = np.linspace(0, dataset.height, _ALPHA_ROWS + 2)[1:-1].astype(int).tolist()
        windows = [((row, row + 1), (0, dataset.width)) for row in rows]
        values = np.concatenate([dataset.read(dataset.count, window=each) for each in windows])
        if np.isin(values, (0, 255, 65535)).mean() > 0.75:
            return int(dataset.count) - 1
        self.notes = (
            f"Band {dataset.count} of {self.path} is marked as alpha, but holds measurements and "
            "is used as such.",
        )
        return None


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        with failures(f"can't read {path}", "Is it a raster file, and undamaged?"):
            yield
    except OSError as error:
        if "No such file" in str(error) and not Path(path).exists():
            raise FileNotFoundError(f"{path} does not exist.") from None
        raise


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
    return Grid(dataset.height, dataset.width, dataset.transform, dataset.crs or None, control)


def _block_of(dataset: Any) -> tuple[int, int]:
    """A VRT's own blocks are nominal: the work of decoding is in those of its sources."""
    if dataset.driver == "VRT" and len(dataset.files) > 1:
        try:
            with open_dataset(dataset.files[-1]) as source:
                height, width = source.block_shapes[0]
                return height, dataset.width if width == source.width else width
        except OSError:  # raw binary, which the VRT itself describes
            pass
    height, width = dataset.block_shapes[0]
    return height, width


def _bands_of(dataset: Any, source: int, header: dict[str, str]) -> Iterator[Band]:
    bad, reflectance = envi.bad_bands(dataset, header), envi.reflectance_scale(header)
    described = zip(
        dataset.dtypes,
        dataset.descriptions,
        dataset.scales,
        dataset.offsets,
        dataset.nodatavals,
        strict=True,
    )
    for index, (dtype, description, scale, offset, nodata) in enumerate(described):
        name, wavelength = (description or "").strip(), _wavelength(dataset, index + 1)
        if found := _DESCRIBED.fullmatch(name):
            name = found[1] or ""
            wavelength = wavelength or _in_nanometres(found[2], found[3])
        scale = reflectance if scale in (0, 1) else scale
        yield Band(
            source, index, np.dtype(dtype), name, wavelength, scale, offset, nodata, bad[index]
        )


def _wavelength(dataset: Any, number: int) -> float | None:
    tags = {key.lower(): value for key, value in dataset.tags(number).items()}
    if "wavelength" in tags:
        unit = tags.get("wavelength_units") or tags.get("wavelength_unit", "unknown")
        return _in_nanometres(tags["wavelength"], unit)
    return _in_nanometres(dataset.tags(number, ns="IMAGERY").get("CENTRAL_WAVELENGTH_UM", ""), "um")


def _in_nanometres(text: str, unit: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    if unit.lower() == "unknown":  # no sensor sees below 100 nm, and no optical one above 100 µm
        unit = "um" if value < 100 else "nm"
    factor = _NANOMETRES.get(unit.lower())
    return round(value * factor, 6) if factor and value > 0 else None
