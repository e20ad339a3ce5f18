"""Looking at a scene before it has labels: a sample of its pixels, and a summary of its bands."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.reading.bands import Band
from bayesproj.scenes.reading.gdal import gdal_settings
from bayesproj.scenes.reading.grid import Bounds, Window, golden_steps, show_crs
from bayesproj.scenes.reading.missing import N_CAUSES, Cause, account
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.reader import LARGEST_PIECE_BYTES, PIECE_BYTES, Reader, reading
from bayesproj.scenes.reading.scene import Scene, SceneLike
from bayesproj.statistics.dataset import Skipped

#: The shares of a scene's blocks that a first look reads, and one that must be sure.
GLANCE, SURVEY = 1 / 25, 1 / 4

_PIXELS = 8192  # of which a look takes the same share


def probes(reader: Reader, share: float) -> list[Window]:
    """About that share of the blocks in the scene's extent, or of 400, spread evenly.

    A block is decoded whole however little of it is read. More are taken if they are small.
    """
    extent, (height, width) = reader.scene.extent, reader.scene.block
    tops = range(extent.rows.start // height * height, extent.rows.stop, height)
    lefts = range(extent.columns.start // width * width, extent.columns.stop, width)
    cheap = min(PIECE_BYTES // (height * width * reader.pixel_bytes), 16)
    count = min(max(len(tops) * len(lefts), max(cheap, 2) / GLANCE), 400) * share
    chosen = np.unique((golden_steps(round(count)) * len(tops) * len(lefts)).astype(int)).tolist()
    corners = [(tops[at // len(lefts)], lefts[at % len(lefts)]) for at in chosen]
    blocks = [Window(slice(top, top + height), slice(left, left + width)) for top, left in corners]
    return [reader.pieces(block.clipped_to(extent))[0] for block in blocks]


def sample_pixels(scene: Scene, share: float = SURVEY) -> Floats:
    """The true values of some usable pixels, from that share of the scene's blocks."""
    rng, found = np.random.default_rng(0), []
    with reading(scene) as reader, gdal_settings():
        for window in (windows := probes(reader, share)):
            values, lost = reader.read(window)
            height, width = window.shape
            size = min(math.ceil(_PIXELS * share / len(windows)), height * width)
            at = np.divmod(rng.choice(height * width, size, replace=False, shuffle=False), width)
            found.append(values[at] if lost is None else values[at][lost[at] == 0])
    return scene.calibrated(np.concatenate(found)).astype(np.float64)


@dataclass(frozen=True)
class BandOverview:
    """One band. Its range is of the true values, and `missing` is a share of the pixels."""

    name: str
    file: str
    dtype: str
    wavelength: float | None
    pixel_size: float | None
    nodata: float | None
    scale: float
    offset: float
    minimum: float | None
    maximum: float | None
    missing: float


@dataclass(frozen=True)
class Overview:
    """A scene's grid and bands, as `overview` returns them.

    Attributes
    ----------
    height, width, crs, pixel_size, bounds : the grid
    bands : each band's `name`, `file`, `wavelength`, `minimum`, `maximum`, share `missing`, ...
    sampled : whether the ranges and counts are estimates from a sample
    skipped, notes : the pixels that are left out, by cause, and what else there is to know
    """

    height: int
    width: int
    crs: str
    pixel_size: tuple[float, float] | None
    bounds: Bounds | None
    bands: tuple[BandOverview, ...]
    sampled: bool
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]


def overview(scene: SceneLike) -> Overview:
    """List a scene's bands, grid, CRS, nodata and ranges, as `bayesproj inspect` does.

    Parameters
    ----------
    scene : Scene, or anything that `open_scene` takes

    Returns
    -------
    Overview
    """
    scene = open_scene(scene)
    grid, n_pixels = scene.grid, int(np.prod(scene.extent.shape))
    sampled = n_pixels * len(scene.bands) * scene.bands[0].dtype.itemsize > LARGEST_PIECE_BYTES
    with reading(scene) as strict, reading(replace(scene, gaps=True)) as reader:
        counts, present = np.zeros(N_CAUSES), np.zeros(len(scene.bands))
        lows, highs = np.full((2, len(scene.bands)), np.nan)
        for window in probes(reader, SURVEY) if sampled else reader.pieces(scene.extent):
            values, lost = reader.read(window)
            X = values.reshape(-1, len(scene.bands)) if lost is None else values[lost == 0]
            lows = np.fmin(lows, np.fmin.reduce(X, initial=np.nan))
            highs = np.fmax(highs, np.fmax.reduce(X, initial=np.nan))
            present += len(X) - np.isnan(X).sum(axis=0)
            lost = strict.read(window).lost if np.isnan(X).any() else lost
            codes = np.zeros(window.shape, np.uint8) if lost is None else lost
            counts += np.bincount(codes.ravel(), minlength=N_CAUSES)
    missing = (1 - present / counts.sum()).tolist()
    counts = (counts * n_pixels / counts.sum()).round()
    counts[Cause.REGION] += grid.height * grid.width - n_pixels
    ranges = np.sort(scene.calibrated(np.stack([lows, highs])), axis=0).T.tolist()
    bands = tuple(map(partial(_of_band, scene), scene.bands, ranges, missing))
    skipped, notes = account(counts)
    notes += ("The scene is not rectified.",) * (not grid.is_placed and grid.control is not None)
    size, bounds = (grid.pixel_size, grid.bounds) if grid.is_placed else (None, None)
    about = bands, sampled, skipped, scene.notes + notes
    return Overview(grid.height, grid.width, show_crs(grid.crs), size, bounds, *about)


def _of_band(scene: Scene, band: Band, span: list[float], missing: float) -> BandOverview:
    size = band.source.grid.pixel_size[0] if band.source.grid.is_placed else None
    nodata = next(filter(np.isfinite, scene.nodata_of(band)), None)
    low, high = (None, None) if np.isnan(span[0]) else span
    stored = band.name, band.source.path, band.dtype.name, band.wavelength, size, nodata
    return BandOverview(*stored, *scene.conversion_of(band), low, high, missing)
