"""A model's members, and the weighted average of their probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias, cast, get_args

import numpy as np

from bayesproj.gaussians.scoring import softmax
from bayesproj.model.additive_member import AdditiveMember
from bayesproj.model.gaussian_member import GaussianMember
from bayesproj.runtime.arrays import Array, Floats
from bayesproj.runtime.documents import Fields

#: One classifier of the columns that the model's steps give, as plain data. Its `scores(X)` are
#: calibrated log probabilities (m, rows), up to a constant for each row, under the priors that it
#: was fitted for. Its `width` is about how many values it holds for each row meanwhile.
Member: TypeAlias = GaussianMember | AdditiveMember

_KINDS: dict[str, type[Member]] = {member.kind: member for member in get_args(Member)}


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Members whose probabilities are averaged.

    Attributes
    ----------
    members : the first is a `GaussianMember`, and its axes are the model's even if it has no weight
    weights : one for each member; they sum to 1
    temperature : what the log of the average is divided by, to calibrate it
    floor : the least probability that any class is given
    """

    members: tuple[Member, ...]
    weights: tuple[float, ...] = (1.0,)
    temperature: float = 1.0
    floor: float = 0.0

    @property
    def first(self) -> GaussianMember:
        return cast(GaussianMember, self.members[0])

    @cached_property
    def sole(self) -> Member | None:
        """The member that has all the weight, if one has."""
        return self._weighted[0][0] if len(self._weighted) == 1 else None

    @cached_property
    def width(self) -> int:
        return max(member.width for member in self.members)

    def scores(self, X: Floats, first_scores: Floats | None = None) -> Floats:
        """As a member's `scores`. Those of the first member may be given, if they are known."""

        def of(member: Member) -> Floats:
            known = first_scores is not None and member is self.first
            return cast(Floats, first_scores) if known else member.scores(X)

        if self.sole and self.temperature == 1 and not self.floor:
            return of(self.sole)
        average: Any = sum(weight * softmax(of(member)) for member, weight in self._weighted)
        if self.temperature != 1:
            average **= 1 / self.temperature
            average /= average.sum(axis=0)
        return np.asarray(np.log(self.floored(average)))

    def floored(self, probabilities: Array) -> Array:
        """Probabilities (m, rows) mixed with just enough of a uniform guess to reach the floor."""
        return probabilities * (1 - probabilities.shape[0] * self.floor) + (self.floor or 1e-300)

    def fields(self) -> dict[str, Any]:
        members = [
            {"kind": member.kind, "weight": weight, **member.fields()}
            for member, weight in zip(self.members, self.weights, strict=True)
        ]
        return {"members": members, "temperature": self.temperature, "floor": self.floor}

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int, n_classes: int) -> Self:
        parts = fields.sections("members")
        members = tuple(part.kind(_KINDS).from_fields(part, n_inputs, n_classes) for part in parts)
        weights = tuple(part.number("weight") for part in parts)
        temperature, floor = fields.number("temperature"), fields.number("floor")
        if not (members and isinstance(members[0], GaussianMember)):
            raise ValueError('the first of "members" must be of the kind "gaussian".')
        if min(weights) < 0 or abs(sum(weights) - 1) > 1e-6:
            raise ValueError('each member\'s "weight" must be at least 0, and they must sum to 1.')
        if temperature <= 0 or not 0 <= floor * n_classes < 1:
            raise ValueError('"temperature" must be above 0, and "floor" from 0 to 1 / classes.')
        return cls(members, weights, temperature, floor)

    @cached_property
    def _weighted(self) -> list[tuple[Member, float]]:
        return [pair for pair in zip(self.members, self.weights, strict=True) if pair[1]]
