"""One loose ellipsoid around all training rows, on a few features: a quick first look."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields
from bayesproj.runtime.products import times_columns


@dataclass(frozen=True, eq=False)
class Envelope:
    """A row x lies within it if ‖whitener (x[probes] − centre)‖ ≤ 1.

    Attributes
    ----------
    probes : (p,) feature numbers, rising
    centre, whitener : (p,) and (p, p)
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
        return cls(np.array(probes), fields.array("centre", (p,)), fields.array("whitener", (p, p)))

    def excludes(self, X: Floats) -> Mask:
        """Which rows lie outside. It works in single precision where X is no finer."""
        probed = X.T if len(self.probes) == X.shape[1] else X.T[self.probes]
        dtype = np.result_type(X, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = probed - self.centre.astype(dtype)[:, None]
            white = times_columns(self.whitener.astype(dtype), offsets)
            return np.asarray(~(np.einsum("ij,ij->j", white, white) <= 1))
