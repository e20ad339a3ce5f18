"""From what a user gives to a `Scene`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bayesproj.scenes.reading.assembly import assemble, is_vector
from bayesproj.scenes.reading.bands import BandChoice, choose_bands, on_every_date
from bayesproj.scenes.reading.grid import NoOverlap, show_bounds, show_crs
from bayesproj.scenes.reading.layout import grid_for
from bayesproj.scenes.reading.masking import with_masks
from bayesproj.scenes.reading.masks import MaskValues
from bayesproj.scenes.reading.scene import Scene, SceneLike
from bayesproj.scenes.reading.series import composites


def open_scene(
    source: SceneLike,
    *,
    bands: BandChoice | None = None,
    nodata: float | str | Sequence[float | str] | None = "declared",
    mask: Any = "quality",
    mask_values: MaskValues | None = None,
    region: Any = None,
    gaps: bool | None = None,
    every: str | None = None,
    scale: float | None = None,
    offset: float | None = None,
) -> Scene:
    """Describe a scene. Pixels are read later, a window at a time.

    Parameters
    ----------
    source : path, list of paths, array, xarray object or open rasterio dataset
        Files of one place are stacked on the finest grid, and files with the same bands that
        adjoin or overlap are one mosaic. A plain array is (rows, columns, bands).
    bands : str or list, optional
        Those to use, as in `[1, 2, "B8A"]` or "1-5,7,400-900nm". By default all are, but for
        quality layers, by-products and those on an ENVI header's bad-band list.
    nodata : float, list of floats or None, optional
        The stored values that mark a missing pixel, in place of what the files declare. None
        ignores what they declare, masks included, and looks for no undeclared fill. NaN and
        infinity are always missing.
    mask : band, raster or polygons, or a list of these, optional
        What else leaves pixels out: the number or name of one of the scene's bands, a raster on
        any grid ("clouds.tif", or "stack.tif:8" for one band of it), or polygons. A raster with
        a date in its name masks that date of a series. Quality layers among the bands, such as
        QA_PIXEL and SCL, mask fill, cloud and shadow unless this is None.
    mask_values : str or list of numbers, optional
        The values of `mask` that leave a pixel out, as in "3,8-10". By default all but 0 do.
        Without `mask`, they replace the codes of the scene's quality layer.
    region : path, GeoDataFrame or shapely geometry, optional
        Polygons, outside which no pixel is read, trained on or mapped.
    gaps : bool, optional
        Whether a pixel that lacks some bands is used with those that it has. By default it is if
        the model was trained so, or if `every` is given.
    every : str, optional
        "month", or days such as "16d": make a series into composites of that length, each the
        median of its period's usable values.
    scale, offset : float, optional
        A value is `stored * scale + offset`. Each replaces what the files declare.

    Returns
    -------
    Scene
        With `shape`, `names` and `wavelengths`. Every function that takes a scene takes it.

    Examples
    --------
    >>> import numpy as np
    >>> open_scene(np.ones((30, 40, 5)), bands="2-4").shape
    (30, 40, 3)
    """
    scene = source if isinstance(source, Scene) else _only(assemble(source))
    masks = (
        [*mask] if isinstance(mask, list | tuple) else [] if _is_word(mask, "quality") else [mask]
    )
    outlines = [(region, True)] * (region is not None) + [(m, False) for m in masks if is_vector(m)]
    masks = [None if _is_word(each, "none") else each for each in masks if not is_vector(each)]
    if masks or mask_values is not None:
        scene = with_masks(scene, masks, mask_values)
    if bands is not None:
        chosen = choose_bands(scene.stack, bands)
        chosen = on_every_date(chosen, scene.stack) if every else chosen
        scene = replace(scene, bands=chosen, chosen=True)
    if scene is not source or not scene.resampling:
        scene = _on_finest_grid(scene)
    if outlines:
        from bayesproj.scenes.reading.outlines import Outlines

        placed = [Outlines(given, scene.grid, is_region) for given, is_region in outlines]
        scene = replace(scene, outlines=(*scene.outlines, *placed))
    if scale == 0 or not np.isfinite([scale or 1, offset or 0]).all():
        raise ValueError("a scale and an offset must be finite numbers, and the scale can't be 0.")
    if every is not None:
        scene = replace(scene, bands=composites(scene.bands, every))
        gaps = scene.gaps is not False if gaps is None else gaps
    given: dict[str, Any] = {"gaps": gaps, "every": every, "scale": scale, "offset": offset}
    given = {name: value for name, value in given.items() if value is not None}
    if not _is_word(nodata, "declared"):
        given["nodata"] = _parse_nodata(nodata)
    return replace(scene, **given) if given else scene


def open_scenes(source: SceneLike, **options: Any) -> list[Scene]:
    """As `open_scene`, but tiles that lie apart, in any CRS, become a scene each.

    A mask need not reach them all, and those outside the region are left out.
    """
    tiles, scenes = [source] if isinstance(source, Scene) else assemble(source), []
    for tile in tiles if len(tiles) > 1 else ():
        with suppress(NoOverlap):
            scenes.append(open_scene(replace(tile, is_one_of_several=True), **options))
    return scenes or [open_scene(tiles[0], **options)]


def _only(scenes: Sequence[Scene]) -> Scene:
    if len(scenes) > 1:
        first, other = (scene.bands[0].source for scene in scenes[:2])
        raise ValueError(
            f"{other.path} neither adjoins nor overlaps {first.path}: it spans "
            f"{show_bounds(other.grid.bounds)} ({show_crs(other.grid.crs)}), against "
            f"{show_bounds(first.grid.bounds)} ({show_crs(first.grid.crs)}). Check that each "
            "declares its true CRS, and map tiles that lie apart one at a time."
        )
    return scenes[0]


def _is_word(given: Any, word: str) -> bool:
    return isinstance(given, str) and given.lower() == word


def _parse_nodata(given: Any) -> tuple[float, ...]:
    items = given.split(",") if isinstance(given, str) else np.ravel(given).tolist()
    try:
        return (
            () if items in ([], [None]) or _is_word(items[0], "none") else tuple(map(float, items))
        )
    except ValueError:
        raise ValueError(
            f"a scene holds only numbers, so {','.join(map(str, items))!r} can't be its nodata. "
            "Give numbers, such as 0,-9999, or none."
        ) from None


def _on_finest_grid(scene: Scene) -> Scene:
    """Leave out what is no feature, and lay every source on the grid of what is left."""
    bands = tuple(b for b in scene.bands if not (b.quality or scene.is_mask(b)))
    if not bands:
        raise ValueError(
            "no band is left: each is a mask, a quality layer or on the header's bad-band list. "
            "Give other files, or name some bands with --bands."
        )
    # Polygons that are placed already hold the grid as it is.
    return replace(scene, bands=bands).on_grid(scene.grid if scene.outlines else grid_for(bands))
