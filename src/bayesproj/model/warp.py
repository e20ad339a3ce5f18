"""A monotone warp of each feature, which draws in long tails."""

from dataclasses import dataclass
from typing import Any, Self

from bayesproj.runtime.arrays import Array, Floats, namespace, to_device
from bayesproj.runtime.documents import Fields


@dataclass(frozen=True, eq=False)
class Warp:
    """Feature x becomes sign(u) log(1 + |u|), with u = (x − origin) / scale.

    That is linear within a scale of the origin, and a logarithm beyond.

    Attributes
    ----------
    origins, scales : (n,)
    """

    origins: Floats
    scales: Floats

    def __call__(self, X: Array) -> Array:
        """Warp rows (rows, n) of any numeric type."""
        xp = namespace(X)
        offsets = xp.astype(X, xp.float64) - to_device(self.origins, X)
        offsets /= to_device(self.scales, X)
        return xp.copysign(xp.log1p(xp.abs(offsets)), offsets)

    def fields(self) -> dict[str, Any]:
        return {"origins": self.origins, "scales": self.scales}

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int) -> Self:
        scales = fields.array("scales", (n_features,))
        if (scales <= 0).any():
            raise ValueError('"scales" must be above 0.')
        return cls(fields.array("origins", (n_features,)), scales)
