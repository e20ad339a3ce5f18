"""How much ground the pixels of a grid cover."""

from typing import Any

import numpy as np
from rasterio import warp
from rasterio._err import CPLE_BaseError

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.scenes.reading.grid import Grid

_HECTARE = 10_000
_LATTICE_SIDE = 129  # measured rows and columns; interpolation errs by 0.01% on the whole globe
#: A projection that distorts areas less, as UTM does, keeps its own areas, which a GIS shows too.
_TOLERATED_DISTORTION = 0.01


class PixelAreas:
    """Areas on the ellipsoid, where those of a grid's own plane would be wrong.

    Attributes
    ----------
    uniform : the area of every pixel, if all have the same. It is 1 if the unit is not known.
    in_hectares : whether the unit is known
    notes : what the user should know of the areas
    """

    def __init__(self, grid: Grid) -> None:
        self.in_hectares = bool(grid.crs and grid.is_placed)
        self.uniform: float | None = 1.0
        self.notes: tuple[str, ...] = (
            "The map has no CRS, so its areas are shares and not hectares.",
        )
        if not self.in_hectares:
            return
        planar = abs(grid.transform.determinant) * grid.crs.units_factor[1] ** 2 / _HECTARE
        self.uniform, self.notes = planar, ()
        self._rows, columns = (
            np.linspace(0, side - 1, min(side, _LATTICE_SIDE)) for side in grid.whole.shape
        )
        try:
            measured = _on_ellipsoid(grid, *np.meshgrid(columns, self._rows))
        except CPLE_BaseError as error:
            if grid.crs.is_geographic:
                raise ValueError(f"can't find the area of the map's pixels: {error}") from None
            self.notes = ("The map reaches beyond the globe, so its areas are those of its plane.",)
            return
        if np.abs(measured / planar - 1).max() > _TOLERATED_DISTORTION:
            self.uniform = None
            self._across = np.array([np.interp(range(grid.width), columns, at) for at in measured])

    def of(self, rows: slice) -> Floats:
        """The area of each pixel in some whole rows, flat, where it is not uniform."""
        places = np.interp(range(rows.start, rows.stop), self._rows, range(len(self._rows)))
        above, below = (self._across[end(places).astype(int)] for end in (np.floor, np.ceil))
        return np.asarray(above + (places % 1)[:, None] * (below - above)).ravel()

    def totals(
        self, codes: Indices, n_codes: int, rows: slice, among: Mask | slice = slice(None)
    ) -> Floats:
        """The pixels, then the areas, of the codes of the pixels `among` some whole rows."""
        counts = np.bincount(codes, minlength=n_codes)
        if self.uniform:
            return np.array([counts, counts * self.uniform])
        return np.array([counts, np.bincount(codes, self.of(rows)[among], n_codes)])


def _on_ellipsoid(grid: Grid, columns: Floats, rows: Floats) -> Floats:
    """Each pixel's area, as half the cross product of its diagonals in geocentric space."""

    def corner(across: int, down: int) -> Any:
        x, y = grid.to_ground(np.stack([columns.ravel() + across, rows.ravel() + down], axis=1)).T
        if grid.crs.is_geographic:  # a global grid's last row may overhang the pole
            pole = np.pi / 2 / grid.crs.units_factor[1]
            y = y.clip(-pole, pole)
        return np.transpose(warp.transform(grid.crs, "EPSG:4978", x, y, np.zeros(len(x))))

    normals = np.cross(corner(1, 1) - corner(0, 0), corner(0, 1) - corner(1, 0))
    return np.asarray(np.linalg.norm(normals, axis=1).reshape(rows.shape) / (2 * _HECTARE))
