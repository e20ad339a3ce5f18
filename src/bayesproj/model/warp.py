"""A monotone warp of each feature, which draws in long tails."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from bayesproj.runtime.arrays import Array, Floats, Indices, namespace, to_device
from bayesproj.runtime.documents import Fields


@dataclass(frozen=True, eq=False)
class Warp:
    """Feature x becomes sign(u) log(1 + |u|), with u = (x − origin) / scale.

    That is linear within a scale of the origin, and a logarithm beyond.

    Attributes
    ----------
    columns : (w,) the numbers of the features that are warped; the others stay as they are
    origins, scales : (w,)
    """

    columns: Indices
    origins: Floats
    scales: Floats

    def __call__(self, X: Array) -> Array:
        """Warp rows (rows, n) of any numeric type, into a new array."""
        xp = namespace(X)
        X = xp.astype(X, xp.float64)
        offsets = xp.take(X, to_device(self.columns, X), axis=1) - to_device(self.origins, X)
        offsets /= to_device(self.scales, X)
        warped = xp.copysign(xp.log(1 + xp.abs(offsets)), offsets)
        if xp is np:
            X[:, self.columns] = warped
        else:  # the array API can't assign to a list of columns
            for place, column in enumerate(self.columns.tolist()):
                X[:, column] = warped[:, place]
        return X

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int) -> Self:
        columns = fields.items("columns", int)
        if not 0 < len(columns) == len(set(columns) & set(range(n_features))):
            raise ValueError(f'"columns" must hold distinct numbers from 0 to {n_features - 1}.')
        origins, scales = (fields.array(name, (len(columns),)) for name in ("origins", "scales"))
        if (scales <= 0).any():
            raise ValueError('"scales" must be above 0.')
        return cls(np.array(columns), origins, scales)
