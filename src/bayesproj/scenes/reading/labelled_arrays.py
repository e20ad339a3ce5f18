"""A scene held by xarray, in memory or lazily. Neither xarray nor rioxarray is imported."""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import IDENTITY, Affine

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading.bands import Band, BandSource, Planes, is_numbered
from bayesproj.scenes.reading.grid import SAME_PLACE, Grid, Window
from bayesproj.scenes.reading.rasters import in_nanometres
from bayesproj.scenes.reading.series import date_in

_AXES = [("y", "x"), ("lat", "lon"), ("latitude", "longitude"), ("northing", "easting")]
_AXES += [("row", "column"), ("rows", "columns"), ("row", "col")]
_WAVELENGTHS = "wavelength", "wavelengths", "center_wavelength"


def is_xarray(given: Any) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(given, xarray.DataArray | xarray.Dataset)


class LabelledArray(BandSource):
    """Each variable, and each step along a dimension other than y and x, is a band."""

    def __init__(self, given: Any) -> None:
        self.path, self._axes = f"the {type(given).__name__}", _spatial_dimensions(given)
        variables = list(given.data_vars.values()) if hasattr(given, "data_vars") else [given]
        self._arrays = [each for each in variables if set(self._axes) <= set(each.dims)]
        if not self._arrays or any(each.dtype.kind not in "biuf" for each in self._arrays):
            raise ValueError(f"{self.path} must hold real numbers along {self._axes}.")
        opened = {each.encoding.get("source") for each in (given, *self._arrays)}
        self.files = tuple(Path(name) for name in opened if name)
        self._mapping = _grid_mapping(given, self._arrays[0])
        own = [name for name, each in given.coords.items() if {*each.dims} <= {*self._axes}]
        self._coordinates = {name: given[name].variable for name in own if given[name].dims}
        self.grid = self._grid_of(given)
        first = self._arrays[0]
        chunks = dict(first.encoding.get("preferred_chunks") or {})
        chunks |= {axis: sizes[0] for axis, sizes in first.chunksizes.items()}
        self.block = chunks.get(self._axes[0], 1), chunks.get(self._axes[1], self.grid.width)
        self._places: list[tuple[int, dict[Any, int]]] = []
        self.bands = [band for at in range(len(self._arrays)) for band in self._bands_of(at, given)]
        self._valid = [_valid_range(array) for array in self._arrays]
        self.has_masks = any(any(np.isfinite(valid)) or more for *valid, more in self._valid)
        self.is_file = len(self.files) == len(self.bands) == 1 and not self.bands[0].name
        if self.is_file:
            self.path = str(self.files[0])

    def read(
        self, handle: None, indices: Sequence[int], window: Window, out: Planes | None = None
    ) -> Planes:
        parts = []
        for at, run in groupby((self._places[index] for index in indices), lambda place: place[0]):
            variable, places = self._arrays[at].variable, [place for _, place in run]
            # One request for all the bands, so that a chunk which holds several is made once.
            steps = {d: np.unique([p[d] for p in places], return_inverse=True) for d in places[0]}
            wanted = {dimension: distinct for dimension, (distinct, _) in steps.items()}
            values = variable.isel(dict(zip(self._axes, window, strict=True)))
            if any(len(wanted[dimension]) < values.sizes[dimension] for dimension in wanted):
                values = values.isel(wanted)
            planes = values.to_numpy().transpose(values.get_axis_num([*steps, *self._axes]))
            parts.append(planes[tuple(at for _, at in steps.values()) or None])
        return parts[0] if len(parts) == 1 and out is None else np.concatenate(parts, out=out)

    def hidden(self, handle: None, indices: Sequence[int], window: Window) -> Mask:
        """The values that CF attributes, other than the fill value, declare to be missing."""
        planes = self.read(handle, indices, window)
        low, high, codes = zip(*(self._valid[self._places[at][0]] for at in indices), strict=True)
        beyond = (low > planes.T).T | (high < planes.T).T
        return np.asarray(beyond | [*map(np.isin, planes, codes)])

    def like(self, array: Any, names: Sequence[str] | None = None) -> Any:
        """(rows, columns) or (rows, columns, bands) as a DataArray with these coordinates.

        Its bands come first, where rioxarray expects them.
        """
        attributes, coordinates = {}, dict(self._coordinates)
        if isinstance(array, np.ma.MaskedArray):
            attributes = {"_FillValue": array.fill_value} if array.dtype.kind in "iuf" else {}
            array = array.filled()
        if names is not None and array.ndim == 3:
            coordinates["band"] = list(names)
        if self._mapping is not None:
            coordinates[self._mapping.name] = self._mapping.variable
        dimensions = (*self._axes, "band")[: array.ndim]
        result = sys.modules["xarray"].DataArray(array, coordinates, dimensions, attrs=attributes)
        if self._mapping is not None:
            result.encoding["grid_mapping"] = self._mapping.name
        elif self.grid.crs:
            result.attrs |= {"crs": self.grid.crs.to_string(), "transform": self.grid.transform}
        return result.transpose(..., *self._axes)

    def _grid_of(self, given: Any) -> Grid:
        about = {} if self._mapping is None else self._mapping.attrs
        crs, stated = self._crs_of(given, about), IDENTITY
        if "transform" in given.attrs:
            stated = Affine(*given.attrs["transform"][:6])
        elif "GeoTransform" in about:
            stated = Affine.from_gdal(*map(float, about["GeoTransform"].split()))
        height, width = (given.sizes[axis] for axis in self._axes)
        if not all(axis in given.coords for axis in self._axes):
            swath = self._coordinates and stated == IDENTITY
            return Grid(height, width, stated, crs, {} if swath else None)
        y, down = self._edge_and_step(given[self._axes[0]], stated.f, stated.e)
        x, across = self._edge_and_step(given[self._axes[1]], stated.c, stated.a)
        if crs is None and (across, down) == (1, 1):  # the coordinates only count pixels
            return Grid(height, width)
        # stackstac labels a pixel by its top left corner. The labels then lie on the pixel edges of
        # its transform or, where that attribute has been lost, on multiples of the pixel size.
        if "transform" in given.attrs or "epsg" in given.coords:
            steps = (across, down) if stated == IDENTITY else (stated.a, stated.e)
            first = (np.array([x + across / 2, y + down / 2]) - (stated.c, stated.f)) / steps
            is_whole = "spec" in given.attrs or np.allclose(np.abs(steps), np.abs([across, down]))
            if is_whole and np.allclose(first, first.round(), rtol=0, atol=SAME_PLACE):
                x, y = x + steps[0] / 2, y + steps[1] / 2
                # Results get the centres, since rioxarray would write corners half a pixel off.
                for axis, step in zip(self._axes[::-1], steps, strict=True):
                    self._coordinates[axis] = self._coordinates[axis].to_base_variable() + step / 2
        return Grid(height, width, Affine(across, 0, x, 0, down, y), crs)

    def _crs_of(self, given: Any, about: dict[str, Any]) -> Any:
        declared = about.get("crs_wkt") or about.get("spatial_ref") or given.attrs.get("crs")
        if not declared and "grid_mapping_name" in about:
            import pyproj  # it comes with rioxarray and GeoPandas

            declared = pyproj.CRS.from_cf(about).to_wkt()
        if not declared and "epsg" in given.coords and not given["epsg"].ndim:
            declared = int(given["epsg"])
        in_degrees = str(self._axes[0]).lower().startswith("lat")
        return CRS.from_user_input(declared or 4326) if declared or in_degrees else None

    def _edge_and_step(self, axis: Any, edge: float, step: float) -> tuple[float, float]:
        """The stated ones have the exact digits, but are stale after slicing or coarsening."""
        centres, count = axis.to_numpy().astype(np.float64), np.arange(axis.size) + 0.5
        measured = (centres[-1] - centres[0]) / (axis.size - 1) if axis.size > 1 else step
        rounding = float(np.spacing(np.abs(axis.to_numpy()).max())) * (axis.dtype.kind == "f")
        for size in (step, measured):
            for start in (edge, centres[0] - size / 2):
                misfit = np.abs(start + size * count - centres).max()
                if misfit <= SAME_PLACE * abs(size) + rounding:
                    return float(start), float(size)
        raise ValueError(
            f"the {axis.name} coordinates of {self.path} are not evenly spaced. Put it on a "
            "regular grid first."
        )

    def _bands_of(self, at: int, given: Any) -> Iterator[Band]:
        array = self._arrays[at]
        about, dimensions = array.attrs, [each for each in array.dims if each not in self._axes]
        nodata = about.get("_FillValue", about.get("nodata"))
        labels = {dimension: array[dimension].to_numpy() for dimension in dimensions}
        dates = [each for each in dimensions if labels[each].dtype.kind == "M" or each == "time"]
        count = math.prod(len(labels[each]) for each in dimensions if each not in dates)
        time = str(array["time"].values) if "time" in array.coords else ""
        lengths = next((array[key] for key in _WAVELENGTHS if key in array.coords), None)
        for steps in product(*(range(array.sizes[dimension]) for dimension in dimensions)):
            place = dict(zip(dimensions, steps, strict=True))
            own = {dimension: labels[dimension][step] for dimension, step in place.items()}
            date = " ".join(str(own.pop(dimension)) for dimension in dates)
            words = [label for label in own.values() if isinstance(label, str)]
            # rioxarray lists names and scales by the file's band numbers, whatever was selected.
            number = own.get("band", array["band"].values[()] if "band" in array.coords else None)
            described = about.get("long_name") if count == 1 else None
            described = _of_band(about.get("long_name"), number) or described
            named = array is not given or not (own or words)
            if named and array.name and not is_numbered(str(array.name)):
                words = [str(array.name), *(words or map(str, own.values() if count > 1 else ()))]
            elif not words:
                words = [described] if isinstance(described, str) else []
            wavelength = None
            if lengths is not None and set(lengths.dims) <= set(place):
                value = lengths.variable.isel(place, missing_dims="ignore").item()
                unit = lengths.attrs.get("units") or about.get("wavelength_units")
                wavelength = in_nanometres(value, unit)
            self._places.append((at, place))
            scale = float(_of_band(about.get("scales"), number) or about.get("scale_factor", 1))
            offset = float(_of_band(about.get("offsets"), number) or about.get("add_offset", 0))
            band = Band(self, len(self._places) - 1, array.dtype, " ".join(words), wavelength)
            band = replace(band, scale=scale, offset=offset, nodata=nodata and float(nodata))
            yield replace(band, acquisition=date, date=date_in(date or time))


