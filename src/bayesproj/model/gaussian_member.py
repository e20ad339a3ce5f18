"""The member that projects features on a few axes, where each class is one or more Gaussians."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import FLOOR, Scorer, softmax
from bayesproj.model.columns.imputation import incomplete_rows
from bayesproj.model.columns.limits import Screened
from bayesproj.model.columns.step import Columns
from bayesproj.model.novelty.record import ATYPICAL, GROSS
from bayesproj.model.novelty.survival import SurvivalFunction
from bayesproj.model.record import MemberParameters
from bayesproj.model.step import Warp
from bayesproj.runtime.arrays import Floats, Indices, cache_blocks
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.products import times_columns


class Projected(NamedTuple):
    """A block of rows on its way through a `GaussianMember`.

    Attributes
    ----------
    features : (rows, d) with missing values imputed
    incomplete : (r,) the numbers of the rows that had some
    probabilities : (m, r) of those rows, with their missing values integrated out
    """

    features: Floats
    incomplete: Indices
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class GaussianMember:
    """Two steps of its own, then axes and Gaussians.

    Attributes
    ----------
    columns : the step by which n columns become d finite features
    warp : the step that draws in their long tails, or None
    centre, components : (d,) and (k, d); features x become `components @ (x - centre)`
    gaussians : the classes on the k axes, under the priors that they were fitted for
    parameters : how it was fitted, and the temperature that calibrates it
    """

    kind: ClassVar[str] = "gaussian"
    columns: Columns
    warp: Warp | None
    centre: Floats
    components: Floats
    gaussians: GaussianClasses
    parameters: MemberParameters

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.gaussians)

    @property
    def width(self) -> int:
        return int(self.scorer.width)

    @cached_property
    def least_usual_score(self) -> float:
        """A row that scores more lies, on the axes, less than two thirds as far as a gross one."""
        limit = SurvivalFunction.chi_square(len(self.components)).distance_at(ATYPICAL)
        peak = np.median(self.scorer.peaks[self.gaussians.weights > 0])
        return float(peak - (GROSS - 1) ** 2 * limit / 2)

    def scores(self, X: Floats) -> Floats:
        return self.scores_at(self.project(self.columns.limits.screen(X)))

    def project(self, screened: Screened) -> Projected:
        """Turn a block into features, and settle the rows that have missing values."""
        features, imputer = self.columns.encode(screened.cells), self.columns.imputer
        incomplete = np.empty(0, np.intp) if screened.complete else incomplete_rows(features)
        if not len(incomplete):
            return Projected(features, incomplete, np.empty((self.gaussians.n_classes, 0)))
        features = features.astype(np.float64, order="C")
        if imputer is None:  # such rows are left without a label
            features[incomplete] = self.centre
            return Projected(features, incomplete, self._probabilities(features[incomplete]))
        found = imputer.integrate(self._probabilities, features, incomplete)
        return Projected(features, incomplete, found)

    def points(self, features: Floats) -> Floats:
        """Complete features on the axes, (k, rows)."""
        points = np.empty((len(self.components), len(features)))
        for rows in cache_blocks(len(features), features.shape[1] // 2, least=8):
            block = self.warp(features[rows]) if self.warp else features[rows]
            products = times_columns(self.components, block.astype(np.float64, copy=False).T)
            np.subtract(products, self._origin, out=points[:, rows])
        return points

    def scores_at(self, rows: Projected, best: Floats | None = None) -> Floats:
        """`scores` of rows that are already projected. `best` is as for `Scorer.class_scores`."""
        if not len(rows.incomplete):
            return self._tempered(rows.features, best)
        scores, scored = np.empty((len(rows.probabilities), len(rows.features))), _left(rows, best)
        scores[:, scored] = self._tempered(rows.features[scored], best)
        scores[:, rows.incomplete] = np.log(np.maximum(rows.probabilities, np.finfo(float).tiny))
        return scores

    def codes_at(self, rows: Projected, best: Floats | None = None) -> Indices:
        """The class with the highest of the `scores_at`, which is quicker to find."""
        if not len(rows.incomplete):
            return np.asarray(self.scorer.decide(self.points(rows.features), best))
        codes, scored = np.empty(len(rows.features), np.intp), _left(rows, best)
        codes[scored] = self.scorer.decide(self.points(rows.features[scored]), best)
        codes[rows.incomplete] = rows.probabilities.argmax(axis=0)
        return codes

    def rough_scores(self, X: Floats, best: Floats | None = None) -> Floats:
        """`scores` of complete rows in single precision, which is good to a few hundredths."""
        scores = self.scorer.rough_class_scores(self.points(self.columns.encode(X)), best)
        scores -= scores.max(axis=0)
        return np.asarray(np.maximum(scores / float(self.parameters.temperature), FLOOR))

    def fields(self) -> dict[str, Any]:
        parts = {x: getattr(self.gaussians, x) for x in ("owners", "shares", "means", "priors")}
        return {
            "columns": self.columns.fields(),
            "warp": self.warp and self.warp.fields(),
            "centre": self.centre,
            "components": self.components,
            "gaussians": parts | {"covariances": lower_triangles(self.gaussians.covariances)},
            "parameters": self.parameters._asdict(),
        }

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int, n_classes: int) -> Self:
        components = fields.array("components", (None, None))
        k, d = components.shape
        gaussians = gaussians_from_fields(fields.section("gaussians"), k, n_classes)
        columns = Columns.from_fields(fields.section("columns"), n_inputs)
        if len(columns.sources) != d:
            raise ValueError(f'"columns" must give the {d} features that the axes take.')
        return cls(
            columns,
            Warp.from_fields(fields.section("warp"), d) if fields.has("warp") else None,
            fields.array("centre", (d,)),
            components,
            gaussians,
            MemberParameters.from_fields(fields.section("parameters")),
        )

    @cached_property
    def _origin(self) -> Floats:
        return (self.components @ self.centre)[:, None]

    def _tempered(self, features: Floats, best: Floats | None = None) -> Floats:
        scores: Floats = self.scorer.class_scores(self.points(features), best)
        if self.parameters.temperature != 1:
            scores /= self.parameters.temperature
        return scores

    def _probabilities(self, features: Floats) -> Floats:
        blocks = cache_blocks(len(features), self.width, least=512)
        return np.hstack([softmax(self._tempered(features[rows])) for rows in blocks])


def lower_triangles(matrices: Floats) -> Floats:
    return matrices[:, *np.tril_indices(matrices.shape[1])]


def gaussians_from_fields(fields: Fields, n_axes: int, n_classes: int) -> GaussianClasses:
    owners = fields.items("owners", int)
    means = fields.array("means", (len(owners), n_axes))
    covariances, (i, j) = np.empty((len(owners), n_axes, n_axes)), np.tril_indices(n_axes)
    covariances[:, i, j] = covariances[:, j, i] = fields.array("covariances", (len(owners), len(i)))
    priors, shares = fields.array("priors", (n_classes,)), fields.array("shares", (len(owners),))
    if n_classes == len(owners) == 1:
        return GaussianClasses.single(means, covariances, priors)
    return GaussianClasses(means, covariances, priors, owners, shares)


def _left(rows: Projected, best: Floats | None) -> Indices | slice:
    """The rows that are yet to be scored: the complete ones, or all if their `best` is wanted."""
    complete = np.delete(np.arange(len(rows.features)), rows.incomplete)
    return complete if best is None else slice(None)
