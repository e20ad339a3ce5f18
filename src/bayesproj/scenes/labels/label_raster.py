"""Labels from a raster or an array of class ids. Their groups are patches of touching pixels."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Labels, Mask
from bayesproj.runtime.limits import check_class_count
from bayesproj.scenes.labels.groups import connected_components, find_patches
from bayesproj.scenes.labels.placed import PlacedLabels, Stripe, stripe_rows, whole_numbers
from bayesproj.scenes.reading.bands import BandSource
from bayesproj.scenes.reading.fill import FILL_CODES, storable
from bayesproj.scenes.reading.grid import Grid, Window
from bayesproj.scenes.reading.open_files import OpenFiles
from bayesproj.scenes.reading.resampling import Resampling
from bayesproj.statistics.labels import encode_classes


def place_raster(
    source: BandSource, grid: Grid, unlabelled: float | Literal["auto"] | None
) -> PlacedLabels:
    """Read the raster once to find its patches. On another grid, it is read at pixel centres."""
    raster = _LabelRaster(source, grid, unlabelled)
    first_piece, patch_of_piece, y = _number_patches(raster, grid)

    def stripe(rows: slice) -> Stripe:
        if rows.start not in first_piece:
            return Stripe()
        positions, values = raster.labelled(rows)
        pieces, _ = find_patches(positions, values, grid.width)
        return Stripe(positions, patch_of_piece[first_piece[rows.start] :][pieces])

    moved = not raster.resampling.same
    notes = (f"{source.path} is on another grid, and was read at each pixel's centre.",) * moved
    groups = whole_numbers(y), np.arange(len(y)), np.zeros(len(y), bool)
    return PlacedLabels(source.path, source.files, stripe, *groups, notes=notes)


class _LabelRaster:
    def __init__(
        self, source: BandSource, grid: Grid, unlabelled: float | Literal["auto"] | None
    ) -> None:
        if len(source.bands) != 1:
            raise ValueError(
                f"{source.path} has {len(source.bands)} bands, but a label raster has one, "
                "which holds a class id for each pixel."
            )
        self._band, self._width = source.bands[0], grid.width
        self.resampling, nodata = Resampling(source, grid), self._band.nodata
        if unlabelled == "auto":
            self._unlabelled = [nodata or 0, *storable(FILL_CODES, self._band.dtype)]
        else:
            self._unlabelled = [] if unlabelled is None else [unlabelled, nodata or unlabelled]

    def labelled(self, rows: slice) -> tuple[Indices, Labels]:
        """The positions of the labelled pixels in some whole rows, and their classes."""
        values, labelled = self._read(Window(rows, slice(0, self._width)))
        for value in self._unlabelled:
            labelled &= values != value
        if values.dtype.kind == "f":
            labelled &= np.abs(values) < np.float32(2**63)  # which NaN fails too
        return np.flatnonzero(labelled) + rows.start * self._width, values[labelled]

    def _read(self, window: Window) -> tuple[NDArray[Any], Mask]:
        """The values in a window of the scene, and where the raster has them."""
        with OpenFiles({self._band.source: self.resampling}) as files:
            (values,), absent = files.read([self._band], window), files.absent([self._band], window)
        return values, np.ones(window.shape, bool) if absent is None else absent[0] == 0


def _number_patches(raster: _LabelRaster, grid: Grid) -> tuple[dict[int, int], Indices, Labels]:
    """Number the pieces of patches that each stripe holds, and join those that meet at its edges.

    Returns the number of the first piece in each stripe that has any, by its top row; the patch
    of each piece; and the class of each patch.
    """
    first_piece, classes, joins, count = {}, [], [], 0
    last_row: list[NDArray[Any]] = []
    for rows in stripe_rows(grid):
        positions, values = raster.labelled(rows)
        pieces, firsts = find_patches(positions, values, grid.width)
        classes.append(values[firsts])
        check_class_count(len(encode_classes(classes[-1])[0]))
        if len(positions):
            first_piece[rows.start] = count
        pixels, count = [positions, values, pieces + count], count + len(firsts)
        top, bottom = np.searchsorted(
            positions, grid.width * np.array([rows.start + 1, rows.stop - 1])
        )
        above = last_row or [each[:0] for each in pixels]
        places, y, own = (np.append(a, b[:top]) for a, b in zip(above, pixels, strict=True))
        seams, firsts = find_patches(places, y, grid.width)
        joins.append(np.unique([own, own[firsts][seams]], axis=1))
        last_row = [each[bottom:] for each in pixels]
    patches, first_pieces = connected_components(count, *np.hstack(joins))
    return first_piece, patches, np.concatenate(classes)[first_pieces]
