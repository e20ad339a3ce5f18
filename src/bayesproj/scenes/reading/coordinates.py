"""Finding coordinates on a grid, from any CRS.

Whether two systems are the same is never asked, since two datums can share a name and one datum
has many spellings. Points are transformed, and what counts is whether they have moved.
"""

from typing import Any

import numpy as np
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.transform import GCPTransformer

from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.reading.grid import SAME_PLACE, Grid, Window

_LATTICE = np.indices((17, 17)).reshape(2, -1).T / 16


def locate(points: Floats, crs: Any, grid: Grid) -> Floats:
    """(x, y) in each row to (column, row); NaN beyond the reach of the grid's projection.

    If either side has no CRS, the two are taken as one coordinate system.
    """
    as_given = grid.to_pixels(points)
    if not (crs and grid.crs):
        return as_given
    points = reprojected(points, crs, grid.crs)
    if grid.crs.is_geographic and grid.bounds[2] > 180:  # longitudes that count on to 360
        points[points[:, 0] < sum(grid.bounds[::2]) / 2 - 180, 0] += 360
    pixels = grid.to_pixels(points)
    return as_given if np.allclose(pixels, as_given, rtol=0, atol=SAME_PLACE) else pixels


def reprojected(points: Floats, crs: Any, to_crs: Any) -> Floats:
    if not len(points) or crs.to_wkt() == to_crs.to_wkt():
        return points.copy()
    moved = np.full_like(points, np.nan)
    valid = np.abs(points[:, 1]) <= (90 if crs.is_geographic else np.inf)
    try:
        moved[valid] = np.transpose(warp.transform(crs, to_crs, *points[valid].T))
    except CPLE_BaseError:  # one point beyond a projection's reach fails them all
        if len(points) > 1:
            return np.vstack([reprojected(half, crs, to_crs) for half in np.array_split(points, 2)])
    return np.where(np.isfinite(moved), moved, np.nan)


def lattice(grid: Grid) -> Floats:
    """(x, y) of points all over a grid, since its corners do not bound it in another CRS."""
    return grid.to_ground(_LATTICE * (grid.width, grid.height))


def footprint(own: Grid, grid: Grid) -> Floats:
    """The least and the most (column, row) of `grid` that `own` covers; NaN if out of reach."""
    pixels = locate(lattice(own), own.crs, grid)
    return np.stack([np.fmin.reduce(pixels), np.fmax.reduce(pixels)])


def window_around(extent: Floats, margin: float = -SAME_PLACE) -> Window:
    """The whole pixels that hold a footprint, on or off the grid."""
    (left, top), (right, bottom) = np.floor(extent[0] - margin), np.ceil(extent[1] + margin)
    return Window(slice(int(top), int(bottom)), slice(int(left), int(right)))


def locate_unrectified(points: Floats, crs: Any, grid: Grid, name: str) -> Floats:
    """`locate` for a scene with ground control points, by the polynomial that GDAL warps with."""
    control = grid.control or {}
    remedy = "Rectify it first, as with gdalwarp, or give labels in pixels, with no CRS."
    if len(control.get("gcps", ())) < 3 or not control["crs"]:
        given = "RPCs, which need the terrain's height" if "rpcs" in control else "no transform"
        raise ValueError(f"can't place {name} on the scene, which has {given}. {remedy}")
    known = np.array([(point.x, point.y, point.col, point.row) for point in control["gcps"]])
    points = np.concatenate([known[:, :2], reprojected(points, crs, control["crs"])])
    # Far from its points, a polynomial may bend back onto the scene.
    spread = np.ptp(known[:, :2], axis=0).max() * max(grid.whole.shape) / np.ptp(known[:, 2:]).max()
    near = (np.abs(points - known[:, :2].mean(axis=0)) <= 1.5 * spread).all(axis=1)
    pixels = np.full_like(points, np.nan)
    try:
        with GCPTransformer(control["gcps"]) as transformer:
            pixels[near, 1], pixels[near, 0] = transformer.rowcol(*points[near].T, op=np.positive)
    except (CPLE_BaseError, ValueError):
        raise ValueError(f"the scene's ground control points lie on a line. {remedy}") from None
    misfit = np.linalg.norm(pixels[: len(known)] - known[:, 2:]) / len(known) ** 0.5
    if not misfit <= 1:
        raise ValueError(
            f"can't place {name} on the scene: its ground control points disagree by "
            f"{misfit:.1f} pixels. {remedy}"
        )
    return pixels[len(known) :]
