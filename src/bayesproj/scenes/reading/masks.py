"""Rasters whose values say which pixels to leave out: quality layers, and the user's own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TypeAlias

import numpy as np

from bayesproj.runtime.arrays import Mask
from bayesproj.scenes.reading.bands import Band, Bands, Planes
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Cause, Losses, worst
from bayesproj.scenes.reading.products import QualityLayer
from bayesproj.scenes.reading.resampling import OpenFiles
from bayesproj.scenes.reading.series import date_in

#: Numbers, or text such as "3,8-10".
MaskValues: TypeAlias = str | float | Iterable[float]
Ranges: TypeAlias = tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class MaskLayer:
    """A band that masks others.

    Attributes
    ----------
    acquisitions : those whose bands it masks, or None for all
    values : the ranges that mask. By default they are its maker's codes, or else all but 0. In a
        layer of bits, a power of two stands for its bit.
    is_given : whether the user named it, rather than its being a quality layer among the files
    """

    band: Band
    acquisitions: frozenset[str] | None = None
    values: Ranges | None = None
    is_given: bool = True

    def read(self, files: OpenFiles, window: Window) -> Losses | None:
        """Why each pixel is masked, as one plane, or None if none is."""
        stored = files.read([self.band], window)
        lost = reduce(worst, (cause.at(at) for at, cause in self._masked(stored) if at.any()), None)
        uncovered = files.resampling[self.band.source].uncovered(window)
        return lost if lost is None or uncovered is None else lost * ~uncovered

    def _masked(self, stored: Planes) -> Iterator[tuple[Mask, Cause]]:
        values, bits = self.band.quality or QualityLayer()
        whole = stored
        if bits and stored.dtype.kind not in "iu":
            whole = np.nan_to_num(stored).astype(np.int64)
        if self.values is not None:
            for low, high in self.values:
                is_bit = bits and low == high >= 1 and np.log2(low).is_integer()
                within = (stored >= low) & (stored <= high)
                yield _has_bits(whole, int(low)) if is_bit else within, Cause.MASKED
        elif values or bits:
            yield from ((stored == value, cause) for value, cause in values.items())
            for cause in set(bits.values()):
                yield _has_bits(whole, sum(2**bit for bit in bits if bits[bit] == cause)), cause
            if stored.dtype.kind == "f":
                yield np.isnan(stored), Cause.UNOBSERVED
        else:
            nodata = np.float64(self.band.nodata or 0)
            yield (stored != 0) & (stored == stored) & (stored != nodata), Cause.MASKED


def _has_bits(values: Planes, flags: int) -> Mask:
    return np.asarray(values & np.array(flags).astype(values.dtype) != 0)


def is_decoded(band: Band) -> bool:
    """Whether a band is a quality layer whose codes are known."""
    return any(band.quality or ())


def own_masks(layers: Bands, bands: Bands) -> list[MaskLayer]:
    """Layers among a scene's bands. Each masks its own date and tile, so others can stand in.

    Some products keep the layers apart from the bands. Those bands then take the layers of their
    date whose paths have most words in common with their own.
    """
    dates = {tile.acquisition: tile.date for band in bands for tile in band.tiles}
    served = {layer: dates.keys() & {layer.acquisition} for layer in layers}
    apart = [layer for layer in layers if not served[layer]]
    for acquisition in dates.keys() - {layer.acquisition for layer in layers}:
        day = dates[acquisition]
        near = [m for m in apart if not (day and m.date) or abs((m.date - day).days) <= 1]
        common = [len(_words(layer.acquisition) & _words(acquisition)) for layer in near]
        for layer, count in zip(near, common, strict=True):
            if count == max(common):
                served[layer].add(acquisition)
    return [MaskLayer(layer, frozenset(served[layer])) for layer in layers]


def dated_masks(layers: Bands, bands: Bands) -> list[MaskLayer]:
    """Layers from other files. In a series, one that bears a date masks only that date."""
    dates = defaultdict(set)
    for tile in (tile for band in bands for tile in band.tiles if tile.date):
        dates[tile.date].add(tile.acquisition)
    if len(dates) < 2 or not any(layer.date in dates for layer in layers):
        return [MaskLayer(layer) for layer in layers]
    for layer in layers:
        if layer.date not in dates and date_in(f"{Path(layer.source.path).name} {layer.name}"):
            raise ValueError(
                f"the mask {layer.source.path} is for {layer.date}, but the scene has no such "
                "date. Leave it out or, if it is meant for every date, take the date off its name."
            )
    return [MaskLayer(m, frozenset(dates.get(m.date, ())) or None) for m in layers]


def _words(text: str) -> set[str]:
    return set(re.split(r"[\W_]+", text))


def parse_values(given: MaskValues) -> Ranges:
    items: Iterable[object] = [given] if isinstance(given, int | float) else given
    ranges = []
    for item in given.split(",") if isinstance(given, str) else [*items] or [""]:
        found = re.fullmatch(r"\s*(-?\d+\.?\d*)(?:\s*[-:]\s*(-?\d+\.?\d*))?\s*", str(item))
        if not found or float(found[1]) > float(found[2] or found[1]):
            raise ValueError(f"{item!r} is no value to mask. Give a list such as 3,8-10.")
        ranges.append((float(found[1]), float(found[2] or found[1])))
    return tuple(ranges)
