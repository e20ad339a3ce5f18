"""A scene: bands on one grid, from one source or a stack of them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Floats
from bayesproj.runtime.files import PathLike
from bayesproj.runtime.limits import check_feature_count
from bayesproj.scenes.reading import envi
from bayesproj.scenes.reading.bands import (
    Band,
    BandChoice,
    choose_bands,
    is_numbered,
    list_bands,
    name_bands,
    stacking_order,
)
from bayesproj.scenes.reading.cubes import Cube, is_cube_file, load_cube
from bayesproj.scenes.reading.grid import Grid
from bayesproj.scenes.reading.rasters import RasterFile

Source: TypeAlias = RasterFile | Cube
SceneLike: TypeAlias = "Scene | PathLike | Sequence[PathLike] | NDArray[Any]"
Nodata: TypeAlias = float | Literal["declared"] | None


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """What `open_scene` returns. It holds no open file, and threads may share it.

    Attributes
    ----------
    stack : every band of the sources, in order
    bands : those in use
    chosen : whether the user chose them, which then overrides how a model's bands are matched
    masked : whether the sources' masks and alpha bands count
    """

    sources: tuple[Source, ...]
    stack: tuple[Band, ...]
    bands: tuple[Band, ...]
    chosen: bool = False
    masked: bool = True
    gaps: bool = False

    @property
    def grid(self) -> Grid:
        return self.sources[0].grid

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.grid.height, self.grid.width, len(self.bands)

    @property
    def names(self) -> tuple[str, ...]:
        """The bands' names. Some of a numbered stack are "band 2 of 7", and match only its like."""
        whole = self.bands == self.stack
        return tuple(band.name if whole else self.full_name(band) for band in self.bands)

    @property
    def wavelengths(self) -> tuple[float, ...] | None:
        """In nanometres, if every band has one."""
        known = tuple(band.wavelength for band in self.bands if band.wavelength)
        return known if len(known) == len(self.bands) else None

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(file for source in self.sources for file in source.files)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = tuple(note for source in self.sources for note in source.notes)
        if bad := [band for band in self.stack if band.bad and band not in self.bands]:
            notes += (f"The header's bad-band list leaves out {list_bands(bad)}.",)
        return notes

    @property
    def block(self) -> tuple[int, int]:
        """The smallest rectangle that holds a block of every source in use."""
        heights, widths = zip(
            *(self.sources[band.source].block for band in self.bands), strict=True
        )
        return min(max(heights), self.grid.height), min(max(widths), self.grid.width)

    @property
    def calibration(self) -> tuple[Floats, Floats] | None:
        """Each band's scale and offset, or None if the stored values are the true ones."""
        scales, offsets = np.array([(band.scale, band.offset) for band in self.bands], float).T
        return (scales, offsets) if (scales != 1).any() or offsets.any() else None

    def calibrated(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Stored values, with bands along the last axis, after their scales and offsets."""
        calibration = self.calibration
        return stored if calibration is None else stored * calibration[0] + calibration[1]

    def with_coordinates(self, array: Any, names: Sequence[str] | None = None) -> Any:
        return array

    def full_name(self, band: Band) -> str:
        return f"{band.name} of {len(self.stack)}" if is_numbered(band.name) else band.name

    def __repr__(self) -> str:
        return f"Scene({self.grid.height} × {self.grid.width} pixels, {list_bands(self.bands)})"


def open_scene(
    source: SceneLike, *, bands: BandChoice | None = None, nodata: Nodata = "declared"
) -> Scene:
    """Describe a scene. Pixels are read later, a window at a time.

    Parameters
    ----------
    source : a path, a list of paths to stack, or an array of shape (rows, columns, bands)
    bands : those to use, as in `[1, 2, "B8A"]` or "1-5,7,400-900nm"; by default all that are
        not on an ENVI header's bad-band list
    nodata : the stored value that marks a missing pixel, in place of what the files declare.
        None ignores what they declare, masks included. NaN and infinity are always missing.
    """
    scene = source if isinstance(source, Scene) else _stacked(source)
    if bands is not None:
        scene = replace(scene, bands=choose_bands(scene.stack, bands), chosen=True)
    if not scene.bands:
        raise ValueError("every band is on the header's bad-band list. Name some with --bands.")
    if nodata != "declared":
        value = None if nodata is None else float(nodata)
        scene = replace(
            scene,
            stack=tuple(replace(band, nodata=value) for band in scene.stack),
            bands=tuple(replace(band, nodata=value) for band in scene.bands),
            masked=nodata is not None,
        )
    return scene


def open_source(path: str, number: int = 0, dimensions: int = 3) -> Source:
    return load_cube(path, number, dimensions) if is_cube_file(path) else RasterFile(path, number)


def _stacked(given: Any) -> Scene:
    if isinstance(given, str | os.PathLike):
        given = [given]
    sources: list[Source]
    if hasattr(given, "shape"):
        if len(given.shape) != 3:
            raise ValueError(
                f"a scene has the shape (rows, columns, bands), but the array has {given.shape}."
            )
        sources = [Cube(given)]
    else:
        # A pattern such as scene.* names an ENVI file twice: by its data and by its header.
        paths = list(dict.fromkeys(envi.data_file(os.fspath(path)) for path in given))
        sources = [open_source(path, at) for at, path in enumerate(stacking_order(paths))]
    if not sources:
        raise ValueError("the list of a scene's files is empty. Does the pattern match any?")
    for other in sources[1:]:
        if difference := sources[0].grid.difference(other.grid):
            raise ValueError(
                f"{other.path} is not on the grid of {sources[0].path}: it has {difference}. "
                "Leave it out, or resample the files to one grid first."
            )
    found = [band for each in sources for band in each.bands]
    check_feature_count(len(found))
    stack = name_bands(found, [each.path for each in sources])
    return Scene(tuple(sources), stack, tuple(band for band in stack if not band.bad))
