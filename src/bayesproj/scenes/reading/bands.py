"""A band, the source that holds it, and how a user picks some."""

import datetime
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesproj.runtime.arrays import Mask
from bayesproj.runtime.wording import counted
from bayesproj.scenes.reading.grid import Grid, Window
from bayesproj.scenes.reading.products import QualityLayer, folded
from bayesproj.statistics.dataset import BandIdentity

#: Band numbers from 1 and names, or text such as "1-5,7,B8A,400-900nm".
BandChoice: TypeAlias = str | Sequence[int | str]
#: Values in the shape (bands, rows, columns), however they lie in memory.
Planes: TypeAlias = NDArray[Any]

ON_BAD_BAND_LIST = "by the header's bad-band list"
PALETTED = "as indices into a colour table"

_NUMBERED = re.compile(r"(band|layer)[ _]?\d+( of \d+)?", re.IGNORECASE)
_RANGE = re.compile(r"(\d+\.?\d*)(?:\s*[-:]\s*(\d+\.?\d*))?\s*(nm)?")
_MOST_LISTED = 12


class BandSource(ABC):
    """A file or an array that holds bands.

    Attributes
    ----------
    path : what messages call it
    is_file : whether that is a path, which then helps to name its bands
    files : all that it is read from, such as a header or the sources of a VRT
    block : the rows and columns that are decoded together
    has_masks : whether it has masks of its own, such as an alpha band
    is_raw : whether it may hold nodata values and fill, or else only NaN for what is missing
    """

    path: str
    grid: Grid
    block: tuple[int, int]
    bands: list["Band"]
    is_file = has_masks = False
    is_raw = True
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    def open(self) -> Any:
        """A handle for one thread at a time, to be closed; None if the source needs none."""
        return None

    @abstractmethod
    def read(
        self, handle: Any, indices: Sequence[int], window: Window, out: Planes | None = None
    ) -> Planes:
        """The stored values of some bands of one type, in `out` if that is given."""

    def hidden(self, handle: Any, indices: Sequence[int], window: Window) -> Mask:
        """What its masks hide, with one plane for each of these bands or one for all of them."""
        return np.zeros((1, *window.shape), bool)


@dataclass(frozen=True, eq=False)
class Band:
    """One band of a scene.

    Attributes
    ----------
    source, index : what holds it, and where, from 0
    dtype : of the stored values, which become `scale * stored + offset`
    name : as its source describes it, until the whole stack has been named
    wavelength : in nanometres
    nodata : the stored value that its source declares for a missing pixel
    acquisition : the same text for bands that were taken together, as on one date in one tile
    shared_name : B02 for B02_2 or "may B02", if it was renamed to tell acquisitions apart
    kind, date, sensor : what it is called on every date, its own date, and what took it
    product_offset : what its product's metadata says to add to the stored values
    quality : what its values mean, if it is a quality layer
    aside : why it is left out unless it is asked for, if it is
    other_tiles : the same band in the other tiles of a mosaic
    parts : if it is not read but made from other dates, their bands; none for a missing date
    is_composite : whether it is then their median, rather than interpolated in time
    """

    source: BandSource
    index: int
    dtype: np.dtype[Any]
    name: str = ""
    wavelength: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    nodata: float | None = None
    acquisition: str = ""
    shared_name: str = ""
    kind: str = ""
    date: datetime.date | None = None
    sensor: str = ""
    product_offset: float = 0.0
    quality: QualityLayer | None = None
    aside: str = ""
    other_tiles: tuple["Band", ...] = ()
    parts: tuple["Band", ...] | None = None
    is_composite: bool = False

    @property
    def identity(self) -> BandIdentity:
        return BandIdentity(self.kind, self.date, self.wavelength, self.sensor)

    def described_as(self, identity: BandIdentity) -> "Band":
        kind, date, wavelength, sensor = identity
        return replace(self, kind=kind, date=date, wavelength=wavelength, sensor=sensor)

    @property
    def observed(self) -> tuple["Band", ...]:
        """The bands that must be read for this one."""
        return (self,) if self.parts is None else tuple(b for p in self.parts for b in p.observed)

    @property
    def title(self) -> str:
        """The band as a sentence refers to it."""
        return self.name if self.name.lower().startswith("band ") else f"band {self.name}"

    @property
    def tiles(self) -> tuple["Band", ...]:
        return (self, *self.other_tiles)


Bands: TypeAlias = Sequence[Band]


def is_numbered(name: str) -> bool:
    """Whether a name, such as "band 3", tells only a band's place."""
    return bool(_NUMBERED.fullmatch(name))


def choose_bands(bands: Bands, choice: BandChoice) -> tuple[Band, ...]:
    """The bands that a choice names, in its order. A range passes over those set aside.

    A name that no band has exactly is taken in any spelling, such as B4 for B04, on every date.
    """
    names = {band.name: band for band in bands}
    if isinstance(choice, str):
        choice = [choice] if choice in names else [item for item in choice.split(",") if item]
    chosen: list[Band] = []
    for item in choice:
        text = str(item).strip()
        named = isinstance(item, str) and text in names
        found = [names[text]] if named else _in_range(bands, text)
        found = found or [band for band in bands if folded(band.kind) == folded(text)]
        if not found:
            raise ValueError(
                f"no band matches {text!r}. The scene has {list_names([*names])}. Give names, "
                f"numbers from 1 to {len(bands)}, or ranges such as 2-5 or 400-900nm."
            )
        chosen += found
    if not chosen:
        raise ValueError("the list of bands is empty. Give names or numbers, such as 1-5,7.")
    return tuple(dict.fromkeys(chosen))


def on_every_date(chosen: Bands, bands: Bands) -> tuple[Band, ...]:
    kinds = {band.kind for band in chosen if band.date or not is_numbered(band.kind)}
    names = {band.name for band in chosen}
    return tuple(b for b in bands if b.kind in kinds or names & {b.name, b.shared_name})


def _in_range(bands: Bands, text: str) -> list[Band]:
    if not (found := _RANGE.fullmatch(text)):
        return []
    low, high = float(found[1]), float(found[2] or found[1])
    if found[3]:
        chosen = [band for band in bands if band.wavelength and low <= band.wavelength <= high]
    else:
        chosen = [band for at, band in enumerate(bands, 1) if 1 <= low <= at <= high <= len(bands)]
    return [band for band in chosen if not (found[2] and band.aside)]


def list_names(names: Sequence[str]) -> str:
    """Such as "3 bands (red, green, blue)"."""
    shown = names if len(names) <= _MOST_LISTED else [*names[:3], "...", names[-1]]
    count = counted(len(names), "band")
    return count if all(map(is_numbered, names)) else f"{count} ({', '.join(shown)})"
