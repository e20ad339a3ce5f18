"""Finding missing values among stored ones: declared nodata, and fill that no file declares.

A conventional value such as 0 or -9999 is fill if it lies apart from a band's other values, or if
it covers a region that reaches the edge of the scene. The black and white of a stretched picture
do neither: they are the ends of its histogram.
"""

from collections.abc import Iterable
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np

from bayesproj.runtime.arrays import Floats, Mask
from bayesproj.scenes.reading.bands import Bands, Planes
from bayesproj.scenes.reading.grid import Window
from bayesproj.scenes.reading.missing import Cause, Losses, worst
from bayesproj.scenes.reading.resampling import OpenFiles
from bayesproj.scenes.reading.scene import Scene

BANDS_FOR_FILL = 3  # two bands can truly be 0 together

#: Codes for a missing value that are seldom a measurement.
FILL_CODES = (-9999, -99999, -999999, -32768, -32767, 32767, 65535, -(2**31), 2**31 - 1, 2**32 - 1)
#: Fill such as 1e20, 9.97e36 and -3.4e38 is often declared with too few digits to match.
_HUGE = 1e19
#: A histogram runs up to a value if it comes within this share of its own width.
_CONTINUOUS = 0.02
_PATCH_SIDE = 96  # of each of the nine patches from which histograms are taken


