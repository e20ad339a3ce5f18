"""Why a pixel is left out, and the account of those that are."""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.wording import percent
from bayesproj.statistics.dataset import Skipped

#: For each pixel, 0 or a `Cause`, to which `PARTLY` is added if only some bands are missing.
Losses: TypeAlias = NDArray[np.uint8]


class Cause(IntEnum):
    """Why a value is missing. Where several causes apply, the highest is reported."""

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
    Cause.FILL: "fill that no file declares (--nodata none overrides)",
    Cause.UNOBSERVED: "fill, by the quality layer",
    Cause.UNCOVERED: "beyond the edge of a file",
    Cause.REGION: "outside the region",
}


def worst(first: Losses | None, second: Losses | None) -> Losses | None:
    """The higher cause at each pixel. None stands for an array of zeros."""
    if first is None or second is None:
        return second if first is None else first
    return np.maximum(first, second)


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
