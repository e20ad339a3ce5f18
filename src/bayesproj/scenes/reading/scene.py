"""A scene: named bands on one grid, with the rules that say which pixels count."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Floats
from bayesproj.scenes.reading.bands import Band, BandSource, is_numbered, list_names
from bayesproj.scenes.reading.grid import Grid, NoOverlap, Window
from bayesproj.scenes.reading.labelled_arrays import LabelledArray
from bayesproj.scenes.reading.masks import MaskLayer, is_decoded
from bayesproj.scenes.reading.resampling import Resampling, best_block
from bayesproj.statistics.dataset import Imagery

if TYPE_CHECKING:  # it loads shapely
    from bayesproj.scenes.reading.outlines import Outlines

#: A `Scene`, or anything that `open_scene` takes.
SceneLike: TypeAlias = Any


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """What `open_scene` returns. It holds no open file, and threads may share it.

    Attributes
    ----------
    stack : every band of the sources, in order
    bands : those in use
    chosen : whether the user chose them, which then overrides how a model's bands are matched
    resampling : how each source that may be read lies on the grid
    masks, outlines : the rasters and the polygons that leave pixels out
    nodata : the values that the user gave; empty for "none", and None for those declared
    gaps, every, scale, offset : as given to `open_scene`
    mask_rule, mask_values, product_offsets : as an `Imagery` keeps them
    is_one_of_several : whether other tiles lie apart, for which a mask may be meant
    remarks : what to tell the user, beyond what `notes` can work out
    """

    sources: tuple[BandSource, ...]
    stack: tuple[Band, ...]
    bands: tuple[Band, ...]
    grid: Grid
    resampling: dict[BandSource, Resampling]
    chosen: bool = False
    masks: tuple[MaskLayer, ...] = ()
    outlines: tuple["Outlines", ...] = ()
    nodata: tuple[float, ...] | None = None
    gaps: bool | None = None
    every: str | None = None
    scale: float | None = None
    offset: float | None = None
    mask_rule: tuple[str, ...] = ()
    mask_values: str | None = None
    product_offsets: bool = True
    is_one_of_several: bool = False
    remarks: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.grid.height, self.grid.width, len(self.bands)

    @cached_property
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
    def imagery(self) -> Imagery:
        """What a model that is trained on this scene remembers of it."""
        options = {name: getattr(self, name) for name in Imagery.OPTIONS}
        return Imagery(tuple(band.identity for band in self.bands), **options)

    @cached_property
    def observed(self) -> tuple[Band, ...]:
        """The bands that are read. They are those in use, unless dates are combined."""
        return tuple(dict.fromkeys(own for band in self.bands for own in band.observed))

    @property
    def files(self) -> tuple[Path, ...]:
        holders: list[Any] = [*self.sources, *(m.band.source for m in self.masks), *self.outlines]
        return tuple(dict.fromkeys(file for holder in holders for file in holder.files))

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [note for source in self.sources for note in source.notes]
        used = {*self.observed}
        left_out = defaultdict(list)
        for band in self.stack:
            if self.is_mask(band):
                left_out["as a mask"].append(band)
            elif band.aside and band not in used:
                left_out[band.aside].append(band)
        for why, bands in left_out.items():
            notes.append(f"Left out of the features {why}: {_listed(bands)}.")
        unread = [band.name for band in self.stack if band.quality and not is_decoded(band)]
        if unread and not self.masks:
            notes.append(f"{unread[0]} masks nothing unless --mask names it.")
        offsets = {t.product_offset for band in used for t in band.tiles if t.product_offset}
        if offsets and self.product_offsets and self.offset is None:
            notes.append(f"{min(offsets):g} was added where Sentinel-2's metadata says so.")
        if (n_tiles := max(len(band.tiles) for band in self.bands)) > 1:
            notes.append(f"{n_tiles} tiles are one mosaic. The first with a usable pixel gives it.")
        moved = [b for b in self.observed if not (b.other_tiles or self.resampling[b.source].same)]
        if moved:
            notes.append(f"Read on the finest grid, at each pixel's centre: {_listed(moved)}.")
        return (*notes, *(note for each in self.outlines for note in each.notes), *self.remarks)

    @property
    def extent(self) -> Window:
        """The window outside which no pixel counts."""
        regions = [each.extent for each in self.outlines if each.is_region]
        return regions[0] if regions else self.grid.whole

    @cached_property
    def blocking(self) -> tuple[tuple[int, int], int]:
        return best_block(self.observed, self.resampling, self.grid)

    @property
    def block(self) -> tuple[int, int]:
        return self.blocking[0]

    @cached_property
    def converts_on_reading(self) -> bool:
        """Whether a reader must apply the scales and offsets, since a band mixes files."""
        differ = (len(set(map(self.conversion_of, band.tiles))) > 1 for band in self.bands)
        return self.observed != self.bands or any(differ)

    @cached_property
    def _conversions(self) -> Floats:
        return np.array([*map(self.conversion_of, self.bands)], float)

    def calibrated(self, stored: NDArray[Any]) -> NDArray[Any]:
        """What a reader gives, with bands along the last axis, after the scales and offsets."""
        if self.converts_on_reading or (self._conversions == (1, 0)).all():
            return stored
        return np.asarray(stored * self._conversions[:, 0] + self._conversions[:, 1])

    def conversion_of(self, band: Band) -> tuple[float, float]:
        """Its scale and offset. A declared offset goes into the unit of a scale that is given."""
        scale = band.scale if self.scale is None else self.scale
        added = band.product_offset * scale * self.product_offsets
        declared = band.offset * (scale / band.scale) + added
        return scale, declared if self.offset is None else self.offset

    def on_grid(self, grid: Grid) -> "Scene":
        """The scene as read at a grid's pixel centres. Sources on one grid share the work."""
        shared: dict[Hashable, Resampling] = {}
        sources = [*self.sources, *(layer.band.source for layer in self.masks)]
        for source in sources:
            with suppress(*[NoOverlap] * (self.is_one_of_several and source not in self.sources)):
                shared[source.grid.key] = shared.get(source.grid.key) or Resampling(source, grid)
        laid = {source: shared[source.grid.key] for source in sources if source.grid.key in shared}
        masks = tuple(layer for layer in self.masks if layer.band.source in laid)
        return replace(self, grid=grid, resampling=laid, masks=masks)

    def with_remarks(self, remarks: Sequence[str]) -> "Scene":
        return replace(self, remarks=(*self.remarks, *remarks)) if remarks else self

    def is_mask(self, band: Band) -> bool:
        return any((m.band.source, m.band.index) == (band.source, band.index) for m in self.masks)

    def nodata_of(self, band: Band) -> tuple[float, ...]:
        declared = () if band.nodata is None else (band.nodata,)
        return declared if self.nodata is None else self.nodata

    def with_coordinates(self, array: Any, names: Sequence[str] | None = None) -> Any:
        """An array on the scene's grid, as a DataArray if the scene came from xarray."""
        for source in self.sources:
            if isinstance(source, LabelledArray) and self.resampling[source].same:
                return source.like(array, names)
        return array

    def full_name(self, band: Band) -> str:
        return f"{band.name} of {len(self.stack)}" if is_numbered(band.name) else band.name

    def __repr__(self) -> str:
        return f"Scene({self.grid.height} × {self.grid.width} pixels, {list_names(self.names)})"


def _listed(bands: Sequence[Band]) -> str:
    return bands[0].title if len(bands) == 1 else list_names([band.name for band in bands])
