"""What the options `mask` and `mask_values` do to a scene."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesproj.scenes.reading.assembly import open_source
from bayesproj.scenes.reading.bands import Bands, choose_bands, on_every_date
from bayesproj.scenes.reading.cubes import is_cube_file
from bayesproj.scenes.reading.gdal import on_disk
from bayesproj.scenes.reading.masks import (
    MaskValues,
    dated_masks,
    is_decoded,
    own_masks,
    parse_values,
)
from bayesproj.scenes.reading.naming import name_bands, stem_of
from bayesproj.scenes.reading.scene import Scene
from bayesproj.statistics.imagery import ANOTHER_FILE, NO_MASK


def with_masks(scene: Scene, masks: Sequence[Any], values: MaskValues | None) -> Scene:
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
