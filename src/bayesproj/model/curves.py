"""The step of the additive member: each column as a few features, whose weighted sum is a curve."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesproj.model.columns.categories import Category
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.documents import Fields, shortest

#: Standard scores are drawn smoothly within this bound, which limits the pull of an outlier.
SCORE_BOUND = 4.0


@dataclass(frozen=True, eq=False)
class Curves:
    """How columns become d centred features, in single precision.

    Columns first become *cells*. These are the bounded standard score of each of `numbers`, then
    whether each of `flagged` is missing, and then the place of each category's level. Each feature
    reads one cell. A ramp is the cell clipped to an interval, and an indicator says whether the
    cell is a certain level. If the cell is missing or is an unknown level, its features are all 0.

    Attributes
    ----------
    numbers, flagged : the positions of columns
    centres, scales : of each of `numbers`
    categories : the columns that hold levels
    sources : (d,) the cell that each feature reads; the ramps come first
    lows : (d,) where a ramp starts, or the place of an indicator's level
    highs : (ramps,) where a ramp ends
    means : (d,) what is subtracted from each feature
    """

    numbers: Indices
    centres: Floats
    scales: Floats
    flagged: Indices
    categories: tuple[Category, ...]
    sources: Indices
    lows: Floats
    highs: Floats
    means: Floats

    @cached_property
    def columns(self) -> Indices:
        """The column from which each cell comes."""
        levels = np.array([category.column for category in self.categories], np.intp)
        return np.concatenate([self.numbers, self.flagged, levels])

    def cells(self, X: Floats) -> Floats:
        """The cells (cells, rows) of a block of columns (rows, n), with NaN where unknown."""
        cells = np.empty((len(self.columns), len(X)), np.float32)
        scores, flags, places = np.split(cells, np.cumsum([len(self.numbers), len(self.flagged)]))
        with np.errstate(over="ignore"):
            deviations = X.T[self.numbers] - self.centres[:, None]
            deviations /= self.scales[:, None]
            scores[:] = deviations
        scores.clip(-1e6, 1e6, out=scores)  # so that their squares are finite
        scores /= np.sqrt(1 + np.square(scores / SCORE_BOUND))
        flags[:] = np.isnan(X.T[self.flagged])
        for row, category in zip(places, self.categories, strict=True):
            known = np.r_[: len(category.levels), np.nan]
            row[:] = known[category.places(X[:, category.column])]
        return cells

    def features(self, cells: Floats) -> Floats:
        """The features (d, rows) of some `cells`."""
        unknown, n_ramps = np.isnan(cells), len(self.highs)
        if incomplete := unknown.any():
            cells = np.fmax(cells, -SCORE_BOUND)  # any finite value will do in place of NaN
        features = cells.take(self.sources, axis=0)
        ramps, indicators = features[:n_ramps], features[n_ramps:]
        ramps.clip(self.lows[:n_ramps, None], self.highs[:, None], out=ramps)
        indicators[:] = indicators == self.lows[n_ramps:, None]
        features -= self.means[:, None]
        if incomplete:
            features *= (~unknown).astype(np.float32).take(self.sources, axis=0)
        return features

    def fields(self) -> dict[str, Any]:
        exact = "numbers", "centres", "scales", "flagged", "sources"
        return {
            **{name: getattr(self, name) for name in exact},
            **{name: shortest(getattr(self, name)) for name in ("lows", "highs", "means")},
            "categories": list(map(asdict, self.categories)),
        }

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int) -> Self:
        numbers, flagged = (fields.positions(name, n_inputs, 0) for name in ("numbers", "flagged"))
        d = len(sources := fields.items("sources", int))
        curves = cls(
            np.array(numbers, np.intp),
            fields.array("centres", (len(numbers),)),
            fields.array("scales", (len(numbers),)),
            np.array(flagged, np.intp),
            tuple(map(Category.from_fields, fields.sections("categories"))),
            np.array(sources, np.intp),
            fields.singles("lows", (d,)).astype(np.float32),
            fields.singles("highs", (None,)).astype(np.float32),
            fields.singles("means", (d,)).astype(np.float32),
        )
        if not set(curves.columns.tolist()) <= set(range(n_inputs)):
            raise ValueError(f'"categories" must name columns from 0 to {n_inputs - 1}.')
        if not set(sources) <= set(range(len(curves.columns))) or len(curves.highs) > d:
            raise ValueError('"sources" must name a cell for each ramp and each indicator.')
        if not curves.scales.all():
            raise ValueError('"scales" must not be 0.')
        return curves
