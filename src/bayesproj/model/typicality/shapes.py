"""The classes' shapes in all of the features, not only on the axes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bayesproj.gaussians.classes import GaussianClasses
from bayesproj.runtime.arrays import Floats, Indices
from bayesproj.runtime.documents import Fields, shortest


class Coordinates(NamedTuple):
    """A row x has z = (x − origin) × factors, and the coordinates u = basis z.

    Attributes
    ----------
    origin, factors : (n,)
    basis : (r, n), or None for the identity
    """

    origin: Floats
    factors: Floats
    basis: Floats | None

    def coordinates(self, X: Floats) -> tuple[Floats, Floats]:
        """Rows (rows, n) as coordinates (r, rows), and the squared length that those leave out."""
        scaled = X - self.origin
        scaled *= self.factors
        if self.basis is None:
            return scaled.T, np.zeros(len(X))
        inside = self.basis @ scaled.T
        return inside, np.maximum(_squares(scaled.T) - _squares(inside), 0)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Each of g shapes is one ellipsoid, placed at one or several centres.

    A row's squared distance from a shape is the least ‖whitener (u − centre)‖², plus
    (‖z‖² − ‖u‖²) / residual variance.

    Attributes
    ----------
    frame : gives z and u. Where there are residual variances, its basis is orthonormal.
    classes : (g,) the class of each shape
    whiteners : (g, r, r)
    centres, owners : (c, r), and (c,) the shape of each, in rising order
    residual_variances : (g,) of each direction outside the basis; None where those don't count
    """

    frame: Coordinates
    classes: Indices
    whiteners: Floats
    centres: Floats
    owners: Indices
    residual_variances: Floats | None = None

    @classmethod
    def on_axes(cls, axes: Floats, origin: Floats, gaussians: GaussianClasses) -> Self:
        """For want of better, the classifier's own Gaussians."""
        whiteners = np.linalg.inv(np.linalg.cholesky(gaussians.covariances))
        frame, each = Coordinates(origin, np.ones(len(origin)), axes), np.arange(len(whiteners))
        return cls(frame, gaussians.owners, whiteners, gaussians.means, each)

    @classmethod
    def from_fields(cls, fields: Fields, n_features: int, n_classes: int) -> Self:
        origin, basis, variances = fields.array("origin", (n_features,)), None, None
        classes = np.array(fields.items("classes", int), np.intp)
        owners = np.array(fields.items("owners", int), np.intp)
        if fields.has("basis"):
            basis = fields.singles("basis", (None, n_features))
            variances = fields.array("residual_variances", classes.shape)
        r = n_features if basis is None else len(basis)
        if not (len(classes) and np.isin(classes, range(n_classes)).all()):
            raise ValueError(f'"classes" must hold class numbers from 0 to {n_classes - 1}.')
        if (np.diff(owners) < 0).any() or np.unique(owners).tolist() != list(range(len(classes))):
            raise ValueError('"owners" must give every shape its centres, in order.')
        if variances is not None and (variances <= 0).any():
            raise ValueError('"residual_variances" must be above 0.')
        return cls(
            Coordinates(origin, fields.array("factors", origin.shape), basis),
            classes,
            fields.singles("whiteners", (len(classes), r, r)),
            fields.singles("centres", (len(owners), r)),
            owners,
            variances,
        )

    def fields(self) -> dict[str, Any]:
        """The large arrays hold single-precision numbers, which take half the digits."""
        origin, factors, basis = self.frame
        return {
            "origin": origin,
            "factors": factors,
            "basis": None if basis is None else shortest(basis),
            "classes": self.classes,
            "whiteners": shortest(self.whiteners),
            "centres": shortest(self.centres),
            "owners": self.owners,
            "residual_variances": self.residual_variances,
        }

    def distances(self, X: Floats) -> Floats:
        """The squared distance of each row from each shape, (g, rows)."""
        inside, outside = self.frame.coordinates(X)
        distances = np.empty((len(self.classes), len(X)))
        for shape, (whitener, centres) in enumerate(zip(self.whiteners, self.white, strict=True)):
            white = whitener @ inside
            white -= centres[0, :, None]
            distances[shape] = _squares(white)
            if len(centres) > 1:
                gaps = centres - centres[0]
                distances[shape] += (_squares(gaps.T)[:, None] - 2 * gaps @ white).min(axis=0)
        if self.residual_variances is not None:
            distances += outside / self.residual_variances[:, None]
        return distances

    @cached_property
    def white(self) -> list[Floats]:
        """Each shape's centres, whitened."""
        bounds = np.searchsorted(self.owners, np.arange(len(self.classes) + 1)).tolist()
        return [
            self.centres[bounds[shape] : bounds[shape + 1]] @ whitener.T
            for shape, whitener in enumerate(self.whiteners)
        ]


def _squares(columns: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", columns, columns))
