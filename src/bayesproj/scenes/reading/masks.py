"""Rasters whose values say which pixels to leave out: quality layers, and the user's own."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bayesproj.scenes.reading.bands import Band
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Cause, Losses, worst
from bayesproj.scenes.reading.open_files import OpenFiles

#: Numbers, or text such as "3,8-10".
MaskValues: TypeAlias = str | float | Iterable[float]
Ranges: TypeAlias = tuple[tuple[float, float], ...]

#: Landsat Collection 2, as in USGS's product guides: bit 0 is fill, 1 dilated cloud, 2 cirrus,
#: 3 cloud and 4 cloud shadow. Snow and water, in bits 5 and 7, are ground.
_QA_PIXEL_BITS = {0b10000: Cause.SHADOW, 0b01110: Cause.CLOUD, 0b00001: Cause.UNOBSERVED}
#: Sentinel-2 Level-2A, as in ESA's Sen2Cor manual: 8 and 9 are cloud of medium and of high
#: probability, and 10 thin cirrus. Dark areas (2), unclassified (7) and snow (11) are ground.
_SCL_CLASSES = {0: Cause.UNOBSERVED, 1: Cause.DEFECTIVE, 3: Cause.SHADOW}
_SCL_CLASSES |= dict.fromkeys((8, 9, 10), Cause.CLOUD)
DECODED = ("QA_PIXEL", "SCL")


@dataclass(frozen=True, eq=False)
class MaskLayer:
    """A band that masks others.

    Attributes
    ----------
    values : the ranges that mask. By default they are its maker's codes, or else all but 0.
    acquisitions : those whose bands it masks, or None for all
    """

    band: Band
    values: Ranges | None = None
    acquisitions: frozenset[str] | None = None

    def read(self, files: OpenFiles, window: Window) -> Losses | None:
        """Why each pixel is masked, as one plane, or None if none is."""
        stored = files.values(self.band.source, [self.band.index], window)
        if self.values is not None:
            within = [(stored >= low) & (stored <= high) for low, high in self.values]
            found = [(np.logical_or.reduce(within), Cause.MASKED)]
        elif self.band.quality == "SCL":
            found = [(stored == code, cause) for code, cause in _SCL_CLASSES.items()]
        elif self.band.quality == "QA_PIXEL":
            bits = stored if stored.dtype.kind in "iu" else np.nan_to_num(stored, nan=1).astype(int)
            found = [(bits & flags != 0, cause) for flags, cause in _QA_PIXEL_BITS.items()]
        else:
            masked = (stored != 0) & (stored == stored)
            if self.band.nodata is not None:
                masked &= stored != np.float64(self.band.nodata)
            found = [(masked, Cause.MASKED)]
        lost = None
        for pixels, cause in found:
            if pixels.any():
                lost = worst(lost, cause.at(pixels))
        uncovered = files.uncovered(self.band.source, window)
        return lost if lost is None or uncovered is None else lost * ~uncovered


def own_masks(
    layers: Sequence[Band], bands: Sequence[Band], values: Ranges | None = None
) -> list[MaskLayer]:
    """Layers among a scene's bands. Each masks its own date and tile, so others can stand in.

    Bands that were delivered without a layer take the one, of those delivered without bands, whose
    path has most words in common with theirs.
    """
    acquisitions = {tile.acquisition for band in bands for tile in band.tiles}
    served = {layer: acquisitions & {layer.acquisition} for layer in layers}
    if alone := [layer for layer in layers if not served[layer]]:
        for acquisition in acquisitions - {layer.acquisition for layer in layers}:
            common = [len(_words(layer.acquisition) & _words(acquisition)) for layer in alone]
            for layer, count in zip(alone, common, strict=True):
                if count == max(common):
                    served[layer].add(acquisition)
    return [MaskLayer(layer, values, frozenset(served[layer])) for layer in layers]


def _words(text: str) -> set[str]:
    return set(re.split(r"[\W_]+", text))


def parse_values(given: MaskValues) -> Ranges:
    items: Iterable[object] = [given] if isinstance(given, int | float) else given
    ranges = []
    for item in given.split(",") if isinstance(given, str) else items:
        found = re.fullmatch(r"\s*(-?\d+\.?\d*)(?:\s*[-:]\s*(-?\d+\.?\d*))?\s*", str(item))
        if not found or float(found[1]) > float(found[2] or found[1]):
            raise ValueError(
                f"{item!r} is no value to mask. Give numbers and ranges, such as 3,8-10."
            )
        ranges.append((float(found[1]), float(found[2] or found[1])))
    if not ranges:
        raise ValueError("the list of values to mask is empty. Give some, such as 3,8-10.")
    return tuple(ranges)
