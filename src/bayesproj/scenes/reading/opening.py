"""From what a user gives, sources and options, to a `Scene`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesproj.scenes.reading.assembly import assemble, grid_for, is_vector, open_source
from bayesproj.scenes.reading.bands import BandChoice, Bands, choose_bands, on_every_date
from bayesproj.scenes.reading.cubes import is_cube_file
from bayesproj.scenes.reading.gdal import on_disk
from bayesproj.scenes.reading.grid import NoOverlap, show_place
from bayesproj.scenes.reading.masks import (
    MaskValues,
    dated_masks,
    is_decoded,
    own_masks,
    parse_values,
)
from bayesproj.scenes.reading.naming import name_bands, stem_of
from bayesproj.scenes.reading.scene import Scene, SceneLike
from bayesproj.scenes.reading.series import composites
from bayesproj.statistics.dataset import ANOTHER_FILE, NO_MASK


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
        scene = _with_masks(scene, masks, mask_values)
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
        places = [show_place(source.grid.bounds, source.grid.crs) for source in (first, other)]
        raise ValueError(
            f"{other.path} neither adjoins nor overlaps {first.path}: it spans {places[1]}, "
            f"against {places[0]}. Check their CRS, and map tiles that lie apart one at a time."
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


def _with_masks(scene: Scene, masks: Sequence[Any], values: MaskValues | None) -> Scene:
    """The scene with these bands or rasters as masks, among which None drops its quality layers.

    `values` apply to the masks that the user has named, now or before, or else to quality layers.
    """
    named = [band for mask in masks if mask is not None for band in _mask_bands(scene, mask)]
    own = [band for band in named if band in scene.stack]
    others = [band for band in named if band not in own]
    replaced = {(tile.source, tile.index) for band in own for tile in band.tiles}
    layers = [m for m in scene.masks if (m.band.source, m.band.index) not in replaced]
    rule = [*scene.mask_rule, *(band.kind for band in own), *[ANOTHER_FILE] * bool(others)]
    if any(mask is None for mask in masks):
        layers, rule = [], [NO_MASK, *rule]
    bands = [band for band in scene.stack if band not in own]
    if sum(len(band.source.bands) * len(band.tiles) for band in own) > 1:
        layers += own_masks([tile for band in own for tile in band.tiles], bands)
    else:
        others += own
    layers += dated_masks(others, bands)
    scene = replace(scene, mask_rule=tuple(dict.fromkeys(rule)))
    if values is not None:
        if not (chosen := [layer for layer in layers if layer.is_given] or layers):
            raise ValueError("values to mask need a raster or a band. Name it with --mask.")
        ranges = parse_values(values)
        layers = [replace(m, values=ranges) if m in chosen else m for m in layers]
        text = ",".join(f"{a:.15g}" if a == b else f"{a:.15g}:{b:.15g}" for a, b in ranges)
        scene = replace(scene, mask_values=text)
    return replace(scene, masks=tuple(layers))


def _mask_bands(scene: Scene, mask: Any) -> Bands:
    """Bands of the scene, or of another source: "8", "SCL", "clouds.tif" or "stack.tif:8"."""
    choice = None
    if isinstance(mask, int | str | os.PathLike):
        mask = str(mask)
        if not (on_disk(mask).exists() or is_cube_file(mask)):
            path, _, choice = mask.rpartition(":")
            if not path and not Path(mask).suffix:
                return on_every_date(choose_bands(scene.stack, mask), scene.stack)
            mask, choice = (path, choice) if path and on_disk(path).is_file() else (mask, None)
    source = open_source(mask, dimensions=2)
    file = os.path.realpath(source.path) if source.is_file else None
    same = [own for own in scene.sources if own.is_file and os.path.realpath(own.path) == file]
    bands = [band for band in scene.stack if any(tile.source in same for tile in band.tiles)]
    bands = bands or name_bands([source])
    if len(bands) == 1 and source.is_file and bands[0].date:
        # After --mask cloud_*.tif, the shell leaves the other dates' masks among the scene's files.
        singles = [b for b in scene.stack if len(b.source.bands) == 1 and b.date != bands[0].date]
        bands += [band for band in singles if stem_of(band.source) == stem_of(source)]
    if choice is not None:
        return choose_bands(bands, choice)
    if all(band.quality for band in bands):
        return [*filter(is_decoded, bands)] or bands
    if len({band.date for band in bands}) < len(bands):
        raise ValueError(
            f"{source.path} has {len(bands)} bands, and a mask is one. Name it, as in "
            f"{source.path}:{len(bands)}."
        )
    return bands
