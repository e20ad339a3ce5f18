"""Which values are missing, and the account of the pixels that are lost."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Mask
from bayesproj.runtime.wording import percent
from bayesproj.scenes.reading.bands import Planes
from bayesproj.statistics.dataset import Skipped

#: For each pixel, 0 or a `Cause`, to which `PARTLY` is added if some of its bands are left.
Losses: TypeAlias = NDArray[np.uint8]


class Cause(IntEnum):
    """Why a pixel is lost. Of several, the highest counts."""

    MASKED = 1
    SHADOW = 2
    CLOUD = 3
    DEFECTIVE = 4
    NODATA = 5
    FILL = 6
    HIDDEN = 7
    UNOBSERVED = 8
    UNCOVERED = 9
    REGION = 10

    def at(self, pixels: Any) -> Losses:
        """This cause where the mask is true, and 0 elsewhere."""
        return np.asarray(pixels * np.uint8(self))


PARTLY = len(Cause)
N_CAUSES = 2 * PARTLY + 1
WORDING = {
    Cause.MASKED: "masked by --mask",
    Cause.SHADOW: "cloud shadow, by the quality layer",
    Cause.CLOUD: "cloud, by the quality layer",
    Cause.DEFECTIVE: "saturated or defective, by the quality layer",
    Cause.NODATA: "nodata in a band (--nodata none overrides)",
    Cause.HIDDEN: "hidden by a file's mask or alpha band",
    Cause.FILL: "the same fill value in every band (--nodata none overrides)",
    Cause.UNOBSERVED: "fill, by the quality layer",
    Cause.UNCOVERED: "beyond the edge of a file",
    Cause.REGION: "outside the region",
}

#: Fill that no measurement equals, and fill that shows only in several bands at once.
_SURE_FILL = (-9999, -99999, -999999, -32768, -32767, 32767, 65535, -(2**31), 2**31 - 1, 2**32 - 1)
_SHARED_FILL = (0, -999, 9999, 99999)
#: Fill such as 1e20, 9.97e36 and -3.4e38 is often declared with too few digits to match.
_HUGE = 1e19


def by_cause(counts: NDArray[Any]) -> dict[Cause, int]:
    """From how many pixels had each value of `Losses`, those lost to each cause, highest first."""
    totals = {cause: int(counts[cause] + counts[cause + PARTLY]) for cause in reversed(Cause)}
    return {cause: total for cause, total in totals.items() if total}


def account(counts: NDArray[Any]) -> tuple[tuple[Skipped, ...], tuple[str, ...]]:
    losses = tuple(Skipped(n, "pixel", WORDING[cause]) for cause, n in by_cause(counts).items())
    return losses, advice_on_gaps(counts)


def advice_on_gaps(counts: NDArray[Any]) -> tuple[str, ...]:
    """A note if most of the ground that was observed is lost, and some of it need not be."""
    usable, partly = int(counts[0]), int(counts[PARTLY + 1 :].sum())
    observed = usable + partly + int(counts[1 : Cause.NODATA].sum())
    if not partly or 2 * usable >= observed:
        return ()
    return (
        f"Most pixels are lost, and {percent(partly / observed)} lack only some of their bands. "
        "With --gaps, a pixel is used with the bands that it has.",
    )


class Nodata:
    """Finds the nodata values of some bands, and NaN and infinity, once they are in `dtype`."""

    def __init__(self, declared: Sequence[float | None], stored: Any, dtype: Any) -> None:
        markers = [_as_stored(value, stored) for value in declared]
        self._marked = np.array([marker is not None for marker in markers])
        self._markers = np.array([marker or 0 for marker in markers], dtype)
        self._floating = stored.kind == "f"

    def find(self, planes: Planes) -> Mask | None:
        if not self._may_occur(planes):
            return None
        found: Mask = planes == self._markers[:, None, None]
        found[~self._marked] = False
        return found | ~(np.abs(planes) < np.float32(_HUGE)) if self._floating else found

    def _may_occur(self, planes: Planes) -> bool:
        """Nodata nearly always lies beyond the data, and the range is far quicker to find."""
        markers = self._markers[self._marked]
        if not markers.size and not self._floating:
            return False
        if not markers.size:  # one pass, which any NaN or huge value spoils
            with np.errstate(over="ignore", invalid="ignore"):
                return not float((values := planes.ravel("K")) @ values) < _HUGE**2
        low = float(planes.min())
        if not self._floating and low > markers.max():
            return False
        high = float(planes.max())
        return not -_HUGE < low <= high < _HUGE or bool(
            ((low <= markers) & (markers <= high)).any()
        )


def _as_stored(nodata: float | None, dtype: Any) -> Any:
    """The value as a band of this type stores it, or None if it can't hold that value."""
    if nodata is None or not np.isfinite(nodata):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        stored = np.array(nodata).astype(dtype)[()]
    return stored if dtype.kind == "f" or float(stored) == nodata else None


@cache
def fill_values(dtype: np.dtype[Any], shared: bool) -> NDArray[Any]:
    """The values that are fill if all bands hold them. 0 and its like need `shared`."""
    values = _SURE_FILL + _SHARED_FILL * shared
    stored = [_as_stored(float(value), dtype) for value in values if dtype.kind != "b"]
    return np.array([value for value in stored if value is not None], dtype)


def in_every_band(planes: Planes, is_fill: Callable[[NDArray[Any]], Mask]) -> Mask | None:
    """The pixels whose bands all hold one fill value, or None if there are none."""
    first = planes[0]
    suspects = first[first == planes[-1]]
    if not (suspects.size and is_fill(suspects).any()):
        return None
    found: Mask = (planes == first).all(axis=0)
    found[found] = is_fill(first[found])
    return found if found.any() else None
