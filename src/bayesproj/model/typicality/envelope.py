"""One loose ellipsoid around the training rows: a quick first look."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields

_SHORT = 16


@dataclass(frozen=True, eq=False)
class Envelope:
    """A row x lies within it if ‖whitener (x[probes] − centre)‖ ≤ 1.

    Attributes
    ----------
    probes : (p,) feature numbers, rising
    centre, whitener : (p,) and (q, p)
    """

    probes: Indices
    centre: Floats
    whitener: Floats

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int) -> Self:
        probes = list(fields.items("probes", int))
        if not probes or probes != sorted(set(probes) & set(range(n_features))):
            raise ValueError(f'"probes" must hold rising feature numbers, up to {n_features - 1}.')
        p = len(probes)
        return cls(
            np.array(probes), fields.array("centre", (p,)), fields.array("whitener", (None, p))
        )

    @np.errstate(over="ignore", invalid="ignore")
    def excludes(self, X: Floats) -> Mask:
        """Which rows lie outside, or have NaN. Small types are taken in single precision."""
        centre, whitener = self._singles if X.itemsize < 8 else (self.centre, self.whitener)
        probed = X.T if len(self.probes) == X.shape[1] else X.T[self.probes]
        # Short rows are worth transposing, to make NumPy's inner loops long.
        offsets = probed.astype(centre.dtype, order="C" if len(centre) < _SHORT else "K")
        offsets -= centre[:, None]
        white = whitener @ offsets
        return np.asarray(~(np.einsum("ij,ij->j", white, white) <= 1))

    @cached_property
    def _singles(self) -> tuple[Floats, Floats]:
        return self.centre.astype(np.float32), self.whitener.astype(np.float32)
