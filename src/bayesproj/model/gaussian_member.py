"""The member that projects features on a few axes, where each class is one or more Gaussians."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.gaussians.scoring import Scorer, log_softmax
from bayesproj.model.columns.fills import Fills
from bayesproj.model.columns.stage import Columns, Completed
from bayesproj.model.parameters import MemberParameters
from bayesproj.model.warp import Warp
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.products import times_columns
from bayesproj.runtime.threads import slices

_PIECE_VALUES = 2**18  # of X in one product, few enough to stay in cache once cast


class Projected(NamedTuple):
    """A block of rows as `points` (k, rows) on the axes, and as the features that gave them."""

    points: Floats
    completed: Completed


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

    def scores(self, X: Floats) -> Floats:
        return self.scores_at(self.project(X))

    def codes(self, X: Floats) -> Indices:
        return self.codes_at(self.project(X))

    def project(self, X: Floats) -> Projected:
        """Take a block (rows, n) through the steps, and onto the axes."""
        pieces = slices(len(X), max(8, _PIECE_VALUES // X.shape[1])) or [slice(0, 0)]
        parts, points, untouched = [], [], True
        for piece in pieces:
            cells = X[piece]
            parts.append(part := self.columns.complete(cells))
            untouched &= part.features is cells
            if self.columns.imputer is None and len(part.incomplete):  # they still hold NaN
                part.features[part.incomplete] = self.centre
            points.append(self._points(part.features))
        if len(parts) == 1:
            return Projected(points[0], parts[0])
        if untouched:
            return Projected(np.hstack(points), parts[0]._replace(features=X))
        completed = Completed(
            np.concatenate([part.features for part in parts]),
            np.concatenate([p.incomplete + at.start for p, at in zip(parts, pieces, strict=True)]),
            Fills.joined([part.fills for part in parts]),
            np.concatenate([part.wild for part in parts]),
            np.concatenate([part.lacking for part in parts]),
        )
        return Projected(np.hstack(points), completed)

    def scores_at(self, rows: Projected, best: Floats | None = None) -> Floats:
        """`scores` of rows that are already projected. `best` is as for `Scorer.class_scores`."""
        scores = self._tempered(rows.points, best)
        if len(incomplete := rows.completed.incomplete):
            scores[:, incomplete] = self._averaged(rows.completed)
        return scores

    def codes_at(self, rows: Projected, best: Floats | None = None) -> Indices:
        """`codes` of rows that are already projected."""
        codes: Indices = self.scorer.decide(rows.points, best)
        if len(incomplete := rows.completed.incomplete):
            codes[incomplete] = self._averaged(rows.completed).argmax(axis=0)
        return codes

    def fields(self) -> dict[str, Any]:
        names = "owners", "shares", "means", "covariances", "priors"
        return {
            "columns": self.columns.fields(),
            "warp": self.warp and self.warp.fields(),
            "centre": self.centre,
            "components": self.components,
            "gaussians": {name: getattr(self.gaussians, name) for name in names},
            "parameters": self.parameters._asdict(),
        }

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int, n_classes: int) -> Self:
        components = fields.array("components", (None, None))
        k, d = components.shape
        section = fields.section("gaussians")
        owners = section.items("owners", int)
        gaussians = GaussianClasses(
            section.array("means", (len(owners), k)),
            section.array("covariances", (len(owners), k, k)),
            section.array("priors", (n_classes,)),
            owners,
            section.array("shares", (len(owners),)),
        )
        columns = Columns.from_fields(fields.section("columns"), d)
        if columns.n_columns != n_inputs:
            raise ValueError(f'"columns" must take the {n_inputs} columns that it is given.')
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

    def _points(self, features: Floats) -> Floats:
        features = self.warp(features) if self.warp else features.astype(np.float64, copy=False)
        points = np.ascontiguousarray(times_columns(self.components, features.T))
        points -= self._origin
        return points

    def _tempered(self, points: Floats, best: Floats | None = None) -> Floats:
        scores: Floats = self.scorer.class_scores(points, best)
        if self.parameters.temperature != 1:
            scores /= self.parameters.temperature
        return scores

    def _averaged(self, completed: Completed) -> Floats:
        """The incomplete rows' log probabilities, over what their missing values may have been."""

        def log_probabilities(features: Floats) -> Floats:
            return np.asarray(log_softmax(self._tempered(self._points(features))))

        rows = completed.features[completed.incomplete]
        if not len(completed.fills.values):
            return log_probabilities(rows)
        return completed.fills.log_average(rows, log_probabilities)
