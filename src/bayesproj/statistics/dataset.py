"""What reading a labelled table or scene yields, and what a model remembers of a scene."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

from bayesproj.runtime.arrays import Array, Indices
from bayesproj.runtime.documents import Fields
from bayesproj.statistics.summary import Summary

#: In `Imagery.mask`, these stand for `--mask none`, and for any mask that was not in the scene.
NO_MASK, ANOTHER_FILE = "none", ""


class BandIdentity(NamedTuple):
    """What a band measures, and when.

    Attributes
    ----------
    name : the name that it has on every date, such as B02 for the column B02_3
    date : the day on which it was taken, if that is known
    wavelength : its centre in nanometres, if that is known
    sensor : such as "Landsat 7", if it belongs to a known product
    """

    name: str
    date: datetime.date | None = None
    wavelength: float | None = None
    sensor: str = ""


@dataclass(frozen=True)
class Imagery:
    """The bands of a scene, and the options of `open_scene` that also apply to the next scene.

    Attributes
    ----------
    bands : one for each column; empty for a model file of version 1 or 2
    gaps, nodata, every, mask_values : as a `Scene` holds them, or None if they were not given
    mask_rule : the scene's own bands that masked it, `NO_MASK` or `ANOTHER_FILE`
    product_offsets : whether the offsets in Sentinel-2's metadata were applied
    """

    bands: tuple[BandIdentity, ...] = ()
    gaps: bool | None = None
    nodata: tuple[float, ...] | None = None
    every: str | None = None
    mask_values: str | None = None
    mask_rule: tuple[str, ...] = ()
    product_offsets: bool = True

    OPTIONS: ClassVar = "gaps", "nodata", "every", "mask_values", "mask_rule", "product_offsets"

    def narrowed(self, columns: Sequence[int]) -> "Imagery":
        """The same record for a selection of the bands."""
        return replace(self, bands=self.bands and tuple(self.bands[at] for at in columns))

    def fields(self) -> dict[str, Any]:
        return {
            "names": [band.name for band in self.bands],
            "dates": [band.date and band.date.isoformat() for band in self.bands],
            "wavelengths": [band.wavelength and float(band.wavelength) for band in self.bands],
            "sensors": [band.sensor for band in self.bands],
            "switches": [name for name in ("gaps", "product_offsets") if getattr(self, name)],
            "nodata": None if self.nodata is None else [*map(str, self.nodata)],  # NaN is no JSON
            "every": self.every,
            "mask_values": self.mask_values,
            "mask_rule": list(self.mask_rule),
        }

    @staticmethod
    def from_fields(fields: Fields, n_columns: int) -> "Imagery":
        n = n_columns if fields.items("names", str) else 0
        days = fields.items("dates", str, n, nullable=True)
        bands = map(
            BandIdentity,
            fields.items("names", str, n),
            [None if day is None else datetime.date.fromisoformat(day) for day in days],
            fields.items("wavelengths", float, n, nullable=True),
            fields.items("sensors", str, n),
        )
        switches, rule = fields.items("switches", str), fields.items("mask_rule", str)
        nodata = tuple(map(float, fields.items("nodata", str))) if fields.has("nodata") else None
        every, values = (
            fields.text(k) if fields.has(k) else None for k in ("every", "mask_values")
        )
        gaps, offsets = "gaps" in switches or None, "product_offsets" in switches
        return Imagery(tuple(bands), gaps, nodata, every, values, rule, offsets)


@dataclass(frozen=True)
class Skipped:
    """Rows, pixels or shapes that were left out: how many of what, why, and of which class."""

    count: int
    unit: str  # singular: "row", "pixel", "polygon"
    cause: str  # completes "3 rows skipped: ..."
    label: Any = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Summarised rows, with what their source knows about them.

    Attributes
    ----------
    summary : the rows; `summary.sample.names` names the features
    wavelengths : of each feature, in nanometres, where known
    unit : what a row is called, "row" or "pixel"
    grouping : what a group is called ("polygon", "patch", a column's name), if there are groups
    group_counts : groups of each class, by label
    skipped : what was left out
    notes : anything else that the user should be told, each a sentence
    imagery : for pixels, what a model remembers of their scene
    surroundings : for pixels, a function of some rows of the sample and a radius r. It gives the
        values of the pixels that near to them, and an index (rows, 2r + 1, 2r + 1) into those,
        -1 where there is none.
    whole_scene : for pixels, a function that samples the whole scene, labelled or not
    group_ids : what the user's file calls each group, such as a polygon's feature id
    colours : of each class, by label, as the training file spells them
    """

    summary: Summary
    wavelengths: tuple[float, ...] | None = None
    unit: str = "row"
    grouping: str | None = None
    group_counts: dict[Any, int] = field(default_factory=dict)
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    imagery: Imagery | None = None
    surroundings: Callable[[Indices, int], tuple[Array, Indices]] | None = None
    whole_scene: Callable[[], Array] | None = None
    group_ids: dict[Any, Any] = field(default_factory=dict)
    colours: dict[Any, str] = field(default_factory=dict)
