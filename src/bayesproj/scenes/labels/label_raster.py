"""Training labels from a raster or an array of class ids."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Indices, Mask
from bayesproj.runtime.limits import check_class_count
from bayesproj.scenes.labels.source import NONE, Labelled, whole_numbers
from bayesproj.scenes.reading.bands import Source
from bayesproj.scenes.reading.grid import Grid, Window
from bayesproj.scenes.reading.handles import Handles
from bayesproj.scenes.reading.missing import fill_values
from bayesproj.scenes.reading.resampling import Resampling
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode_classes


class LabelRaster:
    """A `LabelSource`. One on another grid is read at the centres of the scene's pixels."""

    has_polygons = False
    losses: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()

    def __init__(
        self, source: Source, grid: Grid, unlabelled: float | Literal["auto"] | None
    ) -> None:
        self.path, self.files, self._width = source.path, source.files, grid.width
        self.in_scene: dict[Any, int] = {}
        self.colours: dict[Any, str] = {}
        if len(source.bands) != 1:
            raise ValueError(
                f"{self.path} has {len(source.bands)} bands, but a label raster has one, "
                "which holds a class id for each pixel."
            )
        self._band, self._resampling = source.bands[0], Resampling(source, grid)
        nodata = self._band.nodata
        if unlabelled == "auto":
            self._unlabelled = [nodata or 0, *fill_values(self._band.dtype, shared=False).tolist()]
        else:
            self._unlabelled = [] if unlabelled is None else [unlabelled, nodata or unlabelled]
        if not self._resampling.same:
            self.notes = (f"{self.path} is on another grid, and was read at each pixel's centre.",)

    def stripe(self, rows: slice) -> Labelled:
        values, labelled = self._read(Window(rows, slice(0, self._width)))
        for value in self._unlabelled:
            labelled &= values != value
        if values.dtype.kind == "f":
            labelled &= np.abs(values) < np.float32(2**63)  # and so not NaN
        if not labelled.any():
            return Labelled(NONE, NONE, NONE)
        labels, codes = encode_classes(values[labelled])
        check_class_count(len(labels))
        positions = np.flatnonzero(labelled) + rows.start * self._width
        return Labelled(positions, whole_numbers(labels), codes)

    def ids(self, areas: Indices, positions: Indices) -> None:
        """Patches have no ids."""

    def _read(self, window: Window) -> tuple[NDArray[Any], Mask]:
        """The values in a window of the scene, and where the raster has them."""
        source, indices, lookup = (
            self._band.source,
            [self._band.index],
            self._resampling.onto(window),
        )
        values = np.empty((1, *window.shape), self._band.dtype)
        with Handles() as handles, handles.lent(source) as handle:
            lookup.read(lambda part, out: source.read(handle, indices, part, out), values)
            hidden = lookup.flags(lambda part: source.hidden(handle, indices, part))
        known = np.ones(window.shape, bool) if hidden is None else ~hidden[0]
        return values[0], known if lookup.outside is None else known & ~lookup.outside
