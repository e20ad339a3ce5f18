"""One loose ellipsoid around the training rows, by which most rows are quickly seen to be near."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesproj.gaussians.low_rank import LEAST_VARIANCE, LowRankGaussian
from bayesproj.runtime.arrays import Floats, Indices, Mask
from bayesproj.runtime.documents import Fields

_DIMENSIONS = 12
#: Of more features than this, it reads only one for each of its dimensions.
_MOST_READ = 64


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
    def around(cls, X: Floats, gaussian: LowRankGaussian, share: float, margin: float) -> Self:
        """`margin` times as wide as it must be to hold this share of the rows."""
        probes, varying = np.arange(X.shape[1]), np.flatnonzero(gaussian.scales)
        if len(probes) > _MOST_READ:
            probes = varying[:: -(-len(varying) // _DIMENSIONS)] if len(varying) else probes[:1]
        probed = gaussian.marginal(probes.tolist())
        Z = probed.standardised(X[:, probes])
        covariance = Z.T @ Z / len(X) + LEAST_VARIANCE * np.eye(len(probes))
        whitener = np.linalg.inv(np.linalg.cholesky(covariance))
        if len(probes) > _DIMENSIONS:  # a far row is far in nearly every random mixture of these
            mixtures = np.random.default_rng(0).standard_normal((len(probes), _DIMENSIONS))
            whitener = np.linalg.qr(mixtures)[0].T @ whitener
        lengths = np.sort(np.linalg.norm(Z @ whitener.T, axis=1))
        radius = margin * max(lengths[int(len(X) * share)], 1)
        return cls(probes, probed.centre, whitener * probed.inverse_scales / radius)

    @classmethod
    def boundless(cls) -> Self:
        return cls(np.zeros(1, np.intp), np.zeros(1), np.zeros((1, 1)))

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int) -> Self:
        probes = np.array(fields.positions("probes", n_features))
        if (np.diff(probes) < 0).any():
            raise ValueError('"probes" must rise.')
        centre = fields.array("centre", probes.shape)
        return cls(probes, centre, fields.array("whitener", (None, len(probes))))

    @np.errstate(over="ignore", invalid="ignore")
    def excludes(self, X: Floats) -> Mask:
        """Which rows lie outside, or have NaN. Small types are taken in single precision."""
        centre, whitener = self._singles if X.itemsize < 8 else (self.centre, self.whitener)
        probed = X.T if len(self.probes) == X.shape[1] else X.T[self.probes]
        # Short rows are worth transposing, to make NumPy's inner loops long.
        offsets = probed.astype(centre.dtype, order="C" if len(centre) <= _DIMENSIONS else "K")
        offsets -= centre[:, None]
        white = whitener @ offsets
        return np.asarray(~(np.einsum("ij,ij->j", white, white) <= 1))

    @cached_property
    def _singles(self) -> tuple[Floats, Floats]:
        return self.centre.astype(np.float32), self.whitener.astype(np.float32)
