"""The member whose axes are sums of curves, one curve for each column.

It is mixture discriminant analysis on a flexible basis (Hastie and Tibshirani, 1996).
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayesproj.gaussians.scoring import FLOOR
from bayesproj.model.columns.step import Category
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks
from bayesproj.runtime.documents import Fields, shortest
from bayesproj.runtime.products import times_columns

#: Standard scores are drawn smoothly within this bound, which limits the pull of an outlier.
SCORE_BOUND = 4.0
#: NumPy clips and subtracts several times as slowly along fewer rows than this.
LEAST_BLOCK_ROWS = 512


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


class AdditiveParameters(NamedTuple):
    """With the rows and the seed, these determine an additive member.

    Attributes
    ----------
    n_subclasses : Gaussians to a class
    n_ramps : the most straight pieces in the curve of a column of numbers
    batch_rows : the rows in one step of training
    decay : the strength of weight decay at the first step
    most_steps, n_steps : the length of the whole schedule, and where validation stopped it
    every_row : whether it is trained on the rows outside the sample too
    n_axes : k
    spread : the size of the random weights from which training starts
    axis_rate : the greatest length of one step in the weights of an axis
    gate_rate : about how far one step moves the log of a column's gate
    dropout : the chance, at the first step, that a cell is hidden
    sparsity : the share of a full step by which the first step draws the curves' weights toward 0
    temperature : what log probabilities are divided by, to calibrate them
    """

    n_subclasses: int
    n_ramps: int
    batch_rows: int
    decay: float
    most_steps: int
    n_steps: int = 0
    every_row: bool = False
    n_axes: int = 24
    spread: float = 0.2
    axis_rate: float = 1.0
    gate_rate: float = 0.08
    dropout: float = 0.1
    sparsity: float = 0.3
    temperature: float = 1.0


@dataclass(frozen=True, eq=False)
class AdditiveMember:
    """Curves, axes, and Gaussians that all have the identity covariance.

    At a point z, the log of a Gaussian's share times its density is `mean @ z + offset`, apart from
    a term that all Gaussians have in common.

    Attributes
    ----------
    curves : the step by which columns become d features
    components : (k, d); features x become `components @ x`
    means, offsets : (m, subclasses, k) and (m, subclasses)
    log_priors : (m,) of the priors that it was fitted for
    doubts : for each cell of the `curves`, the variance of the log odds that are unknown when the
        cell is. It is 0 where training has shown what a missing value means.
    parameters : how it was fitted, and the temperature that calibrates it
    """

    kind: ClassVar[str] = "additive"
    curves: Curves
    components: Floats
    means: Floats
    offsets: Floats
    log_priors: Floats
    doubts: Floats
    parameters: AdditiveParameters

    @property
    def width(self) -> int:
        return 2 * len(self.doubts) + len(self.means)

    def scores(self, X: Floats) -> Floats:
        cells = self.curves.cells(X)
        scores = self.scores_of(cells) / np.float64(self.parameters.temperature)
        if (unknown := np.isnan(cells)).any():
            # Averaging over normal log odds shrinks them by about this factor (MacKay, 1992).
            scores -= self.log_priors[:, None]
            scores /= np.sqrt(1 + np.pi / 8 * (self.doubts @ unknown.astype(np.float32)))
            scores += self.log_priors[:, None]
        return scores

    def scores_of(self, cells: Floats) -> Floats:
        """Each class's score (m, rows) before calibration, given the `curves`' cells."""
        scores = np.empty((len(self.means), cells.shape[1]), np.float32)
        width = len(self.curves.sources) + self.offsets.size
        for block in cache_blocks(cells.shape[1], width, LEAST_BLOCK_ROWS):
            points = times_columns(self.components, self.curves.features(cells[:, block]))
            scores[:, block] = self.scores_at(points)
        return scores

    def scores_at(self, points: Floats) -> Floats:
        """Each class's score (m, rows) before calibration, given points (k, rows) on the axes."""
        scores = times_columns(self.means.reshape(-1, len(points)), points)
        scores += self.offsets.reshape(-1, 1)
        return np.asarray(np.log(relative_odds(scores).reshape(*self.offsets.shape, -1).sum(1)))

    def fields(self) -> dict[str, Any]:
        arrays = "components", "means", "offsets", "log_priors", "doubts"
        return {
            "curves": self.curves.fields(),
            **{name: shortest(getattr(self, name)) for name in arrays},
            "parameters": self.parameters._asdict(),
        }

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int, n_classes: int) -> Self:
        curves = Curves.from_fields(fields.section("curves"), n_inputs)
        section, kinds = fields.section("parameters"), AdditiveParameters.__annotations__
        parameters = AdditiveParameters(*(section.scalar(*field) for field in kinds.items()))
        k, n_subclasses = parameters.n_axes, parameters.n_subclasses
        shapes = {
            "components": (k, len(curves.sources)),
            "means": (n_classes, n_subclasses, k),
            "offsets": (n_classes, n_subclasses),
            "log_priors": (n_classes,),
            "doubts": (len(curves.columns),),
        }
        arrays = {name: fields.singles(name, shapes[name]).astype(np.float32) for name in shapes}
        if parameters.temperature <= 0 or (arrays["doubts"] < 0).any():
            raise ValueError('"temperature" must be above 0, and "doubts" at least 0.')
        return cls(curves, **arrays, parameters=parameters)


def relative_odds(scores: Floats) -> Floats:
    """Overwrite scores (..., Gaussians, rows) with their exponentials, each row's largest at 1."""
    scores -= scores.max(axis=-2, keepdims=True)
    return np.asarray(np.exp(scores.clip(FLOOR, 0, out=scores), out=scores))