def _of_band(listed: Any, number: Any) -> Any:
    known = isinstance(listed, list | tuple) and isinstance(number, np.integer)
    return listed[number - 1] if known and 0 < number <= len(listed) else None


def _valid_range(array: Any) -> tuple[float, float, list[float]]:
    """The least and the most valid value, and any `missing_value` that xarray has not decoded.

    The limits are of the stored values, so they are unpacked if xarray has unpacked those.
    """

    def numbers(key: str, *default: float) -> list[float]:
        given = array.attrs.get(key, default)
        items = re.findall(r"[^\s,{}]+", given) if isinstance(given, str) else np.ravel(given)
        return [float(item) for item in items]

    limits = numbers("valid_range", *numbers("valid_min", -np.inf), *numbers("valid_max", np.inf))
    scale, offset = array.encoding.get("scale_factor", 1), array.encoding.get("add_offset", 0)
    if (scale, offset) != (1, 0) and "scale_factor" not in array.attrs:
        margin = 0.5 * (np.dtype(array.encoding.get("dtype", int)).kind in "iu")  # for rounding
        limits = sorted((np.add(limits, [-margin, margin]) * scale + offset).tolist())
    return limits[0], limits[-1], numbers("missing_value")


def _spatial_dimensions(given: Any) -> tuple[Any, Any]:
    dimensions = {str(dimension).lower(): dimension for dimension in given.dims}
    for y, x in _AXES:
        if y in dimensions and x in dimensions:
            return dimensions[y], dimensions[x]
    raise ValueError(f"the dimensions are {', '.join(dimensions)}. Rename two of them to y and x.")


def _grid_mapping(given: Any, array: Any) -> Any:
    """The variable whose attributes hold the CRS, by the CF conventions."""
    name = array.encoding.get("grid_mapping") or array.attrs.get("grid_mapping") or "spatial_ref"
    name = name.partition(":")[0]  # its long form also lists coordinates
    known = name in given.coords or name in getattr(given, "data_vars", ())
    return given[name] if known else None