def storable(values: Iterable[float], dtype: np.dtype[Any]) -> list[float]:
    """Those of the values that a band of this type can hold, rounded as it would store them."""
    given = np.array([*values], np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        stored = given.astype(dtype).astype(np.float64)
    return list(stored[np.isfinite(stored) & ((stored == given) | (dtype.kind == "f"))].tolist())


class MissingValueFinder:
    """For the bands of one acquisition, which all have one type.

    Each value is judged once, from fixed patches of the scene, and only after a window has raised
    the question. So what is found at a pixel does not depend on the window.

    Parameters
    ----------
    unused : a few more bands of the acquisition, which are read only to tell fill from a true 0
    is_image : whether the bands were imaged together, so that 0 in all of them may be fill
    """

    def __init__(
        self, scene: Scene, files: OpenFiles, bands: Bands, unused: Bands, is_image: bool
    ) -> None:
        self.bands, self._unused, self._read = bands, unused, files.read
        source, self._dtype = bands[0].source, bands[0].dtype
        self._extent = scene.resampling[source].extent.clipped_to(scene.grid.whole)
        own = [storable(scene.nodata_of(band) * source.is_raw, self._dtype) for band in bands]
        self._declared = {v: np.array([v in each for each in own]) for v in set().union(*own)}
        may_hold_fill = source.is_raw and scene.nodata != ()
        self._is_image = is_image and may_hold_fill
        codes = storable((*FILL_CODES, *[0] * is_image), self._dtype) * may_hold_fill
        self._codes = [code for code in codes if not np.all(self._declared.get(code))]
        self._shared_codes = [255] if self._dtype == np.uint8 else [9999, 99999]
        self._distances, self._is_ground = cache(self._measure), cache(self._judge_ground)

    def causes(self, planes: Planes, window: Window) -> Losses | None:
        """Why each value is missing, or None if none is."""
        low, high, causes = float(planes.min()), float(planes.max()), None
        if self._dtype.kind == "f" and not -_HUGE < low <= high < _HUGE:  # NaN fails this too
            causes = Cause.NODATA.at(~(np.abs(planes) < np.float32(_HUGE)))
            low, high = float(np.fmin.reduce(planes, None)), float(np.fmax.reduce(planes, None))
        for value in {*self._declared, *self._codes}:
            if low <= value <= high and (found := planes == planes.dtype.type(value)).any():
                own = Cause.NODATA.at(self._declared.get(value, False))
                if value in self._codes:
                    own = np.where(own, own, Cause.FILL.at(self._is_fill_in(value)))
                causes = worst(causes, found * own[:, None, None])
        if self._is_image and (low <= 0 or high >= min(self._shared_codes)):
            causes = worst(causes, self._in_every_band(planes, window))
        return causes

    def _in_every_band(self, planes: Planes, window: Window) -> Losses | None:
        """The pixels whose bands all hold one value that is negative, 0, white or all nines."""
        first = planes[0]
        found = first == planes[-1]
        values = first[found]
        is_code = (values <= 0) | (values[:, None] == self._shared_codes).any(axis=1)
        found[found] = is_code & (values[:, None] != [*self._declared]).all(axis=1)
        if len(planes) + len(self._unused) < BANDS_FOR_FILL:  # two indices are often equal
            found &= (first >= 0) | (first <= -999)
        if not found.any():
            return None
        found &= (planes == first).all(axis=0)
        if count := len(self._unused):
            # Water is 0 in the infrared alone. But one band of a stack may be a mask or a height.
            agreeing = (self._read(self._unused, window) == first).sum(axis=0)
            found &= agreeing >= max(count - 1, min(BANDS_FOR_FILL - len(planes), count))
        for end in (0, np.uint8(255)):
            if (found & (first == end)).any() and self._is_ground(int(end)):
                found &= first != end
        return Cause.FILL.at(found[None])

    def _is_fill_in(self, code: float) -> Mask:
        """The bands in which a code is fill, whatever the other bands hold at that pixel.

        Dark ground can be 0 in a band or two. So 0 must lie further from a band's values than
        they spread, and must do so in at least half of the bands.
        """
        distances = self._distances(code)
        far = (distances > 1) & (np.mean(distances > 1) >= 0.5)
        apart = far if code == 0 else ~(distances < _CONTINUOUS)
        return apart[: len(self.bands)]

    def _judge_ground(self, end: int) -> bool:
        """Whether black, or white, is ground. White may be a roof, a cloud or snow anywhere."""
        rows, columns = (_spans(span, 8, 2) for span in self._extent)
        for down, across in product((0, -1), repeat=2):
            corner = Window(rows[down], columns[across])
            found = (self._read([*self.bands, *self._unused], corner) == end).all(axis=0)
            if found[down].all() or found[:, across].all():  # it runs along the edge
                return False
        is_lower_end = all((values > 0).all() for values in self._samples)
        return end > 0 or (is_lower_end and bool((self._distances(0) < _CONTINUOUS).all()))

    def _measure(self, value: float) -> Floats:
        """How far a value lies from each band's measurements, in widths of their central 90%.

        It is NaN for a band with too few distinct values to have a histogram, such as a flag.
        """
        distances = np.full(len(self._samples), np.nan)
        for at, sample in enumerate(self._samples):
            tenths = np.unique(np.percentile(sample, range(5, 96, 10))) if sample.size else ()
            if len(tenths) > 3:
                distances[at] = np.abs(sample - value).min() / np.ptp(tenths)
        return distances

    @cached_property
    def _samples(self) -> list[Floats]:
        """Some measurements of each band, without any value that might be fill."""
        bands = [*self.bands, *self._unused]
        spans = product(*(_spans(span, _PATCH_SIDE, 3) for span in self._extent))
        sample = np.hstack([self._read(bands, Window(*at)).reshape(len(bands), -1) for at in spans])
        sample = sample[:, :: sample.shape[1] // 5000 | 1].astype(np.float64)
        usable = (np.abs(sample) < _HUGE) & ~np.isin(sample, [0, *FILL_CODES, *self._declared])
        return [values[kept] for values, kept in zip(sample, usable, strict=True)]


def _spans(span: slice, length: int, most: int) -> list[slice]:
    """Up to `most` spans of that length, evenly spread from one end of `span` to the other."""
    length = min(length, span.stop - span.start)
    count = min(most, -(-(span.stop - span.start) // length))
    starts = np.linspace(span.start, span.stop - length, count).astype(int).tolist()
    return [slice(start, start + length) for start in starts]
