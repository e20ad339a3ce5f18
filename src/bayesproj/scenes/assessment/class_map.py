"""Any raster of class ids, read in stripes: its classes, their names and their areas."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Floats, Indices, Labels
from bayesproj.runtime.limits import MAX_CLASSES
from bayesproj.runtime.threads import slices
from bayesproj.scenes.assessment.ground import PixelAreas
from bayesproj.scenes.assessment.key import Key, read_key
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.reader import reading
from bayesproj.statistics.dataset import Skipped
from bayesproj.statistics.labels import encode

_STRIPE_PIXELS = 2**21


class Stripe(NamedTuple):
    """Whole rows of a map, flat: each pixel's id, whether it has a class, and its area."""

    rows: slice
    ids: NDArray[Any]
    classified: NDArray[np.bool_]
    areas: Floats | None


class Strata(NamedTuple):
    """The classes that occur in a map: their sorted ids, their pixels and their areas."""

    ids: Labels
    pixels: Indices
    areas: Floats


class ClassMap:
    """A map to assess or to sample. Nodata, and pixels marked as rejected, are not part of it."""

    def __init__(self, source: Any) -> None:
        key = None
        if getattr(source, "dtype", np.dtype(int)).kind in "UO":
            source, key = _numbered(source)
        if isinstance(source, np.ndarray) and source.ndim == 2:
            source = source[:, :, None]
        self.scene = open_scene(source)
        self.grid, self.path = self.scene.grid, self.scene.sources[0].path
        if len(self.scene.bands) != 1:
            raise ValueError(
                f"{self.path} has {len(self.scene.bands)} bands, but a class map has one, which "
                "holds a class id for each pixel."
            )
        self.key = key or read_key(self.scene)
        self.ground = PixelAreas(self.grid)

    def name(self, class_id: int) -> Any:
        return self.key.names.get(class_id, class_id)

    def stripes(self) -> Iterator[Stripe]:
        height, width = self.grid.height, self.grid.width
        with reading(self.scene) as reader:
            for rows in slices(height, 2 ** max((_STRIPE_PIXELS // width).bit_length() - 1, 0)):
                values, lost = reader.read(Window(rows, slice(0, width)))
                ids = values.ravel()
                classified = np.ones(len(ids), bool) if lost is None else lost.ravel() == 0
                if self.key.rejected is not None:
                    classified &= ids != self.key.rejected
                areas = self.ground.of(rows).ravel() if self.ground.uniform is None else None
                yield Stripe(rows, ids, classified, areas)

    def strata(self) -> Strata:
        pixels: Counter[Any] = Counter()
        areas: Counter[Any] = Counter()
        for stripe in self.stripes():
            ids, codes = encode(stripe.ids[stripe.classified])
            if (ids % 1).any() or len(ids) > MAX_CLASSES or len(pixels) > MAX_CLASSES:
                raise ValueError(
                    f"{self.path} holds measurements, but a class map holds whole numbers, and at "
                    f"most {MAX_CLASSES:,} different ones."
                )
            counts = np.bincount(codes)
            weights = None if stripe.areas is None else stripe.areas[stripe.classified]
            sums = (
                counts * self.ground.uniform if self.ground.uniform else np.bincount(codes, weights)
            )
            for totals, added in ((pixels, counts), (areas, sums)):
                totals.update(dict(zip(map(int, ids.tolist()), added.tolist(), strict=True)))
        if not pixels:
            raise ValueError(f"no pixel of {self.path} has a class: all are nodata.")
        found = sorted(pixels)
        return Strata(*map(np.array, (found, [*map(pixels.get, found)], [*map(areas.get, found)])))

    def unclassified(self, strata: Strata) -> tuple[Skipped, ...]:
        count = self.grid.height * self.grid.width - int(strata.pixels.sum())
        return (Skipped(count, "pixel", "no class in the map"),) * (count > 0)


def _numbered(labels: Any) -> tuple[Any, Key]:
    """An array of text, as `predict` gives it, as ids and their names. Empty text is no class."""
    values = np.ma.filled(labels if isinstance(labels, np.ndarray) else labels.to_numpy(), "")
    names, codes = encode(values.ravel())
    ids = np.where(values == "", np.nan, codes.reshape(values.shape).astype(np.float32) + 1)
    if not isinstance(labels, np.ndarray):
        ids = labels.copy(data=ids).assign_attrs(_FillValue=np.nan)
    return ids, Key(dict(enumerate(names.tolist(), 1)), {})
