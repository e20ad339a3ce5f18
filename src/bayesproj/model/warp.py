"""A monotone warp of each feature, which draws in long tails."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.documents import Fields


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
