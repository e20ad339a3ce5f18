"""What the steps of a model have in common, and two of them: a choice of columns and a warp."""

from dataclasses import asdict, dataclass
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


@dataclass(frozen=True, eq=False)
class Warp:
    """The step by which feature x becomes sign(u) log(1 + |u|), with u = (x − origin) / scale.

    That is linear within a scale of the origin, and a logarithm beyond.

    Attributes
    ----------
    columns : (w,) the numbers of the features that are warped; the others stay as they are
    origins, scales : (w,)
    """

    kind: ClassVar[str] = "warp"
    columns: Indices
    origins: Floats
    scales: Floats

    def __call__(self, X: Floats) -> Floats:
        X = X.astype(np.float64, order="F")  # whole columns are quicker to pick out and put back
        offsets = X.T[self.columns]
        offsets -= self.origins[:, None]
        offsets /= self.scales[:, None]
        sizes = np.abs(offsets)
        sizes += 1
        X.T[self.columns] = np.copysign(np.log(sizes, out=sizes), offsets, out=sizes)
        return X

    def n_outputs(self, n_inputs: int) -> int:
        return n_inputs

    def inputs_for(self, outputs: Indices) -> Indices:
        return np.unique(outputs)

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_fields(cls, fields: Fields, n_inputs: int) -> Self:
        columns = fields.positions("columns", n_inputs)
        origins, scales = (fields.array(name, (len(columns),)) for name in ("origins", "scales"))
        if (scales <= 0).any():
            raise ValueError('"scales" must be above 0.')
        return cls(np.array(columns), origins, scales)
