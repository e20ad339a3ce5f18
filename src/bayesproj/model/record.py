"""What a model remembers of its features and of how it was fitted."""

from dataclasses import dataclass

from bayesproj.runtime.arrays import Floats


@dataclass(frozen=True)
class Features:
    """The n features that a model was trained on.

    Attributes
    ----------
    minimum, maximum : of each feature in training, by which another unit can be noticed
    names : column or band names, where the input had them
    wavelengths : in nanometres, where the input had them
    selected : the numbers of the only features that a selection reads; None for a projection
    """

    minimum: tuple[float, ...]
    maximum: tuple[float, ...]
    names: tuple[str, ...] | None = None
    wavelengths: tuple[float, ...] | None = None
    selected: tuple[int, ...] | None = None

    @staticmethod
    def of(minimum: Floats, maximum: Floats, names: tuple[str, ...] | None) -> "Features":
        return Features(tuple(minimum.tolist()), tuple(maximum.tolist()), names)


@dataclass(frozen=True)
class CurvePoint:
    """The validation error with `size` axes or bands."""

    size: int
    error: float
    standard_error: float


@dataclass(frozen=True)
class FitRecord:
    """How a model came about. None of it affects predictions.

    Attributes
    ----------
    class_counts : summed training weight of each class
    held_out_error : on rows that the axes were not fitted to; None without validation
    pooling, ridge : the two shrinkages; see `bayesproj.gaussians.shrinkage.Shrinkage`
    refinement_steps : steps of descent on the rows
    error_by_dimension : the curve from which the number of axes or bands was chosen
    notes : what the user should know, each a sentence
    """

    class_counts: tuple[float, ...] = ()
    held_out_error: float | None = None
    pooling: float = 0.0
    ridge: float = 0.0
    refinement_steps: int = 0
    error_by_dimension: tuple[CurvePoint, ...] = ()
    notes: tuple[str, ...] = ()
