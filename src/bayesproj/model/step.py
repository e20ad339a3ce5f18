"""What the steps of a model have in common, and the simplest of them."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.documents import Fields


class Step(Protocol):
    """A map from columns to other columns, not always as many. It is plain data that saves itself.

    Missing values come and go as NaN, and the levels of a category as their codes.
    """

    #: What the model file calls the step.
    kind: ClassVar[str]

    def __call__(self, X: Floats) -> Floats:
        """The outputs (rows, outputs) of a block (rows, inputs), which is left unchanged."""

    def n_outputs(self, n_inputs: int) -> int: ...

    def inputs_for(self, outputs: Indices) -> Indices:
        """The numbers, ascending, of the input columns on which these outputs depend."""

    def fields(self) -> dict[str, Any]: ...

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int) -> Self: ...


@dataclass(frozen=True, eq=False)
class ColumnChoice:
    """Keeps some columns and drops the others. `columns` holds their numbers, in order."""

    kind: ClassVar[str] = "selection"
    columns: tuple[int, ...]

    def __call__(self, X: Floats) -> Floats:
        return X[:, self.columns]

    def n_outputs(self, n_inputs: int) -> int:
        return len(self.columns)

    def inputs_for(self, outputs: Indices) -> Indices:
        return np.unique(np.take(self.columns, outputs))

    def fields(self) -> dict[str, Any]:
        return {"selected": self.columns}

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int) -> Self:
        return cls(fields.positions("selected", n_inputs))
